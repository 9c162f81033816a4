#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "metrics/model/devices.hpp"
#include "metrics/model/job.hpp"
#include "metrics/model/node_fit.hpp"
#include "metrics/model/workload.hpp"

namespace metrics {

enum class Phase : std::uint8_t { pending, running, succeeded, failed };

/// The end of a replica's run, other than by success. The ledger and the history keep this type too.
struct PodFailure {
  Cause cause = Cause::unknown;
  Stamp at{};
  /// When the container that was lost had started.
  Stamp started{};
  /// When this process learned of it.
  Stamp seen{};
  /// The resourceVersion that first showed it, which orders failures within a second.
  std::uint64_t order = 0;
  std::optional<std::int32_t> exit_code{};
  /// Its node stopped answering, which Kubernetes notices up to a minute late.
  bool node_lost = false;
  /// It was seen as it happened, and not found in a list.
  bool witnessed = false;
  /// It was there at the stored cursor, or may have been, so it has been counted if it counts.
  bool before_cursor = false;
  /// The termination message. The server keeps only its gist, and only for the history.
  std::string message{};
  Symbol container{};
  /// Its last words say that an accelerator ran out of memory.
  bool gpu_memory_full = false;
  /// A scheduler wanted its place.
  bool preempted = false;
  /// Of that container, as its spec writes it. Only read for the command line.
  Symbol memory_limit{};
  /// The pod was seen to run before it failed, so it did even if both were within one second.
  bool was_running = false;
  /// When its node answered again, if the container had been running all along.
  Stamp answered_again{};
  /// Only set in the copy that `failure_of` makes to outlive the pod. Empty if no replica is known to have
  /// failed.
  std::string pod{};
  Symbol node{};

  /// Empty if there is none.
  [[nodiscard]] std::string exit_code_text() const { return exit_code ? std::to_string(*exit_code) : ""; }
  auto operator<=>(const PodFailure&) const = default;
};

/// What a scheduler's refusal of a pod says of its chances.
enum class Schedulability : std::uint8_t {
  unknown,
  /// The nodes lack room for it. The scheduler does not say whether an empty one would have enough.
  when_there_is_room,
  /// KAI has found nodes that suit it, and they are full.
  when_nodes_come_free,
  /// Another pod of its gang has got no node, and says why.
  with_its_gang,
  /// Its gang has too few pods.
  with_more_pods,
  /// No node matches it.
  no_such_node,
  /// Its queue is at its quota or its limit.
  when_there_is_quota,
  /// Its queue will not take it.
  never,
};

/// What only an unhealthy pod has, or one that has been.
struct PodProblem {
  /// Why it does not run, or is not ready, as one word. Empty if it is well.
  Symbol reason;
  /// `reason` is a step that every pod goes through, so any other reason explains more.
  bool routine = false;
  Schedulability schedulability = Schedulability::unknown;
  /// Set once a scheduler has refused it.
  Interned<PodNeeds> needs{};
  Symbol container;
  Stamp since;
  std::string message;
  /// Why the container that is crash looping last ended; empty if there is none.
  Symbol crash_reason;
  /// Set if its kubelet calls one of its devices unhealthy, to the message.
  std::optional<std::string> device_fault;
  /// The failure that it has not recovered from.
  std::optional<PodFailure> failure;
  /// The last failure after which it ran again.
  std::optional<PodFailure> earlier;
  /// Those before that, if a replay has just brought them.
  std::vector<PodFailure> replayed;

  /// Oldest first.
  template <class Visit>
  void each_failure(Visit visit) const {
    for (const auto& one : replayed) visit(one);
    if (earlier) visit(*earlier);
    if (failure) visit(*failure);
  }
};

/// All that is kept of a pod.
struct Pod {
  Uid uid;
  /// The UID of its job or of a child of that. Where the pod carries neither, a `uid_for_name`. Zero for a
  /// pod that shows no sign of a job, which can only be part of a workload.
  Uid owner_uid;
  /// The UID of its controller.
  Uid parent;
  std::string name;
  Symbol job_namespace;
  /// Empty until it is scheduled.
  Symbol node;
  Symbol role;
  Symbol experiment;
  /// The kind of job that its labels speak of, if they do.
  Kind job_kind;
  /// The kind of its controller; empty if it has none.
  Symbol owner;
  /// Those that were asked for, by their Kubernetes keys.
  Interned<Labels> labels;
  /// Only set for a pod that asks for accelerators.
  Interned<Workload> workload;
  /// Only read for a pod that shows no sign of a job.
  PackedLabels own_labels;
  Interned<DeviceRequest> request;
  /// Those of the node that it was scheduled to, as they were last known.
  Interned<NodeDevices> node_devices;
  /// What `request` comes to on that node.
  Interned<Accelerators> accelerators;
  /// The devices that it has through ResourceClaims.
  Interned<Accelerators> claimed;
  std::shared_ptr<const PodProblem> problem;
  Stamp created;
  Stamp scheduled;
  /// When its main container last started.
  Stamp started;
  /// When it finished or went.
  Stamp ended;
  /// The latest of its timestamps.
  Stamp last_change;
  std::optional<std::int32_t> index;
  std::int32_t container_restarts = 0;
  /// How many pods its group is to have. 0 if it does not say.
  std::int32_t group_size = 0;
  /// The same for each attempt at one step of a workflow, and in one group of a LeaderWorkerSet. 0 if it does
  /// not say.
  LabelCode step = 0;
  Phase phase = Phase::pending;
  bool owned_by_name : 1 = false;
  /// It bears the labels of a job, and nothing owns it.
  bool orphaned : 1 = false;
  bool terminating : 1 = false;
  /// The pod named its own node, and no kubelet has admitted it, so it has taken no device.
  bool awaits_kubelet : 1 = false;
  /// Running and not terminating, on a node that answers, with its main container up and none waiting.
  bool runs : 1 = false;
  /// Its main container has succeeded, whatever its sidecars do.
  bool done : 1 = false;
  /// Deleted, and only remembered as evidence.
  bool gone : 1 = false;
  /// The child of the job that owned it was deleted, so its own deletion says nothing about it.
  bool disowned : 1 = false;
  /// Its kubelet could not give it devices that the node offered as free.
  bool turned_away : 1 = false;
  /// It names accelerators, or a ResourceClaim that may be for some.
  bool asks : 1 = false;
  /// It works without the other pods of its workload.
  bool independent : 1 = false;

  [[nodiscard]] bool has_owner() const { return owner_uid != Uid(); }
  [[nodiscard]] WorkloadKey workload_key() const { return {workload->uid, job_namespace}; }
  [[nodiscard]] bool finished() const { return phase == Phase::succeeded || phase == Phase::failed; }
  [[nodiscard]] bool alive() const { return !gone && !finished(); }
  /// Whether its accelerators, if it has any, are taken.
  [[nodiscard]] bool holds() const { return alive() && !node.empty(); }
  [[nodiscard]] bool has_accelerators() const { return !accelerators.empty() || !claimed.empty(); }
  void add_accelerators_to(Accelerators& sum) const {
    add(sum, *accelerators);
    add(sum, *claimed);
  }
  /// What pods and jobs are ranked by. Slices and shares count as the parts of a device that they are.
  [[nodiscard]] double whole_devices() const {
    return node_devices->whole_devices(*accelerators) + node_devices->whole_devices(*claimed);
  }
  /// Brings `accelerators` up to date with `request`, `node_devices` and `awaits_kubelet`.
  void resolve_request() {
    if (!request.empty()) accelerators = awaits_kubelet ? Accelerators() : request->held_on(*node_devices);
  }
};

}  // namespace metrics
