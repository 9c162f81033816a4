#include "metrics/cluster/pod_index.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// Whether two versions of a pod speak of the end of the same container.
bool is_same(const Loss& was, const Loss& is) {
  return was.started && is.started ? was.started == is.started : !is.at || !was.exit_code || was.at == is.at;
}

/// A loss keeps the time and cause that were first seen, since the kill that follows a deletion overwrites
/// a pod's status. Only an eviction that is announced after the fact changes the cause.
Loss merged(Loss was, const Loss& is, bool was_finished) {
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
  if (!was.exit_code) was.exit_code = is.exit_code;
  return was;
}

void date(Loss& loss, const Pod& before, const Arrival& arrival) {
  loss.seen = arrival.now;
  loss.witnessed = arrival.live;
  // In a pod that is seen for the first time, a loss without a believable time may be of any age.
  const bool undatable = !arrival.live && before.uid == Uid() && (!loss.at || *loss.at > arrival.now);
  loss.before_cursor = arrival.before_cursor || undatable;
  // A node's clock may be ahead.
  loss.at = std::min(loss.at.or_else(arrival.not_before), Stamp(arrival.now));
  if (!loss.started && before.started <= loss.at) loss.started = before.started;
}

void carry_losses(const Pod& before, Pod& after, const Arrival& arrival) {
  if (!before.trouble && !after.trouble) return;
  const auto old = before.trouble ? *before.trouble : Trouble();
  auto trouble = after.trouble ? *after.trouble : Trouble();
  if (!old.loss && !old.earlier && !trouble.loss && !trouble.earlier) return;

  // The kubelet may report the last crash only as the previous state of a container that runs again.
  const auto known = [&](const std::optional<Loss>& loss) {
    return loss &&
           (loss->at >= trouble.earlier->at || (loss->started && loss->started == trouble.earlier->started));
  };
  if (trouble.earlier && !known(old.earlier) && !known(old.loss)) {
    date(*trouble.earlier, before, arrival);
  } else {
    trouble.earlier = old.earlier;
  }
  // Once a pod is finished or terminating, it cannot have run again.
  if (trouble.loss && old.loss &&
      (before.finished() || before.terminating || is_same(*old.loss, *trouble.loss))) {
    trouble.loss = merged(*old.loss, *trouble.loss, before.finished());
  } else {
    if (trouble.loss) date(*trouble.loss, before, arrival);
    if (old.loss && (!trouble.earlier || trouble.earlier->at <= old.loss->at)) trouble.earlier = old.loss;
  }
  after.trouble = std::make_shared<Trouble>(std::move(trouble));
}

}  // namespace

const Pod& PodIndex::put(Pod pod, const Arrival& arrival) {
  const auto [found, fresh] = pods_.try_emplace(pod.uid);
  auto& kept = found->second.pod;
  found->second.origin = arrival.origin;
  carry_losses(kept, pod, arrival);
  pod.claimed = kept.claimed;
  pod.disowned = kept.disowned;
  pod.started = pod.started.or_else(kept.started);
  if (pod.finished())
    pod.ended = kept.ended.or_else(pod.ended).or_else(arrival.live ? arrival.now : pod.last_change);
  // An orphan stays with the job that it was last known to be of, until another adopts it.
  if (!fresh && (pod.orphaned || (pod.anchored_by_name && kept.anchored_by_name))) pod.anchor = kept.anchor;
  const bool moves = fresh || kept.anchor != pod.anchor;
  if (moves && !fresh) unlink(found->second);
  kept = std::move(pod);
  if (moves) link(found->second);
  return kept;
}

void PodIndex::remove(Uid uid, const Arrival& arrival) {
  auto* pod = find(uid);
  if (pod == nullptr || pod->gone) return;
  // A pod that is merely missing from a list may have ended in any way, success included.
  if (arrival.live && !pod->done && !(pod->trouble && pod->trouble->loss)) {
    auto trouble = pod->trouble ? *pod->trouble : Trouble();
    date(trouble.loss.emplace(Loss{Cause::pod_deleted}), *pod, arrival);
    pod->trouble = std::make_shared<Trouble>(std::move(trouble));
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
      unlink(found->second);
      pods_.erase(found);
    }
  }
}

void PodIndex::hand_over(Uid from, Uid to, const std::function<bool(const Pod&)>& moves) {
  const auto found = by_anchor_.find(from);
  if (found == by_anchor_.end()) return;
  for (auto* pod : std::vector(found->second)) {
    if (!moves(*pod)) continue;
    auto& entry = pods_.at(pod->uid);
    unlink(entry);
    pod->anchor = to;
    link(entry);
  }
}

void PodIndex::give_to_parent(Uid parent) {
  for (auto& [uid, entry] : pods_) {
    if (entry.pod.parent != parent) continue;
    unlink(entry);
    entry.pod.anchor = parent;
    entry.pod.anchored_by_name = false;
    link(entry);
  }
}

void PodIndex::disown(Uid anchor) {
  if (const auto found = by_anchor_.find(anchor); found != by_anchor_.end()) {
    for (auto* pod : found->second) pod->disowned = true;
  }
}

Pod* PodIndex::find(Uid uid) {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second.pod;
}

const Pod* PodIndex::find(Uid uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second.pod;
}

Pods PodIndex::anchored_to(Uid anchor) const {
  const auto found = by_anchor_.find(anchor);
  return found == by_anchor_.end() ? Pods() : Pods(found->second);
}

void PodIndex::link(Entry& entry) {
  auto& siblings = by_anchor_[entry.pod.anchor];
  entry.place = siblings.size();
  siblings.push_back(&entry.pod);
}

void PodIndex::unlink(const Entry& entry) {
  const auto found = by_anchor_.find(entry.pod.anchor);
  auto& siblings = found->second;
  siblings[entry.place] = siblings.back();
  pods_.at(siblings.back()->uid).place = entry.place;
  siblings.pop_back();
  if (siblings.empty()) by_anchor_.erase(found);
}

}  // namespace metrics
