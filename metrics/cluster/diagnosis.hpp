#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metrics/cluster/replica_counts.hpp"

namespace metrics {

/// In order of urgency.
enum class ProblemKind : std::uint8_t {
  node_fault,
  finished_but_running,
  partial,
  crash_looping,
  restart_looping,
  leftover_pods,
  not_stopping,
  not_starting,
  not_admitted,
  unreconciled,
};
template <>
inline constexpr auto names<ProblemKind> =
    name_list("node_fault", "finished_but_running", "partial", "crash_looping", "restart_looping",
              "leftover_pods", "not_stopping", "not_starting", "not_admitted", "unreconciled");

struct Problem {
  ProblemKind kind;
  Symbol reason;
  /// Where it shows, as far as that is known.
  std::string pod{};
  Symbol node{};
  Symbol container{};
  Stamp since{};
  std::string message{};
  /// Every job goes through this as it starts.
  bool routine = false;
  /// The exporter's own finding, as a sentence. `message` is in Kubernetes' words.
  std::string detail{};
  /// The runbook's word for `detail`, if that calls for advice of its own.
  std::string_view situation{};

  bool operator==(const Problem&) const = default;
};

/// A job's place among the Workloads or PodGroups of its queue that the reader can see.
struct QueuePlace {
  /// From 1.
  std::int64_t position = 0;
  /// The requests of those before it.
  Accelerators ahead;
  /// The `name` of the `Queue` that orders them.
  Symbol queue;
  /// How many of that queue's can be seen.
  std::int64_t seen = 0;
  /// The name of a Workload ahead in a strict queue that will never be admitted. Empty if there is none.
  std::string blocked_by{};
  /// Why its queue will refuse it once it comes to it. Empty if that is not known.
  std::string excess{};

  bool operator==(const QueuePlace&) const = default;
};

/// A job is queued, which is no problem.
struct Waiting {
  WaitReason reason;
  Stamp since{};
  std::string message{};
  /// False where the wording is not known, and `reason` is only assumed.
  bool understood = true;
  /// The queue admits nothing for now.
  bool on_hold = false;
  /// Only the command line finds it.
  std::optional<QueuePlace> place{};

  bool operator==(const Waiting&) const = default;
};

struct Diagnosis {
  std::int64_t running_replicas = 0;
  std::int64_t container_restarts = 0;
  /// Held now.
  Accelerators accelerators;
  std::vector<Problem> problems;
  std::optional<Waiting> waiting;
  /// `accelerators` in whole devices, which jobs are ranked by.
  double whole_devices = 0;

  bool operator==(const Diagnosis&) const = default;
};

/// An unfinished job that its spec does not suspend, and that is short of replicas, always gets a problem or
/// is waiting. `looping` is the cause of its last interruption, if it has had too many.
[[nodiscard]] Diagnosis diagnose(const JobView& view, const ReplicaCounts& replicas,
                                 std::optional<Cause> looping = {});

/// Why one pod does not run, in its own words or those of an Event. The pod must have a `problem`.
[[nodiscard]] Problem problem_of(ProblemKind kind, const Pod& pod, const JobView& view);

}  // namespace metrics
