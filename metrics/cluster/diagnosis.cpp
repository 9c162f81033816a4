#include "metrics/cluster/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "metrics/cluster/queue_status.hpp"

namespace metrics {
namespace {

Problem at_pod(ProblemKind kind, Symbol reason, const Pod* pod) {
  Problem problem{kind, std::move(reason)};
  if (pod == nullptr) return problem;
  problem.pod = pod->name;
  problem.node = pod->node;
  if (const auto& of_pod = pod->problem) {
    problem.container = of_pod->container;
    problem.since = of_pod->since;
    problem.message = of_pod->message;
  }
  return problem;
}

template <class Predicate>
const Pod* first_pod(const JobView& view, Predicate wanted) {
  const Pod* first = nullptr;
  for (const auto* pod : view.pods) {
    if (!pod->gone && wanted(*pod) && (first == nullptr || pod->name < first->name)) first = pod;
  }
  return first;
}

Problem from_warning(ProblemKind kind, const Warning& warning) {
  return {.kind = kind, .reason = warning.reason, .since = warning.at, .message = warning.message};
}

/// The complaint of the job or a child, for a job whose pods say nothing. `otherwise` if there is none.
Problem from_owners(ProblemKind kind, const JobView& view, const char* otherwise) {
  if (const auto* warning = current_warning(view)) return from_warning(kind, *warning);
  if (const auto& tags = *view.job.tags; !tags.complaint.empty())
    return {.kind = kind, .reason = tags.complaint, .message = tags.message};
  return {.kind = kind, .reason = view.has_suspended_child ? "StillSuspended" : otherwise, .routine = true};
}

/// The required replica that `crashed` has died of missing: one that was lost before, or cannot start at all.
const Pod* missed_by(const Pod& crashed, const JobView& view) {
  return first_pod(view, [&](const Pod& pod) {
    const auto* role = view.shape->find(pod.role);
    if (role == nullptr || role->required < role->replicas || role->helper || pod.runs || pod.done ||
        !pod.problem || may_have_crashed_for_a_peer(pod))
      return false;
    return !problem_of({}, pod, view).routine && pod.problem->since <= crashed.problem->since;
  });
}

/// A refusal that goes on after the job's last pod was created is of something that the pods need, such as a
/// Service.
const Warning* refusal_behind(const JobView& view, const ReplicaCounts& replicas) {
  const auto* warning = current_warning(view);
  if (warning == nullptr || warning->rank != Warning::Rank::listed) return nullptr;
  const auto is_newer = [&](const Pod* pod) { return pod->created >= warning->at; };
  return replicas.lacks_pods || std::ranges::none_of(view.pods, is_newer) ? warning : nullptr;
}

/// The eviction of a pod that is gone, if the job has got no pod since. Null if there is none.
const Warning* unreplaced_eviction(const JobView& view) {
  Stamp newest = view.job.created;
  for (const auto* pod : view.pods) newest = std::max(newest, pod->created);
  return view.evictions != nullptr
             ? view.evictions->first_of(view.job, *view.shape, *newest + std::chrono::seconds(1), Time::max())
             : nullptr;
}

/// Why a job is short of replicas. A cause outranks its symptoms.
Problem shortfall(ProblemKind kind, const JobView& view, const ReplicaCounts& replicas) {
  const auto* pod = replicas.held_back;
  auto held_back = pod != nullptr ? std::optional(problem_of(kind, *pod, view)) : std::nullopt;
  const bool may_be_symptom = pod != nullptr && may_have_crashed_for_a_peer(*pod);
  if (const auto* missed = may_be_symptom ? missed_by(*pod, view) : nullptr)
    return problem_of(kind, *missed, view);
  if (held_back && !held_back->routine && !may_be_symptom) return *held_back;
  if (const auto* refusal = refusal_behind(view, replicas)) return from_warning(kind, *refusal);
  if (may_be_symptom && !replicas.lacks_pods) return *held_back;
  if (replicas.lost != nullptr) return problem_of(kind, *replicas.lost, view);
  if (held_back && !replicas.lacks_pods) return *held_back;
  auto told = from_owners(kind, view, "Missing");
  if (held_back && told.routine && !may_be_symptom) return *held_back;
  const auto* eviction = *told.reason == "Missing" ? unreplaced_eviction(view) : nullptr;
  if (eviction == nullptr) return told;
  told.detail = "Pod " + eviction->evicted_pod + " was evicted, and nothing has replaced it";
  told.situation = "Preempted";
  told.since = eviction->at;
  told.message = eviction->message;
  return told;
}

/// Returns whether that was all there is to say.
bool take(QueueStatus status, Diagnosis& diagnosis) {
  if (auto* waiting = std::get_if<Waiting>(&status)) diagnosis.waiting = std::move(*waiting);
  if (auto* problem = std::get_if<Problem>(&status)) diagnosis.problems.push_back(std::move(*problem));
  return status.index() != 0;
}

void diagnose_short(const JobView& view, const ReplicaCounts& replicas, Diagnosis& diagnosis) {
  const auto& job = view.job;
  if (take(queue_status_while_short(view, replicas), diagnosis)) return;
  const bool has_pods = first_pod(view, [](const Pod&) { return true; }) != nullptr;
  auto problem = shortfall(view.state == JobState::running ? ProblemKind::partial : ProblemKind::not_starting,
                           view, replicas);
  if (*problem.reason == "Unschedulable") problem = with_shortage(std::move(problem), shortage_of(view));
  if (*problem.reason == "Missing" && !has_pods && view.gang != nullptr && view.gang->enqueued) {
    problem.detail = "Its gang has passed its queue, and its operator has created no pod";
    problem.situation = "NoPodsCreated";
  }
  if (*problem.reason == "SchedulingGated" && job.is_workload && replicas.lacks_pods &&
      view.queue == nullptr) {
    problem.detail = fmt::format("Its group is to have {} pods, and has {}", view.shape->required(),
                                 std::ranges::count_if(view.pods, &Pod::alive));
    problem.situation = "IncompleteGroup";
  }
  if (view.state == JobState::created && !job.reconciled && !has_pods) {
    problem.kind = ProblemKind::unreconciled;
    if (*problem.reason == "Missing") problem.reason = "NoStatus";
    if (job.lacks_container) problem = {problem.kind, "MissingContainer", {}, {}, {}, {}, problem.message};
  }
  if (view.state == JobState::suspended && !has_pods && *problem.reason == "Missing")
    problem.reason = "StillSuspended";
  diagnosis.problems.push_back(std::move(problem));
}

/// Whether its spec explains why a job whose required replicas run does not say that it is running.
bool takes_turns(const Shape& shape) {
  return (shape.required_in_all > 0 && shape.required_in_all < shape.sum(&Role::replicas)) ||
         std::ranges::any_of(shape.roles,
                             [](const Role& role) { return role.waits_its_turn && !role.helper; });
}

/// Why a job whose pods run does not say so.
Problem unstarted(const JobView& view, const ReplicaCounts& replicas) {
  if (const auto* refusal = refusal_behind(view, replicas))
    return from_warning(ProblemKind::not_starting, *refusal);
  const auto unready = [](const Pod& pod) { return pod.runs && pod.problem && !pod.problem->reason.empty(); };
  const auto* pod =
      first_pod(view, [&](const Pod& one) { return unready(one) && !problem_of({}, one, view).routine; });
  if (pod == nullptr) pod = first_pod(view, unready);
  return pod != nullptr ? problem_of(ProblemKind::not_starting, *pod, view)
                        : from_owners(ProblemKind::not_starting, view, "NotReported");
}

Problem finished_work(const JobView& view, const ReplicaCounts& replicas) {
  const auto* pod = replicas.kept_alive != nullptr
                        ? replicas.kept_alive
                        : first_pod(view, [](const Pod& one) { return one.alive(); });
  auto problem = at_pod(ProblemKind::finished_but_running, "ReplicaSucceeded", pod);
  if (const auto& tags = *view.job.tags; view.job.work_ended) {
    problem.reason = tags.complaint.empty() ? "ApplicationSucceeded" : tags.complaint;
    problem.message = tags.message;
  }
  for (const auto* one : view.pods) {
    if (one->done) problem.since = std::max(problem.since, one->last_change);
  }
  return problem;
}

/// For a problem that does not say since when: the last time that anything happened to the job's pods, or to
/// it.
Stamp last_change(const JobView& view) {
  auto latest = std::max({view.job.created, view.job.started, view.job.state_since});
  for (const auto* pod : view.pods) latest = std::max({latest, pod->ended, pod->created});
  return latest;
}

/// The work that a helper has submitted lives in the leading replica, and is lost if that starts again.
std::optional<Problem> lost_work(const JobView& view) {
  Stamp submitted;
  for (const auto* pod : view.pods) {
    const auto* role = view.shape->find(pod->role);
    if (role != nullptr && role->helper && role->required == 0 && !pod->gone)
      submitted = std::max(submitted, pod->started);
  }
  // A helper that has been replaced, or is gone, hides when the work began.
  if (!view.shape->roles.empty()) submitted = view.job.submitted.or_else(submitted);
  const auto* head = first_pod(view, [&](const Pod& pod) {
    return submitted && pod.runs && pod.role == view.shape->roles.front().name && pod.started > submitted;
  });
  if (head == nullptr) return std::nullopt;
  Problem problem{
      ProblemKind::finished_but_running, "HeadRestarted", head->name, head->node, {}, head->started};
  problem.detail = "Its head has started again since the work was submitted";
  return problem;
}

/// An autoscaled role may require no replica. The job still waits in vain if the role wants some, and none of
/// them can start.
std::optional<Problem> futile_growth(const JobView& view, const ReplicaCounts& replicas) {
  for (const auto& role : view.shape->roles) {
    const auto runs = [&](const Pod& pod) { return pod.role == role.name && pod.runs; };
    if (!role.autoscaled || first_pod(view, runs) != nullptr) continue;
    const auto* pod = first_pod(view, [&](const Pod& one) {
      return one.role == role.name && one.alive() && !one.terminating && one.problem &&
             !one.problem->reason.empty();
    });
    const auto* refusal = pod == nullptr && role.replicas > 0 ? refusal_behind(view, replicas) : nullptr;
    if (refusal != nullptr) return from_warning(ProblemKind::partial, *refusal);
    if (pod == nullptr) continue;
    const auto problem = problem_of(ProblemKind::partial, *pod, view);
    const auto& needs = pod->problem->needs;
    const auto shortage = needs.empty() ? std::nullopt : shortage_of(std::array{PodSet{needs, 1}}, view);
    if (pod->node.empty() ? shortage.has_value() : !problem.routine) return with_shortage(problem, shortage);
  }
  return std::nullopt;
}

void diagnose_unfinished(const JobView& view, const ReplicaCounts& replicas, std::optional<Cause> looping,
                         Diagnosis& diagnosis) {
  const auto& job = view.job;
  auto& problems = diagnosis.problems;
  if (job.suspend_requested || view.deleting() || job.ending) {
    const auto* remaining = first_pod(view, [](const Pod& pod) { return pod.alive(); });
    const bool only_suspended = !view.deleting() && !job.ending;
    if (remaining != nullptr || view.state == JobState::running || !only_suspended) {
      problems.push_back(at_pod(ProblemKind::not_stopping,
                                view.deleting()  ? "Deletion"
                                : only_suspended ? "Suspension"
                                                 : "Completion",
                                remaining));
    }
    if (only_suspended) take(queue_status_while_suspended(view), diagnosis);
    return;
  }
  const bool work_ended = replicas.success_rule_met || job.work_ended;
  if (work_ended) problems.push_back(finished_work(view, replicas));
  if (auto lost = work_ended ? std::nullopt : lost_work(view)) problems.push_back(std::move(*lost));
  if (const auto* pod = replicas.crashing) {
    problems.push_back(at_pod(ProblemKind::crash_looping, pod->problem->crash_reason, pod));
  }
  if (const auto* pod = first_pod(view, [&](const Pod& one) { return view.fault_under(one) != nullptr; })) {
    const auto& fault = *view.fault_under(*pod);
    problems.push_back({ProblemKind::node_fault,
                        fault.reason,
                        pod->name,
                        pod->node,
                        {},
                        std::max(fault.since, pod->scheduled),
                        fault.message});
  } else if (const auto* unwell = first_pod(view, [](const Pod& one) {
               return one.holds() && one.problem && one.problem->device_fault;
             })) {
    problems.push_back({ProblemKind::node_fault,
                        "DeviceUnhealthy",
                        unwell->name,
                        unwell->node,
                        {},
                        {},
                        unwell->problem->device_fault.value_or("")});
  }
  if (looping) problems.push_back({ProblemKind::restart_looping, name(*looping)});
  if (replicas.is_short) {
    diagnose_short(view, replicas, diagnosis);
  } else if (view.state != JobState::running && replicas.running > 0 && !work_ended &&
             !takes_turns(*view.shape)) {
    problems.push_back(unstarted(view, replicas));
  }
  if (problems.empty() && !replicas.is_short) {
    if (auto futile = futile_growth(view, replicas)) {
      problems.push_back(std::move(*futile));
    } else {
      diagnosis.waiting = wait_to_grow(view);
    }
  }
  // A crash loop that a missing peer may explain is told after the lack of that peer.
  const bool is_symptom = replicas.crashing != nullptr && may_have_crashed_for_a_peer(*replicas.crashing);
  std::ranges::sort(problems, {}, [&](const Problem& one) {
    const bool explains =
        is_symptom && one.kind == ProblemKind::not_starting && one.pod != replicas.crashing->name;
    return explains ? ProblemKind::partial : one.kind;
  });
}

void diagnose_finished(const JobView& view, Diagnosis& diagnosis) {
  if (const auto* pod = first_pod(view, [](const Pod& one) { return one.alive() && !one.terminating; })) {
    auto& problem = diagnosis.problems.emplace_back(
        at_pod(ProblemKind::leftover_pods, view.state == JobState::failed ? "Failed" : "Succeeded", pod));
    problem.since = view.job.completed.or_else(view.job.state_since);
    if (problem.since && *pod->created > *problem.since + std::chrono::seconds(30)) {
      problem.detail = "Its pods have been created again since it finished";
      problem.situation = "RunAgain";
    }
  }
  if (const auto* pod =
          view.deleting() ? first_pod(view, [](const Pod& one) { return one.alive(); }) : nullptr) {
    diagnosis.problems.push_back(at_pod(ProblemKind::not_stopping, "Deletion", pod));
  }
}

}  // namespace

Problem problem_of(ProblemKind kind, const Pod& pod, const JobView& view) {
  auto problem = at_pod(kind, pod.problem->reason, &pod);
  if (const auto* warning = warning_about(pod, view)) {
    problem.reason = warning->reason;
    problem.message = warning->message;
  } else {
    problem.routine = pod.problem->routine;
  }
  return problem;
}

Diagnosis diagnose(const JobView& view, const ReplicaCounts& replicas, std::optional<Cause> looping) {
  Diagnosis diagnosis;
  for (const auto* pod : view.pods) {
    if (!pod->gone) diagnosis.container_restarts += pod->container_restarts;
    if (!pod->holds()) continue;
    pod->add_accelerators_to(diagnosis.accelerators);
    diagnosis.whole_devices += pod->whole_devices();
  }
  if (is_finished(view.state)) {
    diagnose_finished(view, diagnosis);
  } else {
    diagnosis.running_replicas = replicas.running;
    diagnose_unfinished(view, replicas, looping, diagnosis);
  }
  for (auto& problem : diagnosis.problems) {
    if (!problem.since) problem.since = last_change(view);
  }
  return diagnosis;
}

}  // namespace metrics
