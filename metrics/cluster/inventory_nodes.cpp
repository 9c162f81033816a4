// How the inventory passes the changes of Nodes, and evictions, on to the pods.

#include "metrics/cluster/inventory.hpp"

namespace metrics {

bool Inventory::lose_with_node(Pod& pod) const {
  const auto deleted = node_index_.deleted_under(pod);
  if (!deleted || !pod.started || pod.done) return false;
  auto problem = pod.problem ? *pod.problem : PodProblem();
  // The pod garbage collector calls it a disruption.
  if (problem.failure && (problem.failure->exit_code || problem.failure->at < deleted)) return false;
  problem.failure = {.cause = Cause::node,
                     .at = deleted,
                     .started = pod.started,
                     .seen = deleted,
                     .node_lost = true,
                     .witnessed = true};
  problem.reason = "NodeDeleted";
  problem.routine = false;
  problem.since = deleted;
  pod.problem = std::make_shared<PodProblem>(std::move(problem));
  pod.runs = false;
  return true;
}

bool Inventory::blame_node(Pod& pod) const {
  const auto is_its_fault = [&](const std::optional<PodFailure>& failure) {
    return failure && failure->cause != Cause::node &&
           node_index_.fault_behind(pod.node, *failure) != nullptr;
  };
  if (!pod.problem || (!is_its_fault(pod.problem->failure) && !is_its_fault(pod.problem->earlier)))
    return false;
  auto problem = *pod.problem;
  for (auto* failure : {&problem.failure, &problem.earlier}) {
    if (is_its_fault(*failure)) (*failure)->cause = Cause::node;
  }
  pod.problem = std::make_shared<PodProblem>(std::move(problem));
  return true;
}

/// Faults are rare and can come by the thousand, so one look at every pod serves all that have come since the
/// last.
std::unordered_set<Uid, UidHash> Inventory::take_changed() {
  const bool faults = std::exchange(blamed_at_, node_index_.fault_revision()) != node_index_.fault_revision();
  const bool hardware =
      std::exchange(equipped_at_, node_index_.hardware_revision()) != node_index_.hardware_revision();
  const bool evictions = evictions_.take_changed();
  const auto meets_fault = [this](Pod& pod) {
    const auto node = node_index_.entries().find(pod.node.id());
    if (node == node_index_.entries().end()) return false;
    const bool struck = (pod.runs && lose_with_node(pod)) || !node->second.last_faults.front().empty();
    if (struck) blame_node(pod);
    return struck;
  };
  if (faults || hardware || evictions) {
    pods_.for_each([&](Pod& pod) {
      if (faults && meets_fault(pod)) mark_changed(pod);
      if (hardware && node_index_.equip(pod)) mark_changed(pod);
      if (evictions && evictions_.explain(pod)) mark_changed(pod);
    });
  }
  if (evictions) {
    // The evicted pod may be long gone.
    for (const auto& [key, of_series] : by_series_) {
      for (const auto* entry : of_series.current) {
        if (evictions_.may_concern(*entry->job)) changed_.insert(entry->job->uid);
      }
    }
  }
  for (const auto job : node_index_.room().take_due()) mark_changed(job);
  return std::exchange(changed_, {});
}

}  // namespace metrics
