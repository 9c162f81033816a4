#include "metrics/rules/workloads.hpp"

#include <algorithm>

#include "metrics/ledger/history.hpp"
#include "metrics/rules/failures.hpp"
#include "metrics/rules/interruptions.hpp"

namespace metrics {
namespace {

/// Nothing says which of a workload's pods need each other, so each failure counts unless it follows from the
/// last.
std::vector<PodFailure> interruptions_of(const JobView& view) {
  auto failed_pods = failed_pods_of(view);
  std::erase_if(failed_pods, [](const FailedPod& one) {
    const auto& failure = *one.failure;
    const bool may_run_on =
        failure.node_lost && !failure.exit_code && one.pod->alive() && !one.pod->terminating;
    return failure.cause == Cause::pod_deleted || may_run_on;
  });
  std::ranges::sort(failed_pods, failed_first);
  std::vector<PodFailure> found;
  for (const auto& one : failed_pods) {
    if (!found.empty() && follows_from(*one.failure, found.back().at)) continue;
    found.push_back(failure_of({one.failure->cause, one}));
    found.back().message = one.failure->message;
  }
  return found;
}

}  // namespace

std::optional<JobSummary> summary_of_workload(const Inventory& inventory, const WorkloadKey& key,
                                              const JobWouldBeSeen& job_would_be_seen,
                                              const JobSummary* earlier, Time now) {
  const bool had_failed = earlier != nullptr && earlier->state == JobState::failed;
  const auto found =
      view_workload(inventory, key, job_would_be_seen, had_failed ? earlier->completed : Stamp());
  if (!found) return std::nullopt;
  const auto& view = found->view;
  auto update = entry_of(view.job, {.state = view.state, .gone = view.gone},
                         std::max(now, earlier != nullptr ? *earlier->updated : now));
  update.interruptions = interruptions_of(view);
  const bool is_told = had_failed && earlier->failure && earlier->completed >= view.job.completed;
  if (view.state == JobState::failed) {
    auto failure = failure_of(judge_failure(view, Cause::unknown, view.job.completed));
    failure.message = last_words(failure, view);
    // The pod that failed first may be gone, so only a fault of a node corrects what has been told.
    if (!is_told ||
        (failure.cause == Cause::node && earlier->failure.value_or(failure).cause == Cause::exit_code))
      update.failure = std::move(failure);
  }
  auto summary = updated(earlier != nullptr ? *earlier : JobSummary(), update);
  summary.updated = earlier != nullptr ? earlier->updated : Stamp();
  drop_past_failure(summary);
  if (view.gone) return summary;

  Recovery recovery;
  for (const auto& failure : summary.interruptions) {
    recovery.interruptions.push_back(failure.at);
    recovery.last_cause = failure.cause;
  }
  const auto replicas = count_replicas(view);
  summary.report = std::make_shared<JobReport>(
      report_on(found->job, view, &replicas, {looping_cause(recovery, now), {}, {}}, PodMetrics::none));
  return summary;
}

}  // namespace metrics
