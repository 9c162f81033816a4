#pragma once

#include <algorithm>
#include <vector>

#include "metrics/cluster/evictions.hpp"
#include "metrics/cluster/node_index.hpp"
#include "metrics/cluster/pod_index.hpp"
#include "metrics/cluster/warnings.hpp"

namespace metrics {

/// One job with all that belongs to it. It is valid until the inventory changes.
struct JobView {
  const Job& job;
  /// As the counters have it, which may differ from the object's own. See `state_after`.
  JobState state = job.state;
  /// The job has been deleted.
  bool gone = false;
  /// The job's, or its child's.
  const Shape* shape = &*job.shape;
  /// False while the child that has the shape has not been seen.
  bool shape_is_whole = !job.shaped_by_child;
  /// With those that were deleted a moment ago.
  std::vector<const Pod*> pods{};
  const Admission* queue = nullptr;
  const Admission* gang = nullptr;
  /// The gang's queue, if that is known.
  const Queue* gang_queue = nullptr;
  /// Volcano always has this queue, so the others are known if it is.
  const Queue* default_gang_queue = nullptr;
  /// The ClusterQueue that `queue` calls inactive, if that is known.
  const Queue* inactive_queue = nullptr;
  /// Whether a job that has no `queue` is known to have no Workload.
  bool workloads_known = false;
  /// Of those about the job and its children, and of their complaints, the one that explains most.
  const Warning* warning = nullptr;
  /// For those about its pods.
  const Warnings* warnings = nullptr;
  const Evictions* evictions = nullptr;
  const NodeIndex* node_index = nullptr;
  /// A child is deleting pods because their time is up.
  bool past_deadline = false;
  bool namespace_terminates = false;
  bool has_failing_child = false;
  bool has_suspended_child = false;

  [[nodiscard]] bool deleting() const { return job.deleting || namespace_terminates; }
  /// The first that one of its pods names. Empty if none does.
  [[nodiscard]] Symbol user_of_pods() const {
    const auto named =
        std::ranges::find_if(pods, [](const Pod* pod) { return !pod->workload->user.empty(); });
    return named != pods.end() ? (*named)->workload->user : Symbol();
  }
  /// Whether its replicas are meant to be running.
  [[nodiscard]] bool wanted() const {
    return is_active(state) && !gone && !job.suspend_requested && !deleting() && !job.ending;
  }

  /// The fault of the node on which the pod holds its place. Null if there is none.
  [[nodiscard]] const Fault* fault_under(const Pod& pod) const {
    const auto* node = node_index != nullptr && pod.holds() ? node_index->find(pod.node) : nullptr;
    return node != nullptr && !node->fault.empty() ? &*node->fault : nullptr;
  }
  /// Whether the pod's index lies past the replicas that are wanted now.
  [[nodiscard]] bool is_scaled_away(const Pod& pod) const {
    if (!pod.index || pod.role.empty() || !job.readable) return false;
    const auto* role = shape->find(pod.role);
    return role == nullptr || *pod.index >= role->first_index + role->replicas;
  }
};

}  // namespace metrics
