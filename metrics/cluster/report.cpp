#include "metrics/cluster/report.hpp"

#include <algorithm>
#include <tuple>

namespace metrics {

JobReport report_on(const JobPtr& job, const JobView& view, const ReplicaCounts* replicas, Past past,
                    PodMetrics pod_metrics) {
  JobReport report;
  report.job = job;
  report.state = view.state;
  report.past = std::move(past);
  if (!job->readable) return report;
  const bool finished = is_finished(view.state);
  if (!finished && !view.shape->roles.empty()) {
    report.desired_replicas = view.shape->sum(&Role::replicas);
    report.required_replicas = view.shape->required();
    report.requested = view.shape->accelerators();
  }
  for (const auto* pod : view.pods) {
    if (report.past.experiment.empty()) report.past.experiment = pod->experiment;
    const bool wanted = pod_metrics == PodMetrics::all ||
                        (pod_metrics == PodMetrics::accelerators && pod->has_accelerators());
    if (wanted && pod->holds()) report.placements.push_back({pod->name, pod->node});
  }
  // The pods of a job that another controller manages run in another cluster.
  const bool in_line_here = job->suspend_requested && view.queue != nullptr;
  if (replicas == nullptr || (job->managed_elsewhere && view.pods.empty() && !in_line_here)) return report;
  report.diagnosis = diagnose(view, *replicas, report.past.looping);
  if (!finished) report.running_replicas = report.diagnosis->running_replicas;
  return report;
}

bool is_stuck(const JobReport& report, Time now) {
  return std::ranges::any_of(report.problems(), [&](const Problem& problem) {
    return !problem.routine || !problem.since || now - *problem.since >= std::chrono::minutes(2);
  });
}

bool is_worse(const JobReport& a, const JobReport& b, Time now) {
  const auto rank = [now](const JobReport& report) {
    const auto& job = *report.job;
    const auto problems = report.problems();
    const int state = report.state == JobState::failed      ? 0
                      : report.waiting() != nullptr         ? 1
                      : report.state == JobState::succeeded ? 3
                                                            : 2;
    return std::tuple(!is_stuck(report, now), is_stuck(report, now) ? 0 : state, -report.accelerators_held(),
                      problems.empty() ? ProblemKind{} : problems.front().kind,
                      std::string_view(*job.job_namespace), std::string_view(job.name),
                      std::string_view(*job.kind));
  };
  return rank(a) < rank(b);
}

}  // namespace metrics
