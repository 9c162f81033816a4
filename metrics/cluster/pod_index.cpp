#include "metrics/cluster/pod_index.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// Whether two versions of a pod speak of the end of the same container.
bool is_same(const PodFailure& was, const PodFailure& is) {
  return was.started && is.started ? was.started == is.started : !is.at || !was.exit_code || was.at == is.at;
}

/// A failure keeps the time and cause that were first seen, since the kill that follows a deletion overwrites
/// a pod's status. Only an eviction that is announced after the fact changes the cause.
PodFailure merged(PodFailure was, const PodFailure& is, bool was_finished) {
  // A node that answers again says what really became of the container.
  if (was.node_lost && is.exit_code && !is.node_lost && is.at && is.at <= was.at) {
    auto told = is;
    told.seen = was.seen;
    told.witnessed = was.witnessed;
    told.before_cursor = was.before_cursor;
    told.order = was.order;
    return told;
  }
  if (!was_finished &&
      (is.cause == Cause::evicted || (is.cause == Cause::node && was.cause != Cause::evicted))) {
    was.cause = is.cause;
    was.preempted = is.preempted;
    if (!is.message.empty()) was.message = is.message;
  }
  // A pod that is deleted on a dead node stays, and only then shows what became of it.
  was.node_lost |= was.cause == Cause::node && is.node_lost;
  if (!was.exit_code) was.exit_code = is.exit_code;
  return was;
}

void date(PodFailure& failure, const Pod& before, const Arrival& arrival) {
  failure.seen = arrival.now;
  failure.witnessed = arrival.by_event;
  failure.was_running = before.runs;
  // In a pod that is seen for the first time, a failure without a believable time may be of any age.
  const bool undatable =
      !arrival.by_event && before.uid == Uid() && (!failure.at || *failure.at > arrival.now);
  failure.before_cursor = arrival.before_cursor || undatable;
  // A node's clock may be ahead.
  failure.at = std::min(
      failure.at.or_else(arrival.by_event
                             ? std::max(arrival.not_before, *before.started + std::chrono::seconds(1))
                             : arrival.not_before),
      Stamp(arrival.now));
  if (!failure.started && before.started <= failure.at) failure.started = before.started;
}

void carry_failures(const Pod& before, Pod& after, const Arrival& arrival) {
  if (!before.problem && !after.problem) return;
  const auto old = before.problem ? *before.problem : PodProblem();
  auto problem = after.problem ? *after.problem : PodProblem();
  if (!old.failure && !old.earlier && !problem.failure && !problem.earlier) return;

  // The kubelet may report the last crash only as the previous state of a container that runs again.
  const auto known = [&](const std::optional<PodFailure>& failure) {
    return failure && (failure->at >= problem.earlier->at ||
                       (failure->started && failure->started == problem.earlier->started));
  };
  if (problem.earlier && !known(old.earlier) && !known(old.failure)) {
    date(*problem.earlier, before, arrival);
  } else {
    problem.earlier = old.earlier;
  }
  // Once a pod is finished or terminating, it cannot have run again.
  if (problem.failure && old.failure &&
      (before.finished() || before.terminating || is_same(*old.failure, *problem.failure))) {
    problem.failure = merged(*old.failure, *problem.failure, before.finished());
  } else {
    // A pod that its kubelet refused says nothing of when, and that follows its binding at once.
    if (problem.failure && !arrival.live && !after.started)
      problem.failure->at = problem.failure->at.or_else(after.scheduled);
    if (problem.failure) date(*problem.failure, before, arrival);
    if (old.failure && (!problem.earlier || problem.earlier->at <= old.failure->at))
      problem.earlier = old.failure;
    if (old.failure && old.failure->node_lost && problem.earlier == old.failure && !problem.failure &&
        after.started == old.failure->started)
      problem.earlier->answered_again = std::min<Stamp>(after.last_change.or_else(arrival.now), arrival.now);
  }
  // A replay brings many failures of one pod before its job is looked at.
  problem.replayed = old.replayed;
  std::erase_if(problem.replayed,
                [&](const auto& one) { return *one.seen + tombstone_lifetime < arrival.now; });
  if (constexpr std::size_t most = 16; !arrival.live && old.earlier &&
                                       old.earlier->at != problem.earlier->at &&
                                       problem.replayed.size() < most)
    problem.replayed.push_back(*old.earlier);
  after.problem = std::make_shared<PodProblem>(std::move(problem));
}

}  // namespace

const Pod& PodIndex::put(Pod pod, const Arrival& arrival) {
  const auto [found, fresh] = pods_.try_emplace(pod.uid);
  auto& kept = found->second.pod;
  found->second.origin = arrival.origin;
  carry_failures(kept, pod, arrival);
  pod.claimed = kept.claimed;
  if (!kept.node.empty() && kept.request->is_editable()) pod.request = kept.request;
  // A kubelet that rejects a pod removes the PodScheduled that the scheduler set.
  if (!fresh && !kept.awaits_kubelet) pod.awaits_kubelet = false;
  pod.node_devices = kept.node_devices;
  pod.resolve_request();
  pod.disowned = kept.disowned;
  pod.started = pod.started.or_else(kept.started);
  if (pod.finished())
    pod.ended = kept.ended.or_else(pod.ended).or_else(arrival.live ? arrival.now : pod.last_change);
  // An orphan stays with the job that it was last known to be of, until another adopts it.
  if (!fresh && (pod.orphaned || (pod.owned_by_name && kept.owned_by_name))) pod.owner_uid = kept.owner_uid;
  const bool moves = fresh || kept.owner_uid != pod.owner_uid;
  if (moves && !fresh) unlink(found->second);
  if (!fresh && kept.workload != pod.workload) set_jobless(kept, false);
  kept = std::move(pod);
  if (moves) link(found->second);
  return kept;
}

void PodIndex::remove(Uid uid, const Arrival& arrival) {
  auto* pod = find(uid);
  if (pod == nullptr || pod->gone) return;
  // A pod that is merely missing from a list may have ended in any way, success included.
  if (arrival.by_event && !pod->done && !(pod->problem && pod->problem->failure)) {
    auto problem = pod->problem ? *pod->problem : PodProblem();
    date(problem.failure.emplace(PodFailure{Cause::pod_deleted}), *pod, arrival);
    pod->problem = std::make_shared<PodProblem>(std::move(problem));
  }
  pod->ended = pod->ended.or_else(arrival.not_before);
  pod->gone = true;
  pod->runs = false;
  expiries_.emplace_back(arrival.now + tombstone_lifetime, uid);
}

void PodIndex::keep(Uid uid, Origin origin) {
  if (const auto found = pods_.find(uid); found != pods_.end()) found->second.origin = origin;
}

std::vector<Uid> PodIndex::unlisted(Origin origin) const {
  std::vector<Uid> uids;
  for (const auto& [uid, entry] : pods_) {
    if (entry.origin.is_outdated_by(origin) && !entry.pod.gone) uids.push_back(uid);
  }
  return uids;
}

void PodIndex::forget_expired(Time now, const std::function<bool(Origin)>& is_behind) {
  for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop_front()) {
    // A pod whose label was removed and restored comes back under the same UID.
    const auto found = pods_.find(expiries_.front().second);
    if (found == pods_.end() || !found->second.pod.gone) continue;
    if (is_behind(found->second.origin)) {
      expiries_.emplace_back(now + tombstone_lifetime, found->first);
    } else {
      set_jobless(found->second.pod, false);
      unlink(found->second);
      pods_.erase(found);
    }
  }
}

void PodIndex::hand_over(Uid from, Uid to, const std::function<bool(const Pod&)>& moves) {
  const auto found = by_owner_.find(from);
  if (found == by_owner_.end()) return;
  for (auto* pod : std::vector(found->second)) {
    if (!moves(*pod)) continue;
    auto& entry = pods_.at(pod->uid);
    unlink(entry);
    pod->owner_uid = to;
    link(entry);
  }
}

void PodIndex::give_to_parent(Uid parent) {
  for (auto& [uid, entry] : pods_) {
    if (entry.pod.parent != parent) continue;
    unlink(entry);
    entry.pod.owner_uid = parent;
    entry.pod.owned_by_name = false;
    link(entry);
  }
}

void PodIndex::disown(Uid owner_uid) {
  if (const auto found = by_owner_.find(owner_uid); found != by_owner_.end()) {
    for (auto* pod : found->second) pod->disowned = true;
  }
}

void PodIndex::set_jobless(const Pod& pod, bool jobless) {
  const std::pair member{pod.workload_key(), pod.uid};
  jobless ? void(jobless_.insert(member)) : void(jobless_.erase(member));
}

std::vector<const Pod*> PodIndex::jobless_of(const WorkloadKey& workload) const {
  std::vector<const Pod*> found;
  for (auto one = jobless_.lower_bound({workload, {}}); one != jobless_.end() && one->first == workload;
       ++one)
    found.push_back(find(one->second));
  return found;
}

std::vector<WorkloadKey> PodIndex::workloads() const {
  std::vector<WorkloadKey> found;
  for (const auto& [workload, pod] : jobless_) {
    if (found.empty() || found.back() != workload) found.push_back(workload);
  }
  return found;
}

Pod* PodIndex::find(Uid uid) {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second.pod;
}

const Pod* PodIndex::find(Uid uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second.pod;
}

Pods PodIndex::owned_by(Uid owner_uid) const {
  const auto found = by_owner_.find(owner_uid);
  return found == by_owner_.end() ? Pods() : Pods(found->second);
}

void PodIndex::link(Entry& entry) {
  auto& siblings = by_owner_[entry.pod.owner_uid];
  entry.place = siblings.size();
  siblings.push_back(&entry.pod);
}

void PodIndex::unlink(const Entry& entry) {
  const auto found = by_owner_.find(entry.pod.owner_uid);
  auto& siblings = found->second;
  siblings[entry.place] = siblings.back();
  pods_.at(siblings.back()->uid).place = entry.place;
  siblings.pop_back();
  if (siblings.empty()) by_owner_.erase(found);
}

}  // namespace metrics
