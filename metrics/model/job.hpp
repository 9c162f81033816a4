#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metrics/model/accelerators.hpp"
#include "metrics/model/enumeration.hpp"
#include "metrics/model/labels.hpp"
#include "metrics/model/node_fit.hpp"
#include "metrics/model/scope.hpp"
#include "metrics/model/time.hpp"
#include "metrics/model/uid.hpp"

namespace metrics {

// The ledger stores the numbers of `JobState` and `Cause`, so new values go at the end.

enum class JobState : std::uint8_t { created, running, restarting, suspended, succeeded, failed };
template <>
inline constexpr auto names<JobState> =
    name_list("created", "running", "restarting", "suspended", "succeeded", "failed");

constexpr bool is_finished(JobState state) {
  return state == JobState::succeeded || state == JobState::failed;
}
/// Whether a run is under way.
constexpr bool is_active(JobState state) { return !is_finished(state) && state != JobState::suspended; }

/// Why a job failed or was interrupted.
enum class Cause : std::uint8_t {
  deadline,
  scale_down,
  oom,
  evicted,
  backoff_limit,
  invalid_spec,
  exit_code,
  unknown,
  node,
  pod_deleted,
};
template <>
inline constexpr auto names<Cause> = name_list("deadline", "scale_down", "oom", "evicted", "backoff_limit",
                                               "invalid_spec", "exit_code", "unknown", "node", "pod_deleted");

/// A group of alike replicas: a replica type, a task, a worker group or a replicated job.
struct Role {
  /// In lower case, as on the pods' labels.
  Symbol name;
  /// Of one replica.
  Accelerators accelerators{};
  std::int32_t replicas = 0;
  std::int32_t required = 0;
  /// Where replicas take turns, how many must succeed in all. Otherwise 0.
  std::int32_t completions = 0;
  /// The replica index of its first pod.
  std::int32_t first_index = 0;
  /// How many have succeeded according to the status, which outlives the pods.
  std::int32_t succeeded = 0;
  /// How many must succeed to meet the job's success rule; 0 if this role has no say.
  std::int32_t successes_needed = 0;
  /// Of its template, while a gang scheduler may keep it from having pods.
  Interned<PodNeeds> needs{};
  /// Only the success of its first replica counts.
  bool first_decides = false;
  /// Not to be started until another role is ready or complete.
  bool waits_its_turn = false;
  /// Its pods are only created once those of the other roles are ready.
  bool follows_others = false;
  /// Its pods are deleted whenever they are idle, which is no failure.
  bool autoscaled = false;
  /// It only starts the job. The job is stuck without it, but it is no replica.
  bool helper = false;
  /// It stands for all the roles past `Shape::max_roles`, and `accelerators` is that of all their replicas.
  bool merged = false;

  auto operator<=>(const Role&) const = default;
};

/// What a job is made of.
struct Shape {
  static constexpr std::size_t max_roles = 64;

  /// The leading role comes first.
  std::vector<Role> roles;
  /// Whether one role's successes meet the success rule, or those of all that have a say.
  bool any_role_decides = true;
  /// How many replicas must run, of whichever roles. 0 where only the roles say.
  std::int32_t required_in_all = 0;
  /// How many successes, of whichever roles, also meet the success rule. 0 if no number does.
  std::int32_t successes_in_all = 0;
  /// Its pods come and go, each for a task of its own.
  bool independent = false;

  /// Of all replicas together.
  [[nodiscard]] Accelerators accelerators() const {
    Accelerators sum;
    for (const auto& role : roles) add(sum, role.accelerators, role.merged ? 1 : role.replicas);
    return sum;
  }
  [[nodiscard]] std::int64_t sum(std::int32_t Role::*field) const {
    std::int64_t result = 0;
    for (const auto& role : roles) result += role.helper ? 0 : role.*field;
    return result;
  }
  [[nodiscard]] std::int64_t required() const {
    return std::max<std::int64_t>(sum(&Role::required), required_in_all);
  }
  /// Whether the job's pods work through its completions in turns, so that each is of use without the others.
  [[nodiscard]] bool works_in_turns() const {
    return independent ||
           std::ranges::any_of(roles, [](const Role& role) { return role.completions > role.replicas; });
  }
  [[nodiscard]] const Role* find(const Symbol& name) const {
    const auto found = std::ranges::find(roles, name, &Role::name);
    return found != roles.end() ? &*found : !roles.empty() && roles.back().merged ? &roles.back() : nullptr;
  }
  /// The name of the role that stands for a pod's own.
  [[nodiscard]] const Symbol& role_name(const Symbol& own) const {
    return roles.size() == max_roles && roles.back().merged ? find(own)->name : own;
  }
  auto operator<=>(const Shape&) const = default;
};

/// The text that describes a job.
struct Tags {
  std::string queue;
  std::string runtime;
  /// Those that were asked for, by their Kubernetes keys.
  Labels labels;
  /// What the controller says of a failure. Only read for the command line.
  std::string message;
  /// What its own status finds wrong, as one word. `message` then goes with it.
  std::string complaint{};
  std::string user{};
  /// Its reader's own sentence on `complaint`, or on a status that is none.
  Symbol detail{};
  /// The name with which those of its pods begin, if that is not its own.
  std::string pods_named_after{};

  auto operator<=>(const Tags&) const = default;
};

struct Identity {
  Uid uid;
  Kind kind;
  Symbol job_namespace;
  std::string name;
  Stamp created;

  [[nodiscard]] SeriesKey series() const { return {kind, job_namespace}; }
  bool operator==(const Identity&) const = default;
};

/// What follows the job's name and a dash in the names of its pods.
enum class PodNames : std::uint8_t {
  /// The name of a role, and more.
  role,
  /// The five characters that Kubernetes adds.
  random,
  /// An index, and then those.
  index,
};

/// All that is kept of a job object. A reader turns what is special about its kind into these facts.
struct Job : Identity {
  Stamp started;
  Stamp completed;
  /// When it entered `state`, if the status says.
  Stamp state_since;
  /// When its controller will fail it for taking too long, and says so only afterwards.
  Stamp deadline;
  /// When it was last resumed, or suspended if that is all that the status says.
  Stamp resumed;
  /// When its leading replica took up the work, if the status says and the work is not over.
  Stamp submitted;
  /// Restarts that the status counts by itself.
  std::uint32_t restarts = 0;
  JobState state = JobState::created;
  /// What the status gives away about a failure.
  Cause stated_cause = Cause::unknown;
  std::optional<std::uint8_t> progress_percent;
  PodNames pod_names = PodNames::role;

  /// If false, only its identity is known: the job exists, and nothing else follows.
  bool readable : 1 = true;
  /// Its controller has written that it has taken the job up.
  bool reconciled : 1 = false;
  /// The status shows active replicas.
  bool shows_active : 1 = false;
  bool suspend_requested : 1 = false;
  bool deleting : 1 = false;
  /// Its controller has decided the outcome, and is stopping the pods before it says so.
  bool ending : 1 = false;
  bool managed_elsewhere : 1 = false;
  /// MultiKueue runs a copy of it in another cluster, and that copy is the one to count.
  bool dispatched : 1 = false;
  /// Its container does not have the name of its framework.
  bool lacks_container : 1 = false;
  /// It has been part of another job, which the labels of its pods still name.
  bool was_a_child : 1 = false;
  /// It names a queue of Kueue's.
  bool has_kueue_queue : 1 = false;
  /// Its status says that its work is over, and does not say that the job is.
  bool work_ended : 1 = false;
  /// The status shows that a gang scheduler holds its pods back.
  bool awaits_gang : 1 = false;
  /// It has failed, but its controller lets it run on, and it may yet succeed.
  bool may_go_on : 1 = false;
  /// Its status falls back to `created` while a pod is not ready, which is no change of state.
  bool keeps_state : 1 = false;
  /// `restarts` has all of its restarts, so entering `restarting` adds none.
  bool counts_restarts : 1 = false;
  /// `restarts` also rises with a resume, so it only tells of the restarts that nobody saw.
  bool counts_resumes : 1 = false;
  /// There has been one more restart if a new pod of the leading role exists.
  bool doubtful_restart : 1 = false;
  /// A child has the whole shape, and `shape` is only what the job overrides.
  bool shaped_by_child : 1 = false;
  /// Some of its pods know it only by name.
  bool known_by_name : 1 = false;
  /// No object stands behind it: `job_of_pods` has made it up.
  bool is_workload : 1 = false;

  Interned<Shape> shape;
  Interned<Tags> tags;
  /// Only read for the history and the command line.
  PackedLabels own_labels;
};

/// The state of `job`, given the state that it was in.
[[nodiscard]] inline JobState state_after(JobState before, const Job& job) {
  if (!job.readable) return before;
  const bool under_way = before == JobState::running || before == JobState::restarting;
  return job.keeps_state && under_way && job.state == JobState::created ? before : job.state;
}

/// When a finished job finished, as far as it says.
[[nodiscard]] inline Stamp finished_at(const Job& job) {
  return job.completed.or_else(job.state_since).or_else(job.created);
}

/// Stands in for the UID of an owner on pods that carry only its name.
[[nodiscard]] inline Uid uid_for_name(std::string_view kind, std::string_view job_namespace,
                                      std::string_view name) {
  return Uid::of(std::string(kind).append("/").append(job_namespace).append("/").append(name));
}

}  // namespace metrics
