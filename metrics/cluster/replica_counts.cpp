#include "metrics/cluster/replica_counts.hpp"

#include <algorithm>
#include <tuple>

namespace metrics {
namespace {

bool is_routine(const Pod& pod, const JobView& view) {
  return pod.problem->routine && warning_about(pod, view) == nullptr;
}

/// The lower, the more the pod explains. A crash may be a symptom, and a lack of room may pass.
int rank_as_reason(const Pod& pod, const JobView& view) {
  if (is_routine(pod, view)) return 2;
  const auto chance = pod.problem->schedulability;
  return may_have_crashed_for_a_peer(pod) || chance == Schedulability::when_there_is_room ||
                 chance == Schedulability::when_nodes_come_free ||
                 chance == Schedulability::when_there_is_quota
             ? 1
             : 0;
}

/// Keeps the pod that explains more, and of two that explain as much, the first.
void prefer(const Pod*& kept, const Pod& pod, const JobView& view) {
  const auto rank = [&](const Pod& one) {
    return std::tuple(rank_as_reason(one, view), one.index, one.created, std::string_view(one.name));
  };
  if (kept == nullptr || rank(pod) < rank(*kept)) kept = &pod;
}

/// Keeps the earlier role's pod, unless the later one's explains more.
void keep_first(const Pod*& kept, const Pod* pod, const JobView& view) {
  if (pod != nullptr && (kept == nullptr || rank_as_reason(*pod, view) < rank_as_reason(*kept, view)))
    kept = pod;
}

/// Keeps the pod that was lost first, since the others have probably died of that. A pod that is being
/// deleted comes last, unless it was hit from outside: its deletion overwrites the time and the exit that it
/// had.
void keep_first_lost(const Pod*& kept, const Pod* pod) {
  const auto rank = [](const Pod& one) {
    const auto failure = one.problem->failure.value_or(PodFailure());
    const bool from_outside =
        failure.cause == Cause::oom || failure.cause == Cause::evicted || failure.cause == Cause::node;
    const bool vague = one.terminating && !from_outside;
    return std::tuple(vague, vague ? Stamp() : failure.at, !from_outside, one.index,
                      std::string_view(one.name));
  };
  if (pod != nullptr && (kept == nullptr || rank(*pod) < rank(*kept))) kept = pod;
}

struct RoleCount {
  std::int32_t running = 0;
  std::int32_t done = 0;
  /// Pods that may yet come to run.
  std::int32_t coming = 0;
  bool first_done = false;
  const Pod* held_back = nullptr;
  const Pod* lost = nullptr;
  const Pod* crashing = nullptr;
  const Pod* kept_alive = nullptr;
};

RoleCount count_role(const Role& role, Pods pods, const JobView& view) {
  RoleCount count;
  for (const auto* pod : pods) {
    if (pod->gone || (pod->index && *pod->index >= role.first_index + role.replicas)) continue;
    if (pod->runs) {
      ++count.running;
    } else if (pod->done) {
      ++count.done;
      count.first_done |= pod->index == role.first_index;
      if (pod->alive() && pod->problem && !pod->problem->container.empty() &&
          (count.kept_alive == nullptr || pod->name < count.kept_alive->name))
        count.kept_alive = pod;
    } else if (pod->problem && !pod->problem->reason.empty()) {
      const bool lost = pod->finished() || pod->terminating;
      count.coming += lost ? 0 : 1;
      lost ? keep_first_lost(count.lost, pod) : prefer(count.held_back, *pod, view);
      if (!lost && !pod->problem->crash_reason.empty()) prefer(count.crashing, *pod, view);
    }
  }
  return count;
}

void require(ReplicaCounts& replicas, const RoleCount& count, std::int64_t needed, const JobView& view) {
  if (count.running >= needed) return;
  replicas.is_short = true;
  keep_first(replicas.held_back, count.held_back, view);
  if (count.running + count.coming >= needed) return;
  replicas.lacks_pods = true;
  keep_first_lost(replicas.lost, count.lost);
}

}  // namespace

bool may_have_crashed_for_a_peer(const Pod& pod) {
  if (!pod.problem) return false;
  const auto& failure = pod.problem->failure;
  const auto& reason = *pod.problem->crash_reason;
  // A shell exits with 126 or 127 if it cannot run a command.
  const auto code = failure ? failure->exit_code.value_or(0) : 0;
  if (reason == "OOMKilled" || reason == "StartError" || reason == "ContainerCannotRun" || code == 126 ||
      code == 127 || (failure && failure->gpu_memory_full))
    return false;
  return !reason.empty() || (failure && failure->cause == Cause::exit_code);
}

const Warning* warning_about(const Pod& pod, const JobView& view) {
  const auto* warning = view.warnings != nullptr && pod.problem && pod.problem->routine
                            ? view.warnings->about(pod.uid)
                            : nullptr;
  // An echo is only updates of a pod whose status says nothing at all.
  return warning != nullptr && (warning->rank != Warning::Rank::echo || *pod.problem->reason == "Unscheduled")
             ? warning
             : nullptr;
}

ReplicaCounts count_replicas(const JobView& view) {
  ReplicaCounts replicas;
  int deciding = 0;
  int decided = 0;
  RoleCount in_all;
  const auto role_of = [&](const Pod* pod) { return view.shape->role_name(pod->role).id(); };
  auto pods = view.pods;
  std::ranges::sort(pods, {}, role_of);
  for (const auto& role : view.shape->roles) {
    const auto count = count_role(role, std::ranges::equal_range(pods, role.name.id(), {}, role_of), view);
    if (!role.helper) replicas.running += count.running;
    keep_first(replicas.crashing, count.crashing, view);
    if (replicas.kept_alive == nullptr) replicas.kept_alive = count.kept_alive;
    const auto done = std::max(count.done, role.succeeded);
    const auto needed = std::min(role.required, std::max(role.completions, role.required) - done);
    replicas.has_roles_to_come |= role.waits_its_turn;
    if (!role.waits_its_turn) require(replicas, count, needed, view);
    in_all.running += count.running;
    in_all.coming += count.coming;
    in_all.done += done;
    keep_first(in_all.held_back, count.held_back, view);
    keep_first_lost(in_all.lost, count.lost);
    if (role.successes_needed > 0) {
      ++deciding;
      if (role.first_decides ? count.first_done : count.done >= role.successes_needed) ++decided;
    }
  }
  if (const auto& shape = *view.shape; shape.required_in_all > 0 && !replicas.has_roles_to_come)
    require(replicas, in_all,
            std::min<std::int64_t>(shape.required_in_all, shape.sum(&Role::replicas) - in_all.done), view);
  replicas.success_rule_met = decided > 0 && (view.shape->any_role_decides || decided == deciding);
  replicas.success_rule_met |=
      view.shape->successes_in_all > 0 && in_all.done >= view.shape->successes_in_all;
  // Whatever a job of unknown shape requires, it is more than nothing.
  if (view.shape->roles.empty() &&
      std::ranges::none_of(view.pods, [](const Pod* pod) { return pod->runs; })) {
    replicas.is_short = replicas.lacks_pods = true;
  }
  return replicas;
}

}  // namespace metrics
