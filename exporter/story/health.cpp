// What is said of a job that has no problem.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "exporter/story/story.hpp"
#include "json/timestamp.hpp"

namespace exporter {
namespace {

using namespace metrics;

/// A replica that was created long after a peer started, where `latecomer` allows for that. Null if there is
/// none.
const Pod* newcomer(const JobView& view) {
  if (view.shape->independent) return nullptr;
  Stamp first;
  const Pod* latest = nullptr;
  for (const auto* pod : view.pods) {
    const auto* role = view.shape->find(pod->role);
    if (!pod->runs || !pod->started || role == nullptr || role->helper || role->autoscaled ||
        role->completions > role->replicas)
      continue;
    first = std::min(first.or_else(pod->started), pod->started);
    if (latest == nullptr || std::tie(pod->created, pod->name) > std::tie(latest->created, latest->name))
      latest = pod;
  }
  return latest != nullptr && *latest->created > *first + std::chrono::minutes(10) ? latest : nullptr;
}

/// The running replica whose container crashed last. Null if none has.
const Pod* last_restarted(const JobView& view) {
  const Pod* last = nullptr;
  for (const auto* pod : view.pods) {
    if (pod->runs && pod->problem && pod->problem->earlier &&
        (last == nullptr || std::tie(pod->started, pod->name) > std::tie(last->started, last->name)))
      last = pod;
  }
  return last;
}

/// The last Warning since the youngest replica started. Null if there is none.
const TimelineEvent* warning_since_start(const JobView& view, const std::vector<Moment>& moments) {
  Stamp started;
  for (const auto* pod : view.pods) started = std::max(started, pod->started);
  const TimelineEvent* last = nullptr;
  for (const auto& one : moments) {
    if (one.event.bad && !one.passed && started && one.event.at > started) last = &one.event;
  }
  return last;
}

std::string about_replicas(const JobReport& report, const JobView& view) {
  const auto groups = group_replicas(view);
  const auto runs = [](const ReplicaGroup& group) {
    return group.well || (group.example != nullptr && group.example->runs);
  };
  if (!std::ranges::all_of(groups, runs))
    return "It has the replicas that it requires, but some others do not run.";
  if (!std::ranges::all_of(groups, &ReplicaGroup::well)) return "Its replicas run, but some are not ready.";
  if (report.running_replicas == 0) return "None of its replicas runs or is due to run.";
  if (report.running_replicas < report.required_replicas)
    return "Some of its replicas have finished or are yet to come, and the others run.";
  return {};
}

}  // namespace

const Pod* latecomer(const JobView& view) {
  if (view.shape->independent) return nullptr;
  const Pod* oldest = nullptr;
  const Pod* latest = nullptr;
  for (const auto* pod : view.pods) {
    const auto* role = view.shape->find(pod->role);
    if (!pod->runs || !pod->started || role == nullptr || role->helper || role->required < role->replicas ||
        role->completions > role->replicas)
      continue;
    if (oldest == nullptr || pod->started < oldest->started) oldest = pod;
    if (latest == nullptr || std::tie(pod->started, pod->name) > std::tie(latest->started, latest->name))
      latest = pod;
  }
  if (latest == nullptr) return nullptr;
  if (view.evictions != nullptr && view.evictions->replaces_one_evicted(*latest, oldest->started))
    return latest;
  // A pod that was only slow to start was waited for.
  const auto came = latest->container_restarts > 0 ? latest->started : latest->created;
  return *came > *oldest->started + std::chrono::minutes(10) ? latest : nullptr;
}

std::vector<std::string> health_of(const JobSummary& summary, const JobView& view,
                                   const std::vector<Moment>& moments, Time as_of) {
  std::vector<std::string> lines;
  if (const auto* late = latecomer(view)) {
    lines.push_back(fmt::format("Pod {} started again at {}, while its peers ran on.", late->name,
                                json::time_text(*late->started)));
    lines.emplace_back(
        "Unless the program lets a replica join again, the others may hang for lack of the earlier one.");
  } else if (const auto* pod = last_restarted(view)) {
    lines.push_back(fmt::format("Pod {} crashed with exit code {}, and has run again since {}.", pod->name,
                                pod->problem->earlier->exit_code_text(), json::time_text(*pod->started)));
  } else if (const auto* added = newcomer(view)) {
    lines.push_back(fmt::format(
        "Pod {} was created at {}, long after its peers, so it was added or replaces one that is gone.",
        added->name, json::time_text(*added->created)));
  }
  if (const auto* warning = warning_since_start(view, moments))
    lines.push_back(fmt::format("Since its replicas started, {} {} has reported {}.", warning->kind,
                                warning->name, warning->reason));
  if (!view.job.tags->detail.empty()) lines.push_back(*view.job.tags->detail + '.');
  if (view.past_deadline || (view.job.deadline && *view.job.deadline < as_of))
    lines.emplace_back("Its activeDeadlineSeconds have passed, and its operator has not ended it.");
  const auto replicas = about_replicas(summary.present(), view);
  lines.insert(lines.begin(), !replicas.empty() ? replicas
                              : lines.empty()   ? "Healthy: its replicas run."
                                                : "Its replicas run.");
  lines.emplace_back("Whether training makes progress cannot be seen from here, so look at its log.");
  return lines;
}

}  // namespace exporter
