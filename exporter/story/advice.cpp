#include "exporter/story/story.hpp"

#include <algorithm>
#include <string>

namespace exporter {
namespace {

using namespace metrics;

constexpr std::string_view runbook =
#include "runbook.inc"
    ;

/// The second cell of the row that names `word`, in the table whose first column is headed `table`. Empty if
/// there is none.
std::string_view advice(std::string_view table, std::string_view word) {
  const auto start = runbook.find(std::string("\n| ").append(table).append(" | Do |\n"));
  if (start == std::string_view::npos) return {};
  auto rows = runbook.substr(start + 1, runbook.find("\n\n", start + 1) - start);
  const auto quoted = std::string("`").append(word).append("`");
  while (!rows.empty()) {
    const auto row = rows.substr(0, rows.find('\n'));
    rows.remove_prefix(std::min(row.size() + 1, rows.size()));
    const auto bar = row.find(" | ");
    if (row.substr(0, bar).find(quoted) != std::string_view::npos)
      return row.substr(bar + 3, row.size() - bar - 5);
  }
  return {};
}

std::string_view situation(std::string_view word) { return advice("Situation", word); }

/// The advice for the first trouble in the timeline that kept a pod from starting.
std::string_view for_first_trouble(const std::vector<Moment>& moments) {
  for (const auto& [event, others] : moments) {
    const bool pulls = event.message.find("pull image") != std::string::npos ||
                       event.message.find("pulling image") != std::string::npos;
    const auto reason = pulls                                ? "ErrImagePull"
                        : event.reason == "FailedScheduling" ? "Unschedulable"
                                                             : event.reason;
    // These come with the time-out, or are the queue's own words for waiting.
    const bool follows =
        reason == "PodsReadyTimeout" || reason == "Pending" || reason == "Evicted" || reason == "Error";
    if (const auto found = advice("Reason", reason); event.bad && !follows && !found.empty()) return found;
  }
  return {};
}

std::string_view for_oom(const std::string& pod, const JobView& view) {
  const auto* oom = oom_of(pod, view);
  return oom != nullptr && oom->memory_limit.empty() ? situation("NoMemoryLimit") : "";
}

std::string_view for_failure(const PodFailure& failure, const JobView& view,
                             const std::vector<Moment>& moments, bool node_is_suspect) {
  std::string_view found;
  if (failure.cause == Cause::oom) found = for_oom(failure.pod, view);
  if (failure.cause == Cause::exit_code && node_is_suspect) found = situation("SuspectNode");
  // More time does not help a job that could not start.
  const auto never_ran = [](const Pod* pod) { return !pod->started; };
  if (failure.cause == Cause::deadline && (view.pods.empty() || std::ranges::any_of(view.pods, never_ran)))
    found = for_first_trouble(moments);
  return found.empty() ? advice("Cause", name(failure.cause)) : found;
}

std::string_view for_problem(const JobReport& report, const JobView& view,
                             const std::vector<Moment>& moments) {
  const auto problems = report.problems();
  const auto* problem = &problems.front();
  // A crash loop says why its container ends.
  const auto loop = std::ranges::find(problems, ProblemKind::crash_looping, &Problem::kind);
  if (*problem->reason == "CrashLoopBackOff" && loop != problems.end()) problem = &*loop;
  const auto& reason = *problem->reason;
  std::string_view found;
  if (reason == "OOMKilled") found = for_oom(problem->pod, view);
  if (reason == "PodsReadyTimeout") found = for_first_trouble(moments);
  if (reason == "Unschedulable" && report.accelerators_held() > 0) found = situation("PartlyPlaced");
  if (reason == "Unschedulable" && !problem->detail.empty()) found = situation("NoRoom");
  if (problem->message.find("is not allowed to use ResourceClaim") != std::string::npos)
    found = situation("ClaimNotReserved");
  if (found.empty() && problem->kind != ProblemKind::node_fault)
    found = advice(problem->kind == ProblemKind::restart_looping ? "Cause" : "Reason", reason);
  return found.empty() ? advice("Problem", name(problem->kind)) : found;
}

}  // namespace

const PodFailure* oom_of(const std::string& pod_name, const JobView& view) {
  const auto pod = std::ranges::find(view.pods, pod_name, &Pod::name);
  if (pod == view.pods.end() || !(*pod)->problem) return nullptr;
  const auto& failure = (*pod)->problem->failure ? (*pod)->problem->failure : (*pod)->problem->earlier;
  return failure && failure->cause == Cause::oom ? &*failure : nullptr;
}

std::string advice_for(const JobSummary& summary, const JobView& view, const std::vector<Moment>& moments,
                       bool node_is_suspect) {
  const auto& report = summary.present();
  if (summary.failure) {
    std::string text(for_failure(*summary.failure, view, moments, node_is_suspect));
    if (!report.problems().empty())
      text.append(". ").append(advice("Problem", name(report.problems().front().kind)));
    return text;
  }
  if (!report.problems().empty()) return std::string(for_problem(report, view, moments));
  const auto* waiting = report.waiting();
  if (waiting == nullptr) return {};
  if (waiting->on_hold || !waiting->understood)
    return std::string(situation(waiting->on_hold ? "OnHold" : "UnknownWait"));
  return std::string(advice("Waiting", name(waiting->reason)));
}

}  // namespace exporter
