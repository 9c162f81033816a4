#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "metrics/cluster/inventory.hpp"

/// The pods with accelerators that no counted job owns. Those whose job is gone are orphans, and the others
/// form workloads.
namespace metrics {

/// False for a pod whose job may merely be out of sight, or of a kind that is not counted.
using JobWouldBeSeen = std::function<bool(const Pod&)>;

/// A pod that holds accelerators and has lost its job.
struct Orphan {
  Uid uid;
  Symbol job_namespace;
  std::string name;
  Symbol node;
  double whole_devices = 0;
  Accelerators accelerators{};
  /// The pod's controller, else the pod itself.
  Interned<Workload> workload{};
  /// The job that it had, or the child of that which owned it.
  Uid owner{};
};

/// Those that hold most come first.
[[nodiscard]] std::vector<Orphan> orphans_in(const Inventory& inventory,
                                             const JobWouldBeSeen& job_would_be_seen);

/// A workload in the shape of a job, so that the same rules judge it.
struct WorkloadView {
  JobPtr job;
  JobView view;
};

/// Nothing if the workload has no pod. `failed_at` is when a pod of it is known to have failed, which may be
/// gone.
[[nodiscard]] std::optional<WorkloadView> view_workload(const Inventory& inventory, const WorkloadKey& key,
                                                        const JobWouldBeSeen& job_would_be_seen,
                                                        Stamp failed_at = {});

/// The failure that the pod has not got over, unless that is only its deletion.
[[nodiscard]] const PodFailure* own_failure(const Pod& pod);

}  // namespace metrics
