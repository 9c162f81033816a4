#include "metrics/rules/interruptions.hpp"

#include <algorithm>

namespace metrics {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t looping_count = 3;
/// How long a failure waits for the job's own watch, which may say that it was suspended or has succeeded,
/// and for the pods that failed a moment earlier.
constexpr auto wait_for_witnesses = 3s;

/// A stored failure as a failed pod: the pod's own if that still shows it, and otherwise a stand-in.
class Recalled {
 public:
  Recalled(const PodFailure& stored, const JobView& view, const std::vector<FailedPod>& failed_pods) {
    const auto is_stored = [&](const Pod* pod, const PodFailure& failure) {
      // The kill that follows a deletion overwrites a pod's status, so what a list shows may say less.
      // A failure without a time of its own is dated anew by each process.
      // A list does not show that a deletion came before the job failed, which the record knows.
      if (failure.cause == Cause::pod_deleted && failure.before_cursor) return false;
      return pod->name == stored.pod &&
             (failure.at == stored.at || (failure.started && failure.started == stored.started)) &&
             (failure.cause == stored.cause || failure.witnessed || stored.node_lost);
    };
    for (const auto& one : failed_pods) {
      if (is_stored(one.pod, *one.failure)) failed_pod = one;
    }
    // A pod that shows the failure and is no failed pod has turned out to be one too many.
    const auto shows_it = [&](const Pod* pod) {
      return pod->problem && pod->problem->failure && is_stored(pod, *pod->problem->failure);
    };
    if (stored.pod.empty() || failed_pod || std::ranges::any_of(view.pods, shows_it)) return;
    auto problem = std::make_shared<PodProblem>();
    problem->failure = stored;
    problem->failure->witnessed = true;
    pod_.name = stored.pod;
    pod_.node = stored.node;
    pod_.ended = stored.at;
    pod_.gone = true;
    failed_pod = {&pod_, &*problem->failure};
    pod_.problem = std::move(problem);
  }
  Recalled(const Recalled&) = delete;
  Recalled& operator=(const Recalled&) = delete;

  FailedPod failed_pod;

 private:
  Pod pod_;
};

bool belongs_to_last(const Recovery& recovery, const PodFailure& failure) {
  return !recovery.interruptions.empty() && (failure.at <= recovery.interruptions.back() ||
                                             follows_from(failure, recovery.interruptions.back()));
}

/// Whether it is the failure of a replica that ran, and has not been accounted for. A node whose clock is
/// ahead makes a failure look new to each process, which the versions see through.
bool is_unreviewed(const Recovery& recovery, const FailedPod& one, const FailedPod& stored) {
  const auto& failure = *one.failure;
  const bool old =
      failure.before_cursor || (failure.order != 0 && failure.order <= recovery.reviewed_version);
  const bool pending = one.failure == stored.failure && recovery.first_failure->at > recovery.reviewed_until;
  return (!old || pending) && failure.at > recovery.reviewed_until && (failure.started || failure.exit_code);
}

/// Whether the job was whole when this failure struck. If nobody saw it be, the pods' own times can still
/// say.
bool struck_a_whole_job(const Recovery& recovery, const FailedPod& one, const JobView& view) {
  if (recovery.gang_state == GangState::whole) return true;
  // A list does not show whether a suspension was behind a deletion.
  return (one.failure->cause != Cause::pod_deleted || one.failure->witnessed) &&
         ran_whole_at(view, one.failure->at);
}

void begin(Review& result, const FailedPod& first) {
  auto& recovery = result.recovery;
  // The deletion of a pod whose owner was deleted is the controller's answer to something unseen.
  const bool blameless = first.failure->cause == Cause::pod_deleted && first.pod->disowned;
  auto blame = failure_of(blameless ? Verdict() : Verdict{first.failure->cause, first});
  recovery.first_failure = blameless ? PodFailure() : blame;
  blame.at = first.failure->at;
  recovery.interruptions.push_back(blame.at);
  if (recovery.interruptions.size() > looping_count)
    recovery.interruptions.erase(recovery.interruptions.begin());
  recovery.last_cause = blame.cause;
  recovery.gang_state = GangState::recovering;
  result.interruption = std::move(blame);
}

/// When the last of the replicas that were started by `time` was started. A node's clock may be ahead.
Time whole_since(const JobView& view, Time time, Time now) {
  Stamp latest;
  for (const auto* pod : view.pods) {
    if (const auto started = std::min<Stamp>(pod->started, now); *started <= time)
      latest = std::max(latest, started);
  }
  return latest.value_or(time);
}

/// Takes the failures before `next` to be accounted for, or all if that is null.
void mark_reviewed(Recovery& recovery, const std::vector<FailedPod>& failed_pods,
                   const PodFailure* next = nullptr) {
  for (const auto& one : failed_pods) {
    if (next != nullptr && one.failure->at >= next->at) continue;
    recovery.reviewed_until = std::max(recovery.reviewed_until, one.failure->at);
    if (next == nullptr || one.failure->order < next->order)
      recovery.reviewed_version = std::max(recovery.reviewed_version, one.failure->order);
  }
  recovery.first_failure = {};
}

/// The job was whole at `time`, and so had got over the failures before it.
void note_whole(Review& result, const JobView& view, Time time, Time now) {
  auto& recovery = result.recovery;
  if (recovery.gang_state == GangState::recovering && !recovery.interruptions.empty())
    result.recovered_after = between(*recovery.interruptions.back(), whole_since(view, time, now));
  recovery.gang_state = GangState::whole;
}

void end_run(Recovery& recovery, const std::vector<FailedPod>& failed_pods) {
  recovery.gang_state = GangState::starting;
  recovery.stopped = false;
  mark_reviewed(recovery, failed_pods);
}

/// The failures that are new, sorted into the first that is no consequence of the last interruption, and the
/// rest.
struct NewFailures {
  FailedPod first{};
  bool consequences = false;
};

NewFailures sort_out(const Recovery& recovery, const std::vector<FailedPod>& failed_pods,
                     const FailedPod& stored) {
  NewFailures found;
  for (const auto& one : failed_pods) {
    if (!is_unreviewed(recovery, one, stored)) continue;
    if (belongs_to_last(recovery, *one.failure) ||
        (one.failure == stored.failure && recovery.gang_state == GangState::recovering)) {
      found.consequences = true;
    } else if (!found.first || failed_first(one, found.first)) {
      found.first = one;
    }
  }
  return found;
}

/// Whether the pod's node has stopped answering, and its containers may well run on.
bool is_silent(const FailedPod& one) {
  return one.failure->node_lost && !one.is_past() && one.pod->alive() && !one.pod->terminating &&
         !one.failure->exit_code;
}

/// Leaves out the pods whose node came back within `longest`, with their containers running.
std::vector<FailedPod> without_blips(std::vector<FailedPod> failed_pods, std::chrono::seconds longest) {
  std::erase_if(failed_pods, [&](const FailedPod& one) {
    return one.failure->answered_again && *one.failure->answered_again <= *one.failure->at + longest;
  });
  return failed_pods;
}

/// Brings the record up to the moment before `first`, at which the job was whole.
void catch_up(Review& result, const JobView& view, const std::vector<FailedPod>& failed_pods,
              const FailedPod& first, Time now) {
  if (result.recovery.gang_state == GangState::whole) return;
  note_whole(result, view, *first.failure->at, now);
  mark_reviewed(result.recovery, failed_pods, first.failure);
}

/// Whether a replica has been started since, which shows that the job went on after the failure.
bool was_outlived(const FailedPod& one, const JobView& view) {
  return std::ranges::any_of(view.pods, [&](const Pod* pod) { return pod->started > one.failure->at; });
}

/// Whether the job's own controller had a reason to delete the pod.
bool is_excused(const FailedPod& deleted, const Recovery& recovery, const JobView& view) {
  // A batch Job deletes its pods once their containers have used up its retries.
  const bool out_of_retries = view.has_failing_child && std::ranges::any_of(view.pods, [](const Pod* pod) {
                                return pod->container_restarts > 0;
                              });
  // A replay may show a job as over that went on after the deletion.
  const bool went_on = (is_finished(view.state) || view.gone) && was_outlived(deleted, view);
  // An operator takes seconds to delete the pods of a large job, and only then says that its time is up.
  const bool out_of_time =
      view.past_deadline || (view.job.deadline && deleted.failure->at >= view.job.deadline);
  return recovery.stopped || out_of_time || out_of_retries || (!view.wanted() && !went_on);
}

}  // namespace

Recovery note_status(Recovery recovery, const Job& job, const Counted& before, const Step& step, bool live) {
  const bool suspends = job.suspend_requested || step.counted.state == JobState::suspended;
  // In a replay, a job may run, be suspended and be resumed before its pods are looked at.
  const bool unseen = !live && before.wait && (suspends || before.restart_phase == RestartPhase::resuming);
  recovery.stopped |= unseen || (suspends && recovery.gang_state != GangState::starting);
  recovery.pending_success |= step.counts[Counter::successful] > 0;
  if (step.counts[Counter::failed] > 0) recovery.pending_cause = job.stated_cause;
  return recovery;
}

Review review(const Recovery& before, const JobView& view, const ReplicaCounts& replicas, Time now,
              std::chrono::seconds cause_delay) {
  Review result{before};
  auto& recovery = result.recovery;
  auto failed_pods = failed_pods_of(view);
  const Recalled stored(*before.first_failure, view, failed_pods);
  if (stored.failed_pod) failed_pods.push_back(stored.failed_pod);
  const bool stopping = before.stopped || !view.wanted();
  const auto real = without_blips(failed_pods, cause_delay);
  auto [first, consequences] =
      view.state == JobState::failed ? NewFailures() : sort_out(before, real, stored.failed_pod);
  // Replicas that are stopped once the job has succeeded are no failure.
  const bool succeeded = replicas.success_rule_met || view.state == JobState::succeeded;
  if (first && succeeded && !was_outlived(first, view)) first = {};
  const auto cause = first ? first.failure->cause : Cause::unknown;
  if (cause == Cause::deadline || (cause == Cause::pod_deleted && is_excused(first, before, view)))
    first = {};

  if (first && struck_a_whole_job(before, first, view)) {
    catch_up(result, view, failed_pods, first, now);
    // The pods' cursor moves past the failure, so from here on the record must have it.
    recovery.first_failure = failure_of({cause, first});
    const auto known_since = first.failure->witnessed ? first.failure->seen : first.failure->at;
    auto begun = result;
    begin(begun, first);
    // The record has room for one failure, so a second one ends the wait.
    const bool may_be_a_blip =
        *first.failure->at + cause_delay > now && std::ranges::all_of(real, [&](const FailedPod& one) {
          return is_silent(one) || !is_unreviewed(before, one, stored.failed_pod);
        });
    result.undecided =
        !stopping && (may_be_a_blip || (*known_since + wait_for_witnesses > now &&
                                        !sort_out(begun.recovery, real, stored.failed_pod).first));
    return result.undecided ? result : begun;
  }
  if (first && cause != Cause::pod_deleted && before.first_failure->at <= before.reviewed_until)
    recovery.first_failure = failure_of({cause, first});
  if (consequences && replicas.is_short && before.gang_state == GangState::whole)
    recovery.gang_state = GangState::relapsed;

  // A job that is `ending` may be about to fail of a deletion, which the verdict will show.
  if (before.stopped || (stopping && !view.job.ending) || is_finished(view.state))
    end_run(recovery, failed_pods);
  if (view.wanted() && replicas.whole() && replicas.running > 0) {
    note_whole(result, view, now, now);
    const auto last = recovery.first_failure;
    mark_reviewed(recovery, failed_pods);
    // Other replicas may yet die of it, and a new process would not find its pod.
    if (!recovery.interruptions.empty()) recovery.first_failure = last;
  }
  if (recovery.gang_state != GangState::recovering && !recovery.interruptions.empty() &&
      *recovery.interruptions.back() + looping_window < now) {
    recovery.interruptions.clear();
    recovery.last_cause = Cause::unknown;
    if (recovery.first_failure->at <= recovery.reviewed_until) recovery.first_failure = {};
  }
  return result;
}

Review review_failure(const Recovery& before, const JobView& view, Time now, bool final,
                      std::chrono::seconds cause_delay) {
  Review result{before};
  const auto& job = view.job;
  const bool still_failed = job.state == JobState::failed;
  const auto failed_at = still_failed ? job.state_since.or_else(job.completed).or_else(now) : Stamp(now);
  // A JobSet only says that one of its Jobs has failed.
  const auto guess = view.past_deadline ? Cause::deadline : *before.pending_cause;
  auto failed_pods = without_blips(failed_pods_of(view), cause_delay);
  const Recalled stored(*before.first_failure, view, failed_pods_of(view, true));
  const bool of_replica = !stored.failed_pod || stored.failed_pod.pod->gone ||
                          std::ranges::count(failed_pods, stored.failed_pod.failure, &FailedPod::failure) > 0;
  if (stored.failed_pod && of_replica) failed_pods.push_back(stored.failed_pod);
  // A replay may hold interruptions that the job got over before it failed.
  if (const auto first = sort_out(before, failed_pods, stored.failed_pod).first;
      first && !before.stopped && first.failure->at <= failed_at && struck_a_whole_job(before, first, view)) {
    catch_up(result, view, failed_pods, first, now);
    auto earlier = result;
    begin(earlier, first);
    const auto next = sort_out(earlier.recovery, failed_pods, stored.failed_pod).first;
    if (next && next.failure->at <= failed_at && struck_a_whole_job(earlier.recovery, next, view))
      return earlier;
  }
  const auto& recovery = result.recovery;
  const bool interrupted = recovery.gang_state == GangState::recovering && !recovery.stopped;
  auto verdict = judge_failure(view, still_failed && !view.past_deadline ? job.stated_cause : guess,
                               failed_at, {stored.failed_pod, interrupted, recovery.reviewed_until});
  const auto& culprit = verdict.culprit;
  // An earlier process may have seen pods that are gone now.
  if (!culprit && verdict.eviction == nullptr) verdict.cause = guess;
  // Kueue evicts by suspending the job, whose operator then deletes the pods.
  if (verdict.cause == Cause::pod_deleted && culprit && job.has_kueue_queue &&
      culprit.failure->at <= job.resumed)
    verdict.cause = Cause::evicted;

  if (!final && verdict.cause != Cause::deadline) {
    result.recovery.pending_cause = verdict.cause;
    if (!culprit) return result;
    auto blame = failure_of({culprit.failure->cause, culprit});
    // A failure that has been accounted for must not look new for being stored.
    if (recovery.reviewed_until && !is_unreviewed(recovery, culprit, stored.failed_pod))
      blame.at = std::min(blame.at, recovery.reviewed_until);
    result.recovery.first_failure = blame;
    return result;
  }
  if (!before.stopped && std::ranges::count(failed_pods, culprit.failure, &FailedPod::failure) > 0 &&
      verdict.cause != Cause::deadline && verdict.cause != Cause::scale_down &&
      sort_out(recovery, {culprit}, stored.failed_pod).first && struck_a_whole_job(recovery, culprit, view)) {
    begin(result, culprit);
  }
  end_run(result.recovery, failed_pods);
  result.recovery.pending_cause.reset();
  result.failure = failure_of(verdict);
  result.failure_struck = result.failure->at.or_else(failed_at);
  result.failure->at = std::min<Stamp>(still_failed ? job.completed.or_else(failed_at) : failed_at, now);
  return result;
}

Activity activity_of(const Recovery& recovery, const JobView& view, const ReplicaCounts& replicas) {
  if (!is_active(view.state) || view.gone) return Activity::lingering;
  const auto on_a_faulty_node = [&](const Pod* pod) { return view.fault_under(*pod) != nullptr; };
  if (replicas.whole() && replicas.running > 0)
    return std::ranges::any_of(view.pods, on_a_faulty_node) ? Activity::stalled : Activity::running;
  // Only sidecars are left of a job that is whole and runs nothing.
  if (!view.wanted() || replicas.whole()) return Activity::lingering;
  return recovery.gang_state == GangState::starting ? Activity::starting : Activity::stalled;
}

std::optional<Cause> looping_cause(const Recovery& recovery, Time now) {
  const auto& times = recovery.interruptions;
  if (times.size() < looping_count || *times[times.size() - looping_count] + looping_window < now)
    return std::nullopt;
  return recovery.last_cause;
}

std::optional<Cause> looping_cause(const JobRecord* stored, const Recovery& found, Time now) {
  const bool fresh =
      !found.interruptions.empty() && *found.interruptions.back() + std::chrono::minutes(1) > now;
  return looping_cause(stored != nullptr && fresh ? stored->recovery : found, now);
}

}  // namespace metrics
