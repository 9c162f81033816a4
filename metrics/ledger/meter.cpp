#include "metrics/ledger/meter.hpp"

#include <algorithm>
#include <tuple>

namespace metrics {
namespace {

using namespace std::chrono_literals;

/// Whether a watch that proved `time` is still on time, with its next proof.
bool is_recent(Stamp time, Time now) { return now - *time <= Meter::proof_interval + 4s; }

/// An end can only be put at its event's arrival if the pod is known to have held a moment before.
bool is_fresh(const Holder& holder, Stamp proved, const Arrival& arrival) {
  return arrival.live && is_recent(std::max(proved, holder.scheduled), arrival.now);
}

void locate(Holder& holder, const Fleet& fleet) {
  if (const auto* machine = fleet.find(holder.node)) holder.hardware = machine->hardware;
}

bool are_alike(const Holder& a, const Holder& b) {
  const auto traits = [](const Holder& one) {
    return std::tie(one.job_namespace, one.job_kind, one.owner, one.labels, one.accelerators, one.hardware);
  };
  return traits(a) == traits(b);
}

void describe(Holder& holder, const Pod& pod) {
  holder.anchor = pod.anchored_by_name || pod.orphaned ? Uid() : pod.anchor;
  holder.job_namespace = pod.job_namespace;
  holder.node = pod.node;
  holder.job_kind = pod.job_kind;
  holder.owner = pod.owner;
  holder.labels = pod.labels;
  holder.accelerators = pod.accelerators;
}

}  // namespace

void Meter::add_to_list(const Object& object, std::string_view version, Time now) {
  if (const auto* claim = std::get_if<Claim>(&object)) {
    // A pod that has ended since the last proof may have paid for a claim that it shared.
    note_claim(*claim, claim->exclusive ? position_.until : std::max(position_.until, position_.last_end));
    return;
  }
  const auto* pod = std::get_if<Pod>(&object);
  auto found = holders_.find(uid_of(object));
  if (pod == nullptr || pod->node.empty()) {
    const auto* other = std::get_if<Unrelated>(&object);
    if (found != holders_.end() && other != nullptr && other->unreadable) found->second.list = list_;
    return;
  }
  const auto ended = pod->finished() ? end_of(*pod, false, now) : Stamp();
  // After a gap, only its version or its time can tell whether a pod had ended by the cursor.
  if (found == holders_.end() && pod->finished() &&
      (is_unchanged(version) || ended <= std::max(proved_, position_.last_end))) {
    return;
  }
  auto& holder = found != holders_.end() ? found->second : admit(*pod, position_.until, now);
  describe(holder, *pod);
  holder.list = list_;
  if (pod->finished()) end(pod->uid, holder, std::max(ended, proved_));
}

void Meter::end_pod_list(const Cursor& version, Time began) {
  for (auto& [uid, holder] : holders_) {
    if (holder.list != list_) end(uid, holder, proved_);
  }
  // A list of the past says nothing of the time since.
  if (std::exchange(cursor_, version) != version) prove(began);
}

void Meter::begin_claim_list() {
  for (auto& entry : claims_) entry.second.released = true;
}

void Meter::apply(const Object& object, Change change, const Arrival& arrival) {
  const bool deleted = change == Change::deleted;
  const auto* pod = std::get_if<Pod>(&object);
  if (pod == nullptr) {
    const auto* other = std::get_if<Unrelated>(&object);
    if (const auto* claim = std::get_if<Claim>(&object); claim != nullptr && !deleted)
      return await_leavers(note_claim(*claim, {}), claim->pods, arrival.now);
    if (other == nullptr || !other->unreadable) remove(uid_of(object), arrival);
    return;
  }
  const auto found = holders_.find(pod->uid);
  const bool known = found != holders_.end();
  const bool over = deleted || pod->finished();
  // Binding a pod is an event of its own, so one that is first seen to be over has been paid for.
  if (pod->node.empty() || (!known && over && change != Change::added)) return;
  // A pod that was bound before the meter's position and is not new may have been unreadable for a while.
  auto& holder =
      known ? found->second : admit(*pod, change == Change::added ? Stamp() : position_.until, arrival.now);
  describe(holder, *pod);
  if (!over) return;
  const auto ended = end_of(*pod, known && is_fresh(holder, proved_, arrival), arrival.now);
  end(pod->uid, holder, known ? std::max(ended, proved_) : ended);
}

Holder& Meter::admit(const Pod& pod, Stamp not_before, Time now) {
  auto& holder = holders_[pod.uid];
  // No pod has held anything before the API server created it, or begins later than it is seen to hold.
  holder.scheduled = std::min<Stamp>(std::max(pod.scheduled, pod.created).or_else(now), now);
  holder.paid_until = std::max(holder.scheduled, not_before);
  holder.list = list_;
  if (holder.paid_until < position_.until) debtors_.push_back(pod.uid);
  return holder;
}

/// A time from a node's clock is only believed if the API server's own bears it out.
Stamp Meter::end_of(const Pod& pod, bool on_arrival, Time now) const {
  if (pod.ended && pod.ended >= proved_ && *pod.ended <= now) return pod.ended;
  if (on_arrival) return now;
  const auto latest = pod.ended.or_else(pod.last_change);
  return *latest <= now ? latest : Stamp();
}

void Meter::end(Uid uid, Holder& holder, Stamp at) {
  if (holder.ended) return;
  holder.ended = std::max(at, holder.paid_until);
  debtors_.push_back(uid);
  awaited_.erase(uid);
}

Meter::Devices& Meter::note_claim(const Claim& claim, Stamp paid_until) {
  auto& devices = claims_.try_emplace(claim.uid, Devices{{}, {}, paid_until}).first->second;
  devices.accelerators = claim.accelerators;
  devices.released = false;
  std::erase_if(devices.pods, [&](Uid pod) { return std::ranges::count(claim.pods, pod) > 0; });
  devices.pods.insert(devices.pods.end(), claim.pods.begin(), claim.pods.end());
  claims_changed_ = true;
  return devices;
}

void Meter::await_leavers(const Devices& devices, std::span<const Uid> staying, Time now) {
  for (const auto pod : devices.pods) {
    const auto holder = holders_.find(pod);
    const bool may_hold = holder != holders_.end() ? !holder->second.ended : !devices.used;
    if (!may_hold || std::ranges::count(staying, pod) > 0) continue;
    awaited_.try_emplace(pod, now);
    awaiting_since_ = awaiting_since_.or_else(now);
  }
}

void Meter::prove(Time until) {
  proved_ = std::max<Stamp>(proved_, until);
  std::erase_if(awaited_, [&](const auto& entry) { return entry.second < until; });
}

void Meter::remove(Uid uid, const Arrival& arrival) {
  if (const auto pod = holders_.find(uid); pod != holders_.end()) {
    end(uid, pod->second, is_fresh(pod->second, proved_, arrival) ? Stamp(arrival.now) : proved_);
  } else if (const auto claim = claims_.find(uid); claim != claims_.end()) {
    auto& devices = claim->second;
    claims_changed_ = devices.released = true;
    await_leavers(devices, {}, arrival.now);
  }
}

std::optional<std::chrono::seconds> Meter::next_proof(Time now) const {
  if (holders_.empty() && !awaits_a_pod()) return std::nullopt;
  return is_recent(proved_, now) ? proof_interval : 3s;
}

void Meter::collect(const Fleet& fleet, const std::function<void(const Usage&)>& pay) {
  invariant(proved_ >= position_.until, "the meter has gone back");
  awaiting_since_ = {};
  const bool moved = std::exchange(position_.until, proved_) != proved_;
  if (std::exchange(claims_changed_, false) || moved || !debtors_.empty()) collect_claims(fleet, pay);
  for (const auto uid : std::exchange(debtors_, {})) {
    const auto found = holders_.find(uid);
    if (found == holders_.end()) continue;
    auto& holder = found->second;
    if (const auto until = due(holder); until > holder.paid_until) {
      const auto from = std::exchange(holder.paid_until, until);
      locate(holder, fleet);
      if (!holder.accelerators.empty()) pay({uid, holder, *holder.accelerators, *from, *until});
    }
    position_.last_end = std::max(position_.last_end, holder.ended);
    if (holder.ended) holders_.erase(found);
  }
  if (moved) collect_from_all(fleet, pay);
}

/// Finding out who pays costs more than all else, so it is done once for the pods of a job.
void Meter::collect_from_all(const Fleet& fleet, const std::function<void(const Usage&)>& pay) {
  const bool fleet_changed =
      std::exchange(located_at_, fleet.hardware_revision()) != fleet.hardware_revision();
  UidMap<Usage> by_anchor;
  for (auto& [uid, holder] : holders_) {
    if (position_.until <= holder.paid_until) continue;
    if (fleet_changed || holder.hardware.empty()) locate(holder, fleet);
    const Usage usage{uid, holder, *holder.accelerators, *std::exchange(holder.paid_until, position_.until),
                      *position_.until};
    if (holder.accelerators.empty()) continue;
    const auto [shared, fresh] = by_anchor.try_emplace(holder.anchor, usage);
    if (fresh) continue;
    if (holder.anchor != Uid() && shared->second.from == usage.from &&
        are_alike(shared->second.holder, holder)) {
      ++shared->second.pods;
    } else {
      pay(usage);
    }
  }
  for (const auto& entry : by_anchor) pay(entry.second);
}

/// Of the pods that share a claim, the one that was scheduled first pays for as long as it holds.
void Meter::collect_claims(const Fleet& fleet, const std::function<void(const Usage&)>& pay) {
  for (auto entry = claims_.begin(); entry != claims_.end();) {
    auto& devices = entry->second;
    std::vector<std::pair<Stamp, Uid>> users;
    for (const auto pod : devices.pods) {
      if (const auto found = holders_.find(pod); found != holders_.end())
        users.emplace_back(found->second.scheduled, pod);
    }
    std::ranges::sort(users);
    for (const auto& [scheduled, pod] : users) {
      auto& holder = holders_.at(pod);
      devices.used = true;
      locate(holder, fleet);
      const auto from = std::max(scheduled, devices.paid_until);
      if (due(holder) > from)
        pay({pod, holder, devices.accelerators, *from, *(devices.paid_until = due(holder))});
      if (holder.ended) std::erase(devices.pods, pod);
    }
    const bool needed = std::ranges::any_of(devices.pods, [&](Uid pod) { return holders_.contains(pod); });
    entry = devices.released && !needed ? claims_.erase(entry) : std::next(entry);
  }
}

}  // namespace metrics
