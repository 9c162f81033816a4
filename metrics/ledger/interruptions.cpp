#include "metrics/ledger/interruptions.hpp"

#include <algorithm>

namespace metrics {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t looping_count = 3;
constexpr auto looping_window = 30min;
/// How long a loss waits for the job's own watch, which may say that it was suspended or has succeeded, and
/// for the pods that failed a moment earlier.
constexpr auto wait_for_witnesses = 3s;

/// A stored loss as a casualty: the pod's own if that still shows it, and otherwise a stand-in.
class Recalled {
 public:
  Recalled(const StoredLoss& stored, const JobView& view, const std::vector<Casualty>& casualties) {
    const auto is_stored = [&](const Pod* pod, const Loss& loss) {
      // The kill that follows a deletion overwrites a pod's status, so what a list shows may say less.
      // A loss without a time of its own is dated anew by each process.
      return pod->name == stored.pod &&
             (loss.at == stored.at || (loss.started && loss.started == stored.started)) &&
             (loss.cause == stored.cause || loss.witnessed || stored.node_lost);
    };
    for (const auto& one : casualties) {
      if (is_stored(one.pod, *one.loss)) casualty = one;
    }
    // A pod that shows the loss and is no casualty has turned out to be one too many.
    const auto shows_it = [&](const Pod* pod) {
      return pod->trouble && pod->trouble->loss && is_stored(pod, *pod->trouble->loss);
    };
    if (stored.pod.empty() || casualty || std::ranges::any_of(view.pods, shows_it)) return;
    auto trouble = std::make_shared<Trouble>();
    trouble->loss = {stored.cause,     stored.at, stored.started, {}, 0, stored.exit_code,
                     stored.node_lost, true};
    pod_.name = stored.pod;
    pod_.node = stored.node;
    pod_.ended = stored.at;
    pod_.gone = true;
    casualty = {&pod_, &*trouble->loss};
    pod_.trouble = std::move(trouble);
  }
  Recalled(const Recalled&) = delete;
  Recalled& operator=(const Recalled&) = delete;

  Casualty casualty;

 private:
  Pod pod_;
};

bool belongs_to_last(const Recovery& recovery, const Loss& loss) {
  return !recovery.interruptions.empty() &&
         (loss.at <= recovery.interruptions.back() || follows_from(loss, recovery.interruptions.back()));
}

/// Whether it is the loss of a replica that ran, and has not been accounted for. A node whose clock is ahead
/// makes a loss look new to each process, which the versions see through.
bool is_unreviewed(const Recovery& recovery, const Casualty& one, const Casualty& stored) {
  const auto& loss = *one.loss;
  const bool old = loss.before_cursor || (loss.order != 0 && loss.order <= recovery.reviewed_version);
  const bool pending = one.loss == stored.loss && recovery.first_loss->at > recovery.reviewed_until;
  return (!old || pending) && loss.at > recovery.reviewed_until && (loss.started || loss.exit_code);
}

/// Whether the job was whole when this loss struck. If nobody saw it be, the pods' own times can still say.
bool struck_a_whole_job(const Recovery& recovery, const Casualty& one, const JobView& view) {
  if (recovery.wholeness == Wholeness::whole) return true;
  return one.loss->cause != Cause::pod_deleted && ran_whole_at(view, one.loss->at);
}

void begin(Review& result, const Casualty& first) {
  auto& recovery = result.recovery;
  // The deletion of a pod whose owner was deleted is the controller's answer to something unseen.
  const bool blameless = first.loss->cause == Cause::pod_deleted && first.pod->disowned;
  auto blame = blame_of(blameless ? Verdict() : Verdict{first.loss->cause, first});
  recovery.first_loss = blameless ? Blame() : blame;
  blame.at = first.loss->at;
  recovery.interruptions.push_back(blame.at);
  if (recovery.interruptions.size() > looping_count)
    recovery.interruptions.erase(recovery.interruptions.begin());
  recovery.last_cause = blame.cause;
  recovery.wholeness = Wholeness::recovering;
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

/// Takes the losses before `next` to be accounted for, or all if that is null.
void mark_reviewed(Recovery& recovery, const std::vector<Casualty>& casualties, const Loss* next = nullptr) {
  for (const auto& one : casualties) {
    if (next != nullptr && one.loss->at >= next->at) continue;
    recovery.reviewed_until = std::max(recovery.reviewed_until, one.loss->at);
    if (next == nullptr || one.loss->order < next->order)
      recovery.reviewed_version = std::max(recovery.reviewed_version, one.loss->order);
  }
  recovery.first_loss = {};
}

/// The job was whole at `time`, and so had got over the losses before it.
void note_whole(Review& result, const JobView& view, Time time, Time now) {
  auto& recovery = result.recovery;
  if (recovery.wholeness == Wholeness::recovering && !recovery.interruptions.empty())
    result.recovered_after = between(*recovery.interruptions.back(), whole_since(view, time, now));
  recovery.wholeness = Wholeness::whole;
}

void end_run(Recovery& recovery, const std::vector<Casualty>& casualties) {
  recovery.wholeness = Wholeness::starting;
  recovery.stopped = false;
  mark_reviewed(recovery, casualties);
}

/// The losses that are new, sorted into the first that is no consequence of the last interruption, and the
/// rest.
struct News {
  Casualty first{};
  bool consequences = false;
};

News sort_out(const Recovery& recovery, const std::vector<Casualty>& casualties, const Casualty& stored) {
  News news;
  for (const auto& one : casualties) {
    if (!is_unreviewed(recovery, one, stored)) continue;
    if (belongs_to_last(recovery, *one.loss) ||
        (one.loss == stored.loss && recovery.wholeness == Wholeness::recovering)) {
      news.consequences = true;
    } else if (!news.first || went_first(one, news.first)) {
      news.first = one;
    }
  }
  return news;
}

/// Brings the record up to the moment before `first`, at which the job was whole.
void catch_up(Review& result, const JobView& view, const std::vector<Casualty>& casualties,
              const Casualty& first, Time now) {
  if (result.recovery.wholeness == Wholeness::whole) return;
  note_whole(result, view, *first.loss->at, now);
  mark_reviewed(result.recovery, casualties, first.loss);
}

/// Whether a replica has been started since, which shows that the job went on after the loss.
bool was_outlived(const Casualty& one, const JobView& view) {
  return std::ranges::any_of(view.pods, [&](const Pod* pod) { return pod->started > one.loss->at; });
}

}  // namespace

Blame blame_of(const Verdict& verdict) {
  Blame blame;
  blame.cause = verdict.cause;
  if (const auto& [pod, loss] = verdict.culprit; pod != nullptr)
    blame = {pod->name,     pod->node,       verdict.cause,   loss->at,
             loss->started, loss->exit_code, loss->node_lost, {}};
  return blame;
}

Recovery note_status(Recovery recovery, const Job& job, JobState state, bool failed) {
  recovery.stopped |=
      recovery.wholeness != Wholeness::starting && (job.suspend_requested || state == JobState::suspended);
  if (failed) recovery.pending_cause = job.stated_cause;
  return recovery;
}

Review review(const Recovery& before, const JobView& view, const Headcount& heads, Time now) {
  Review result{before};
  auto& recovery = result.recovery;
  auto casualties = casualties_of(view);
  const Recalled stored(*before.first_loss, view, casualties);
  if (stored.casualty) casualties.push_back(stored.casualty);
  const bool stopping = before.stopped || !view.wanted();
  auto [first, consequences] =
      view.state == JobState::failed ? News() : sort_out(before, casualties, stored.casualty);
  // Replicas that are stopped once the job has succeeded are no loss.
  const bool succeeded = heads.success_rule_met || view.state == JobState::succeeded;
  if (first && succeeded && !was_outlived(first, view)) first = {};
  const auto cause = first ? first.loss->cause : Cause::unknown;
  if (cause == Cause::deadline || (cause == Cause::pod_deleted && (stopping || view.past_deadline)))
    first = {};

  if (first && struck_a_whole_job(before, first, view)) {
    catch_up(result, view, casualties, first, now);
    // The pods' cursor moves past the loss, so from here on the record must have it.
    recovery.first_loss = blame_of({cause, first});
    const auto known_since = first.loss->witnessed ? first.loss->seen : first.loss->at;
    result.undecided = !stopping && *known_since + wait_for_witnesses > now;
    if (!result.undecided) begin(result, first);
    return result;
  }
  if (first && cause != Cause::pod_deleted && before.first_loss.empty())
    recovery.first_loss = blame_of({cause, first});
  if (consequences && heads.is_short && before.wholeness == Wholeness::whole)
    recovery.wholeness = Wholeness::relapsed;

  // A job that is `ending` may be about to fail of a deletion, which the verdict will show.
  if (before.stopped || (stopping && !view.job.ending) || is_finished(view.state))
    end_run(recovery, casualties);
  if (view.wanted() && heads.whole() && heads.running > 0) {
    note_whole(result, view, now, now);
    mark_reviewed(recovery, casualties);
  }
  if (recovery.wholeness != Wholeness::recovering && !recovery.interruptions.empty() &&
      *recovery.interruptions.back() + looping_window < now) {
    recovery.interruptions.clear();
    recovery.last_cause = Cause::unknown;
  }
  return result;
}

Review review_failure(const Recovery& before, const JobView& view, Time now, bool final) {
  Review result{before};
  const auto& job = view.job;
  const bool still_failed = job.state == JobState::failed;
  const auto failed_at = still_failed ? job.state_since.or_else(job.completed).or_else(now) : Stamp(now);
  const auto guess = is_known(*before.pending_cause) ? *before.pending_cause : Cause::unknown;
  auto casualties = casualties_of(view);
  const Recalled stored(*before.first_loss, view, casualties_of(view, true));
  const bool of_replica = !stored.casualty || stored.casualty.pod->gone ||
                          std::ranges::count(casualties, stored.casualty.loss, &Casualty::loss) > 0;
  if (stored.casualty && of_replica) casualties.push_back(stored.casualty);
  // A replay may hold interruptions that the job got over before it failed.
  if (const auto first = sort_out(before, casualties, stored.casualty).first;
      first && !before.stopped && first.loss->at <= failed_at && struck_a_whole_job(before, first, view)) {
    catch_up(result, view, casualties, first, now);
    auto earlier = result;
    begin(earlier, first);
    const auto next = sort_out(earlier.recovery, casualties, stored.casualty).first;
    if (next && next.loss->at <= failed_at && struck_a_whole_job(earlier.recovery, next, view))
      return earlier;
  }
  const auto& recovery = result.recovery;
  const bool interrupted = recovery.wholeness == Wholeness::recovering && !recovery.stopped;
  auto verdict = judge_failure(view, still_failed ? job.stated_cause : guess, failed_at,
                               {stored.casualty, interrupted, recovery.reviewed_until});
  const auto& culprit = verdict.culprit;
  // An earlier process may have seen pods that are gone now.
  if (!culprit) verdict.cause = guess;

  if (!final && verdict.cause != Cause::deadline) {
    result.recovery.pending_cause = verdict.cause;
    if (!culprit) return result;
    auto blame = blame_of({culprit.loss->cause, culprit});
    // A loss that has been accounted for must not look new for being stored.
    if (recovery.reviewed_until && !is_unreviewed(recovery, culprit, stored.casualty))
      blame.at = std::min(blame.at, recovery.reviewed_until);
    result.recovery.first_loss = blame;
    return result;
  }
  if (!before.stopped && std::ranges::count(casualties, culprit.loss, &Casualty::loss) > 0 &&
      verdict.cause != Cause::deadline && verdict.cause != Cause::scale_down &&
      sort_out(recovery, {culprit}, stored.casualty).first && struck_a_whole_job(recovery, culprit, view)) {
    begin(result, culprit);
  }
  end_run(result.recovery, casualties);
  result.recovery.pending_cause.reset();
  result.failure = blame_of(verdict);
  result.failure->at = std::min<Stamp>(still_failed ? job.completed.or_else(failed_at) : failed_at, now);
  return result;
}

Activity activity_of(const Recovery& recovery, const JobView& view, const Headcount& heads) {
  if (!is_active(view.state) || view.gone) return Activity::lingering;
  if (heads.whole() && heads.running > 0) return Activity::running;
  // Only sidecars are left of a job that is whole and runs nothing.
  if (!view.wanted() || heads.whole()) return Activity::lingering;
  return recovery.wholeness == Wholeness::starting ? Activity::starting : Activity::stalled;
}

std::optional<Cause> looping_cause(const Recovery& recovery, Time now) {
  const auto& times = recovery.interruptions;
  if (times.size() < looping_count || *times[times.size() - looping_count] + looping_window < now)
    return std::nullopt;
  return recovery.last_cause;
}

}  // namespace metrics
