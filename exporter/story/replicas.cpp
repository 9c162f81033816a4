#include "exporter/story/story.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "metrics/cluster/diagnosis.hpp"

namespace exporter {
namespace {

using namespace metrics;

std::string status_of(const Pod& pod, const JobView& view) {
  if (pod.runs && view.is_scaled_away(pod)) return "Being scaled away";
  if (pod.runs) return pod.problem && !pod.problem->reason.empty() ? "Running, not ready" : "Running";
  if (pod.done) return pod.alive() ? "Done, but still up" : "Succeeded";
  if (!pod.problem || pod.problem->reason.empty()) return "Unknown";
  const auto& failure = pod.problem->failure;
  const auto reason = *problem_of({}, pod, view).reason;
  return failure && failure->exit_code ? fmt::format("{} (exit {})", reason, *failure->exit_code) : reason;
}

}  // namespace

std::vector<ReplicaGroup> group_replicas(const JobView& view) {
  std::map<std::pair<Symbol, std::string>, ReplicaGroup> by_condition;
  std::map<Symbol, std::int64_t> present;
  for (const auto* pod : view.pods) {
    const auto status = status_of(*pod, view);
    auto& group = by_condition
                      .try_emplace({pod->role, status}, ReplicaGroup{pod->role, status,
                                                                     status == "Running" || pod->done ||
                                                                         view.is_scaled_away(*pod)})
                      .first->second;
    ++group.count;
    ++present[pod->role];
    if (group.example == nullptr ||
        std::tie(pod->index, pod->name) < std::tie(group.example->index, group.example->name))
      group.example = pod;
    if (!pod->node.empty()) group.nodes.insert(pod->node);
  }
  std::vector<ReplicaGroup> groups;
  groups.reserve(by_condition.size());
  for (auto& entry : by_condition) groups.push_back(std::move(entry.second));
  for (const auto& role : view.shape->roles) {
    const auto missing = (role.helper ? role.required : role.replicas) -
                         std::max<std::int64_t>(present[role.name], role.succeeded);
    if (missing > 0 && view.wanted())
      groups.push_back(
          {role.name, role.waits_its_turn ? "Not its turn yet" : "No pod", role.waits_its_turn, missing});
  }
  std::ranges::stable_sort(groups, {}, &ReplicaGroup::well);
  return groups;
}

}  // namespace exporter
