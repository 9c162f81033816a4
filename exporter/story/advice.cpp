#include "exporter/story/story.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "metrics/cluster/room.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"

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

/// A phrase in Kubernetes' message that calls for other advice than its reason or cause does.
struct Telltale {
  std::string_view word;
  std::string_view phrase;
  std::string_view situation;
};

// clang-format off
constexpr std::array<Telltale, 20> telltales{{
  {"Evicted",         "ephemeral",               "DiskFull"},
  {"Evicted",         "Usage of EmptyDir",       "DiskFull"},
  {"Evicted",         "DiskPressure",            "DiskFull"},
  {"Evicted",         "low on resource: memory", "NodeLowOnMemory"},
  {"QuotaExceeded",   "must specify",            "QuotaNeedsRequests"},
  {"AdmissionDenied", "failed calling webhook",  "WebhookDown"},
  {"AdmissionDenied", "expected 1 leader pod",   "TwoLeaders"},
  {"ErrImagePull",    "no space left",           "PullFailed"},
  {"ErrImagePull",    "oo Many Requests",        "PullFailed"},
  {"ErrImagePull",    "toomanyrequests",         "PullFailed"},
  {"ErrImagePull",    "no such host",            "UnknownRegistry"},
  {"ErrImagePull",    "dial tcp",                "PullFailed"},
  {"ErrImagePull",    "context ",                "PullFailed"},
  {"Unschedulable",   "VolumeClaim",             "VolumeNotUsable"},
  {"Unschedulable",   "volumeclaim",             "VolumeNotUsable"},
  {"Unschedulable",   "volume node affinity",    "VolumeNotUsable"},
  {"Unschedulable",   "PersistentVolume's node", "VolumeNotUsable"},
  {"Unschedulable",   "allocate all claims",     "ClaimsNotAllocated"},
  {"Unschedulable",   "Insufficient",            "NothingFree"},
  {"FailedPrepareDynamicResources", "is not allowed to use ResourceClaim", "ClaimNotReserved"},
}};
// clang-format on

/// Empty if the message has no such phrase.
std::string_view for_message(std::string_view word, std::string_view message) {
  if (word == "ImagePullBackOff") word = "ErrImagePull";
  if (word == "Error") return fields::says_gpu_is_full(message) ? situation("GpuOutOfMemory") : "";
  const auto* found = std::ranges::find_if(telltales, [&](const Telltale& one) {
    return one.word == word && fields::contains(message, one.phrase);
  });
  return found == telltales.end() ? "" : situation(found->situation);
}

/// The runbook's reason for an event. Empty for those that come with a time-out, or only say that a job
/// waits.
std::string_view reason_of(const TimelineEvent& event) {
  const auto says = [&](std::string_view phrase) { return fields::contains(event.message, phrase); };
  const std::string_view reason = event.reason;
  if (!event.bad || reason == "PodsReadyTimeout" || reason == "Pending" || reason == "Evicted" ||
      reason == "Error" || reason == "Deactivated" || reason == "Inadmissible")
    return {};
  if (event.kind != "Pod") return refusal_in(reason, event.message);
  if (says("pull image") || says("pulling image")) return "ErrImagePull";
  if (reason == "Failed" && says("not found")) return "CreateContainerConfigError";
  return reason == "FailedScheduling" ? "Unschedulable" : reason;
}

/// A pod's status may only say that it backs off, so the events of the same reason are heard too.
std::string_view for_reason(std::string_view reason, std::string_view message,
                            const std::vector<Moment>& moments) {
  auto found = for_message(reason, message);
  for (const auto& one : moments) {
    if (found.empty() && reason == "ImagePullBackOff" && !one.passed &&
        reason_of(one.event) == "ErrImagePull")
      found = for_message(reason, one.event.message);
  }
  return found.empty() ? advice("Reason", reason) : found;
}

bool was_killed_by_a_probe(const PodFailure& failure, const std::string& pod,
                           const std::vector<Moment>& moments) {
  return std::ranges::any_of(moments, [&](const Moment& one) {
    if (one.event.name != pod && one.others == 0) return false;
    const auto& text = one.event.message;
    return fields::contains(text, "failed liveness probe") ||
           fields::contains(text, "failed startup probe") ||
           (failure.exit_code > 128 &&
            (text.starts_with("Liveness probe failed") || text.starts_with("Startup probe failed")));
  });
}

/// For the way in which a container ended. Empty if the facts add nothing to the cause.
std::string_view for_the_end(const PodFailure& failure, const JobView& view, const std::string& pod,
                             const std::vector<Moment>& moments) {
  if (const auto* oom = oom_of(pod, view); oom != nullptr && failure.cause == Cause::oom)
    return oom->memory_limit.empty() ? situation("NoMemoryLimit") : "";
  if (failure.cause == Cause::evicted) return for_message("Evicted", failure.message);
  if (failure.cause != Cause::exit_code && failure.cause != Cause::backoff_limit) return {};
  if (was_killed_by_a_probe(failure, pod, moments)) return situation("KilledByProbe");
  const auto found = for_message("Error", failure.message);
  return found.empty() && failure.exit_code == 128 + 9 ? situation("Killed") : found;
}

std::string_view for_failure(const PodFailure& failure, const JobView& view,
                             const std::vector<Moment>& moments, bool node_is_suspect) {
  auto found = for_the_end(failure, view, failure.pod, moments);
  if (failure.cause == Cause::exit_code && node_is_suspect) found = situation("SuspectNode");
  return found.empty() ? advice("Cause", name(failure.cause)) : found;
}

/// Whether the last word of the Cluster Autoscaler or of Karpenter is that a node is on its way.
bool is_scaling_up(const std::vector<Moment>& moments) {
  const TimelineEvent* last = nullptr;
  for (const auto& one : moments) {
    const bool of_autoscaler =
        one.event.reason == "Nominated" || fields::contains(one.event.reason, "ScaleUp");
    if (of_autoscaler && (last == nullptr || last->at <= one.event.at)) last = &one.event;
  }
  return last != nullptr &&
         (last->reason == "TriggeredScaleUp" || fields::contains(last->message, "nodeclaim/"));
}

std::string_view for_problem(const JobReport& report, const JobView& view,
                             const std::vector<Moment>& moments) {
  const auto problems = report.problems();
  const auto* problem = &problems.front();
  // A crash loop says why its container ends.
  const auto loop = std::ranges::find(problems, ProblemKind::crash_looping, &Problem::kind);
  if (*problem->reason == "CrashLoopBackOff" && loop != problems.end()) problem = &*loop;
  const auto kind = problem->kind;
  if (kind == ProblemKind::node_fault) return advice("Problem", name(kind));
  if (kind == ProblemKind::restart_looping) {
    const auto found = advice("Cause", *problem->reason);
    return found.empty() ? advice("Problem", name(kind)) : found;
  }
  if ((*problem->reason == "Unschedulable" || *problem->reason == "LargerThanCluster") &&
      is_scaling_up(moments))
    return situation("ScalingUp");
  if (!problem->situation.empty()) return situation(problem->situation);
  const auto* failure = last_failure_of(problem->pod, view);
  if (failure != nullptr && (kind == ProblemKind::partial || kind == ProblemKind::not_starting ||
                             kind == ProblemKind::crash_looping)) {
    if (failure->preempted) return situation("Preempted");
    if (const auto found = for_the_end(*failure, view, problem->pod, moments); !found.empty()) return found;
  }
  const auto found = for_reason(*problem->reason, problem->message, moments);
  if (report.accelerators_held() > 0 &&
      (found == advice("Reason", "Unschedulable") || found == situation("NothingFree")))
    return situation("PartlyPlaced");
  return found.empty() ? advice("Problem", name(kind)) : found;
}

/// Whether the job's pods need each other, and the lack of one could explain the failure.
bool may_have_missed_peers(const PodFailure& failure, const JobView& view) {
  const auto culprit = std::ranges::find(view.pods, failure.pod, &Pod::name);
  return (failure.cause == Cause::exit_code || failure.cause == Cause::backoff_limit) &&
         view.shape->required() > 1 && !view.shape->works_in_turns() &&
         (culprit == view.pods.end() || may_have_crashed_for_a_peer(**culprit));
}

/// Whether the job is short of a pod that has exited, and that nothing is replacing.
bool is_left_failed(const Problem& problem, const JobView& view) {
  const auto pod = std::ranges::find(view.pods, problem.pod, &Pod::name);
  return (*problem.reason == "Error" || *problem.reason == "OOMKilled") && pod != view.pods.end() &&
         (*pod)->finished() && !(*pod)->terminating;
}

std::string_view for_waiting(const Waiting& waiting) {
  if (waiting.place && !waiting.place->excess.empty()) return advice("Reason", "ExceedsMaxQuota");
  if (waiting.on_hold) return situation("OnHold");
  if (waiting.place && !waiting.place->blocked_by.empty()) return situation("BlockedQueue");
  return waiting.understood ? advice("Waiting", name(waiting.reason)) : situation("UnknownWait");
}

}  // namespace

const PodFailure* last_failure_of(const std::string& pod_name, const JobView& view) {
  const auto pod = std::ranges::find(view.pods, pod_name, &Pod::name);
  if (pod == view.pods.end() || !(*pod)->problem) return nullptr;
  const auto& failure = (*pod)->problem->failure ? (*pod)->problem->failure : (*pod)->problem->earlier;
  return failure ? &*failure : nullptr;
}

const PodFailure* oom_of(const std::string& pod_name, const JobView& view) {
  const auto* failure = last_failure_of(pod_name, view);
  return failure != nullptr && failure->cause == Cause::oom ? failure : nullptr;
}

const TimelineEvent* trouble_at_the_start(const JobSummary& summary, const JobView& view,
                                          const std::vector<Moment>& moments) {
  const auto problems = summary.present().problems();
  const auto& failure = summary.failure;
  const auto never_ran = [](const Pod* pod) { return !pod->started; };
  const bool some_never_ran = view.pods.empty() || std::ranges::any_of(view.pods, never_ran);
  const bool timed_out = failure ? failure->cause == Cause::deadline && some_never_ran
                                 : !problems.empty() && (*problems.front().reason == "PodsReadyTimeout" ||
                                                         *problems.front().reason == "Deactivated");
  const bool gave_up = failure && some_never_ran && may_have_missed_peers(*failure, view);
  const auto first = std::ranges::find_if(moments, [&](const Moment& one) {
    const auto reason = reason_of(one.event);
    const bool of_a_peer =
        gave_up && one.event.name != failure->pod && reason != "CrashLoopBackOff" && reason != "Unhealthy";
    return (timed_out || of_a_peer) && !one.passed && !reason.empty() && !advice("Reason", reason).empty();
  });
  return first != moments.end() ? &first->event : nullptr;
}

std::string advice_for(const JobSummary& summary, const JobView& view, const std::vector<Moment>& moments,
                       bool node_is_suspect) {
  const auto& report = summary.present();
  const auto problems = report.problems();
  std::vector<std::string_view> parts;
  // Neither more time nor another program helps a job that could not start.
  if (const auto* trouble = trouble_at_the_start(summary, view, moments)) {
    if (summary.failure && summary.failure->cause != Cause::deadline)
      parts.push_back(situation("PeersNeverStarted"));
    parts.push_back(for_reason(reason_of(*trouble), trouble->message, moments));
    if (!summary.failure && *problems.front().reason == "Deactivated")
      parts.push_back(advice("Reason", "Deactivated"));
  } else if (summary.failure) {
    parts.push_back(for_failure(*summary.failure, view, moments, node_is_suspect));
  } else if (!problems.empty()) {
    parts.push_back(for_problem(report, view, moments));
    if (is_left_failed(problems.front(), view)) parts.push_back(situation("NotReplaced"));
  } else if (report.waiting() != nullptr) {
    parts.push_back(for_waiting(*report.waiting()));
  }
  if (summary.failure && !problems.empty()) parts.push_back(advice("Problem", name(problems.front().kind)));
  return fmt::format("{}", fmt::join(parts, ". "));
}

}  // namespace exporter
