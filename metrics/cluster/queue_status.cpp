#include "metrics/cluster/queue_status.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace metrics {
namespace {

QueueStatus in_queue(const JobView& view) {
  const auto& queue = *view.queue;
  if (const auto shortage =
          queue.seeks_nodes ? shortage_of(queue.pod_sets, view) : oversized_pod(queue.pod_sets, view)) {
    return with_shortage({ProblemKind::not_admitted,
                          shortage->too_large ? "LargerThanCluster" : "NoMatchingTopology",
                          {},
                          {},
                          {},
                          queue.since,
                          queue.message},
                         shortage);
  }
  if (queue.waiting)
    return Waiting{*queue.waiting, queue.since, queue.message, queue.understood, queue.on_hold};
  if (view.inactive_queue != nullptr && view.inactive_queue->on_hold)
    return Waiting{WaitReason::quota, queue.since, queue.message, true, true};
  if (queue.refusal.empty() && queue.eviction_reason.empty()) return {};
  return Problem{.kind = queue.refusal.empty() ? ProblemKind::not_starting : ProblemKind::not_admitted,
                 .reason = queue.refusal.empty() ? queue.eviction_reason : queue.refusal,
                 .since = queue.since,
                 .message = view.inactive_queue != nullptr && !queue.message.empty()
                                ? queue.message + '\n' + view.inactive_queue->message
                                : queue.message};
}

/// How many pods the job has before its gang runs.
std::int64_t first_pods(const JobView& view) {
  std::int64_t pods = 0;
  for (const auto& role : view.shape->roles)
    pods += role.waits_its_turn || role.follows_others ? 0 : role.replicas;
  return pods;
}

/// The deadlock of a gang that counts pods which only come after it, or that the Nodes cannot hold.
std::optional<Problem> deadlock_of_gang(const JobView& view, const ReplicaCounts& replicas) {
  const auto& gang = *view.gang;
  Problem problem{ProblemKind::not_admitted, "GangNeverComplete", {}, {}, {}, gang.since, gang.message};
  if (const auto pods = first_pods(view);
      view.shape_is_whole && !view.shape->roles.empty() &&
      gang.members > std::max<std::int64_t>(pods, std::ranges::count_if(view.pods, &Pod::alive))) {
    problem.detail = fmt::format("Its gang must have {} pods, and only {} are created before the gang runs",
                                 gang.members, pods);
    return problem;
  }
  const auto shortage = shortage_of(view);
  if (!shortage) return std::nullopt;
  problem.reason = "LargerThanCluster";
  if (!shortage->too_large) {
    if (replicas.held_back != nullptr) problem = problem_of({}, *replicas.held_back, view);
    problem.kind = ProblemKind::not_starting;
    problem.reason = "Unschedulable";
    problem.routine = false;
  }
  return with_shortage(std::move(problem), shortage);
}

/// What a pod without a node waits for, if waiting is known to help it.
std::optional<Waiting> wait_of(const Pod& pod, const JobView& view) {
  if (!pod.problem) return std::nullopt;
  const auto& problem = *pod.problem;
  if (problem.schedulability == Schedulability::when_there_is_quota)
    return Waiting{WaitReason::quota, problem.since, problem.message};
  if (problem.schedulability == Schedulability::when_nodes_come_free ||
      (problem.schedulability == Schedulability::when_there_is_room && fits_an_empty_node(pod, view)))
    return Waiting{WaitReason::nodes, problem.since, problem.message};
  return std::nullopt;
}

/// A job without a gang waits for nodes if all its pods that have none do, and nothing else is wrong.
QueueStatus without_gang(const JobView& view, const ReplicaCounts& replicas) {
  const auto* first = replicas.held_back;
  const bool lacks_pods = replicas.lacks_pods && (view.warning == nullptr || !view.warning->follows_a_pod);
  const auto waiting = first != nullptr && !lacks_pods ? wait_of(*first, view) : std::nullopt;
  const auto is_well = [&](const Pod* pod) {
    if (!pod->alive() || pod->terminating || pod->runs || pod->done || !pod->problem) return true;
    if (!pod->node.empty()) return problem_of({}, *pod, view).routine;
    return pod->problem->schedulability == Schedulability::with_its_gang || wait_of(*pod, view).has_value();
  };
  return waiting && std::ranges::all_of(view.pods, is_well) && !shortage_of(view) ? *waiting : QueueStatus();
}

/// Why the gang's queue will never take it, if that is known.
std::optional<Problem> refusal_of_gang(const JobView& view) {
  const auto& gang = *view.gang;
  const auto refusal = [&](const char* reason, std::string detail) {
    return Problem{.kind = ProblemKind::not_admitted,
                   .reason = reason,
                   .since = gang.since,
                   .detail = std::move(detail)};
  };
  const auto* queue = view.gang_queue;
  if (queue == nullptr) {
    if (gang.queue.empty() || gang.enqueued || view.default_gang_queue == nullptr) return std::nullopt;
    return refusal("QueueDoesNotExist", "There is no queue called " + *gang.queue);
  }
  if (queue->closed) return refusal("QueueClosed", fmt::format("Its queue {} is closed", *queue->name));
  if (auto excess = excess_over(*queue, needed_at_once(view)); !excess.empty())
    return refusal("ExceedsMaxQuota", std::move(excess));
  return std::nullopt;
}

QueueStatus in_gang(const JobView& view, const ReplicaCounts& replicas, Schedulability schedulability) {
  const auto* gang = view.gang;
  if (gang == nullptr)
    return view.job.awaits_gang ? QueueStatus(Waiting{WaitReason::gang, view.job.created}) : QueueStatus();
  if (!gang->waiting) return {};
  if (auto refusal = refusal_of_gang(view)) return std::move(*refusal);
  if (auto deadlock = deadlock_of_gang(view, replicas)) return std::move(*deadlock);
  // No room helps a gang whose pods are refused, or match no node.
  const auto* warning = replicas.lacks_pods ? current_warning(view) : nullptr;
  if ((warning != nullptr && warning->rank == Warning::Rank::listed) ||
      schedulability == Schedulability::no_such_node)
    return {};
  // Past its queue, a gang has pods. Unless they say that they lack room, only the queue can tell that they
  // will get it.
  if (gang->enqueued && (replicas.lacks_pods || (schedulability != Schedulability::when_there_is_room &&
                                                 view.gang_queue == nullptr)))
    return {};
  return Waiting{WaitReason::gang, gang->since, gang->message,
                 schedulability == Schedulability::when_there_is_room};
}

}  // namespace

const Warning* current_warning(const JobView& view) {
  const auto* warning = view.warning;
  if (warning == nullptr || warning->rank == Warning::Rank::echo) return nullptr;
  // An Event lives for an hour, and one that goes on may have been written half an hour ago.
  const bool over = warning->at && std::ranges::any_of(view.pods, [&](const Pod* pod) {
                      return !pod->gone && *pod->created > *warning->at + std::chrono::minutes(35);
                    });
  return over ? nullptr : warning;
}

QueueStatus queue_status_while_suspended(const JobView& view) {
  if (const auto* queue = view.queue) {
    if (!queue->admitted) return in_queue(view);
    return Problem{.kind = ProblemKind::not_starting,
                   .reason = "StillSuspended",
                   .since = queue->since,
                   .message = queue->message,
                   .routine = true};
  }
  if (!view.job.has_kueue_queue || !view.workloads_known) return {};
  const auto* warning = current_warning(view);
  return Problem{.kind = ProblemKind::not_admitted,
                 .reason = warning != nullptr ? warning->reason : "NoWorkload",
                 .since = view.job.created,
                 .message = warning != nullptr ? warning->message : "",
                 .routine = warning == nullptr};
}

QueueStatus queue_status_while_short(const JobView& view, const ReplicaCounts& replicas) {
  const auto* pod = replicas.held_back;
  const auto schedulability = pod != nullptr ? pod->problem->schedulability : Schedulability::unknown;
  if (schedulability == Schedulability::never) return problem_of(ProblemKind::not_admitted, *pod, view);
  // A PodGroup that the job does not own is only known from what its scheduler tells the pods.
  if (schedulability == Schedulability::with_more_pods && view.gang == nullptr &&
      std::ranges::count_if(view.pods, &Pod::alive) >= first_pods(view)) {
    auto problem = problem_of(ProblemKind::not_admitted, *pod, view);
    problem.reason = "GangNeverComplete";
    return problem;
  }
  // Kueue lets an elastic job run on, and gates the pods that it adds.
  if (view.queue != nullptr && pod != nullptr && *pod->problem->reason == "SchedulingGated")
    return in_queue(view);
  const auto is_placed = [](const Pod* one) { return one->holds() && !one->terminating; };
  // Accelerators that idle until the rest of their job comes are a problem, and may be what the rest waits
  // for.
  const auto idles = [&](const Pod* one) { return is_placed(one) && one->has_accelerators(); };
  if (std::ranges::any_of(view.pods, idles) && !view.shape->works_in_turns()) return {};
  if (schedulability == Schedulability::when_there_is_quota) {
    const auto shortage = oversized_pod(std::array{PodSet{pod->problem->needs, 1}}, view);
    if (!shortage) return Waiting{WaitReason::quota, pod->problem->since, pod->problem->message};
    auto problem = problem_of(ProblemKind::not_admitted, *pod, view);
    problem.reason = "LargerThanCluster";
    return with_shortage(std::move(problem), shortage);
  }
  if (view.gang == nullptr && !view.job.awaits_gang) return without_gang(view, replicas);
  // A gang that has a pod on a node is no longer queued, whatever its PodGroup says.
  return std::ranges::any_of(view.pods, is_placed) ? QueueStatus() : in_gang(view, replicas, schedulability);
}

std::optional<Waiting> wait_to_grow(const JobView& view) {
  const Pod* first = nullptr;
  for (const auto* pod : view.pods) {
    if (pod->alive() && pod->node.empty() && !pod->terminating && !view.is_scaled_away(*pod) &&
        (first == nullptr || pod->name < first->name))
      first = pod;
  }
  if (first == nullptr) return std::nullopt;
  const auto status = view.queue != nullptr && !view.queue->admitted ? in_queue(view) : QueueStatus();
  return std::holds_alternative<Waiting>(status) ? std::get<Waiting>(status) : wait_of(*first, view);
}

Problem with_shortage(Problem problem, const std::optional<Shortage>& shortage) {
  if (!shortage) return problem;
  problem.detail = shortage->sentence;
  problem.situation = shortage->situation;
  return problem;
}

}  // namespace metrics
