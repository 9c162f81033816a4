#pragma once

#include <memory>
#include <variant>

#include "metrics/model/node.hpp"
#include "metrics/model/pod.hpp"

namespace metrics {

enum class WaitReason : std::uint8_t { quota, admission_check, gang, nodes };
template <>
inline constexpr auto names<WaitReason> = name_list("Quota", "AdmissionCheck", "Gang", "Nodes");

/// Where a job stands with a queue or a gang scheduler.
struct Admission {
  /// From a gang scheduler, which holds pods back. A queue keeps the job suspended instead.
  bool gang = false;
  bool admitted = false;
  std::optional<WaitReason> waiting;
  /// Why it will never be admitted as it is; empty if it may be.
  Symbol refusal;
  /// Why it lost the admission that it had, if that was its own fault.
  Symbol eviction_reason;
  /// What it waits for is known from the wording, and not merely assumed.
  bool understood = true;
  /// Its queue has found no place in the topology for `pod_sets`.
  bool seeks_nodes = false;
  /// Its queue admits nothing for now.
  bool on_hold = false;
  /// The gang has passed its queue, and waits for nodes if it waits at all.
  bool enqueued = false;
  /// The `name` of its `Queue`, and the accelerators that it needs of that.
  Symbol queue;
  Accelerators needs;
  /// The CPU, memory and accelerators that a gang must have.
  Amounts least;
  /// Only set while it waits for quota, or for nodes if it `seeks_nodes`.
  std::vector<PodSet> pod_sets;
  /// Set while it waits for its turn in `queue`, to the time by which the queue orders it.
  Stamp queued_at;
  std::int64_t priority = 0;
  /// Volcano gives only the name of a priority.
  Symbol priority_class;
  /// How many pods a gang must have.
  std::int32_t members = 0;
  /// The `name` of the ClusterQueue that `refusal` calls inactive. Only that queue can tell why it is.
  Symbol inactive_queue;
  Stamp since;
  std::string message;
  /// What kubectl calls the object, and its name. Like the message, only for the command line.
  std::string resource;
  std::string name;
};

/// A Warning Event, or a condition that is not well.
struct Warning {
  /// The higher, the more it explains.
  enum class Rank : std::uint8_t {
    /// It repeats what a status says, or tells of a race that the next reconcile repairs.
    echo,
    unlisted,
    listed,
  };

  Uid uid;
  Uid subject;
  Symbol reason;
  Stamp at;
  std::string message;
  Rank rank = Rank::listed;
  /// The name of the pod, if this Event tells of its eviction.
  std::string evicted_pod{};
  /// The refused pods are created once another pod has a node.
  bool follows_a_pod = false;
  /// Of an Event.
  Symbol job_namespace{};
};

/// An object that a job owns, directly or not, other than a pod.
struct Child : Identity {
  Uid owner;
  /// The kind of job whose restarts it counts in `restarts`; empty if it counts none.
  Kind restarts_of;
  std::uint32_t restarts = 0;
  bool finished = false;
  bool suspended = false;
  /// It is deleting its pods because their time is up.
  bool past_deadline = false;
  /// It has failed, or is deleting its pods in order to.
  bool failing = false;
  /// Some of its pods know it only by name.
  bool known_by_name = false;
  /// The shape of its owner, if it has that.
  Interned<Shape> shape;
  std::shared_ptr<const Admission> admission;
  /// What its own status finds wrong.
  std::shared_ptr<const Warning> complaint;
};

/// The accelerators allocated to a ResourceClaim.
struct Claim {
  Uid uid;
  /// The pods that use it. There is at least one.
  std::vector<Uid> pods;
  Accelerators accelerators;
  /// A pod of another namespace never pays, whatever the claim's owner references say.
  Symbol job_namespace{};
  Symbol name{};
  /// The claim was made for one pod, so no other can take it over.
  bool exclusive = false;
};

/// A Queue of Volcano's, or a ClusterQueue or LocalQueue of Kueue's.
struct Queue {
  Uid uid;
  /// Kueue's are called `NAMESPACE/NAME`, and a ClusterQueue's namespace is empty.
  Symbol name;
  /// The most that its jobs may hold together, of the resources that it limits.
  Amounts capability;
  bool closed = false;
  bool on_hold = false;
  /// Nothing is admitted past the first job that does not fit.
  bool strict = false;
  /// The `name` of a LocalQueue's ClusterQueue.
  Symbol parent{};
  /// How many jobs wait in it, if it says.
  std::int64_t pending = 0;
  /// Why it is inactive. Only read for the command line.
  std::string message{};
};

struct Namespace {
  Uid uid;
  Symbol name;
  /// Those that were asked for, by their Kubernetes keys.
  Labels labels;
  bool terminating = false;
};

enum class Change : std::uint8_t { added, modified, deleted };

/// An object that is of no interest, or no longer.
struct Unrelated {
  Uid uid;
  /// It could not be read, so whatever was known of it still stands.
  bool unreadable = false;
};

using Object =
    std::variant<Unrelated, Job, Child, Pod, Warning, Claim, Namespace, Queue, Node, ResourceSlice>;

[[nodiscard]] inline Uid uid_of(const Object& object) {
  return std::visit([](const auto& one) { return one.uid; }, object);
}

}  // namespace metrics
