#pragma once

#include <cstdint>

#include "metrics/cluster/job_view.hpp"

namespace metrics {

/// A job's pods, counted against its shape.
struct ReplicaCounts {
  std::int64_t running = 0;
  /// Some role has fewer replicas running or done than it requires.
  bool is_short = false;
  /// Some such role does not even have the pods.
  bool lacks_pods = false;
  /// Some role is not to be started yet.
  bool has_roles_to_come = false;
  bool success_rule_met = false;

  /// Of the roles that are short: the live pod that explains most, and one that has failed or is going.
  const Pod* held_back = nullptr;
  const Pod* lost = nullptr;
  const Pod* crashing = nullptr;
  /// A pod that is done, and that a sidecar keeps alive.
  const Pod* kept_alive = nullptr;

  /// Whether all required replicas run or are done.
  [[nodiscard]] bool whole() const { return !is_short && !has_roles_to_come; }
};

[[nodiscard]] ReplicaCounts count_replicas(const JobView& view);

/// Whether a container of the pod has exited with an error that the lack of another replica could explain.
/// Running out of memory, or a command that cannot be run, is the replica's own.
[[nodiscard]] bool may_have_crashed_for_a_peer(const Pod& pod);

/// The Warning that says more about a pod than its own routine reason does, if there is one.
[[nodiscard]] const Warning* warning_about(const Pod& pod, const JobView& view);

}  // namespace metrics
