#include "metrics/meter/meter.hpp"

#include <algorithm>
#include <tuple>

namespace metrics {
namespace {

using namespace std::chrono_literals;

/// A pod's end may be dated by its event's arrival only if the pod is known to have been there a moment
/// before.
bool is_fresh(const MeteredPod& metered_pod, Stamp watermark, const Arrival& arrival) {
  return arrival.live && arrival.now - *std::max(watermark, metered_pod.scheduled) <= Meter::usual_lag;
}

/// The hardware of the pod's node, if that is known and the pod does not have it yet. Otherwise empty.
Interned<Hardware> new_hardware(const MeteredPod& metered_pod, const NodeIndex& node_index) {
  const auto hardware = node_index.hardware_of(metered_pod.node, metered_pod.scheduled);
  return hardware != metered_pod.hardware ? hardware : Interned<Hardware>();
}

void locate(MeteredPod& metered_pod, const NodeIndex& node_index) {
  const auto hardware = new_hardware(metered_pod, node_index);
  if (hardware.empty()) return;
  metered_pod.accelerators = metered_pod.held_on(*hardware);
  metered_pod.hardware = hardware;
}

/// All that a pod's rate depends on, apart from its job.
auto billed_traits(const MeteredPod& pod) {
  return std::tie(pod.owner_uid, pod.job_namespace, pod.job_kind, pod.owner, pod.labels, pod.workload,
                  pod.accelerators, pod.hardware);
}

void describe(MeteredPod& metered_pod, const Pod& pod) {
  metered_pod.owner_uid = pod.owned_by_name || pod.orphaned ? Uid() : pod.owner_uid;
  metered_pod.job_namespace = pod.job_namespace;
  metered_pod.node = pod.node;
  metered_pod.job_kind = pod.job_kind;
  metered_pod.owner = pod.owner;
  metered_pod.labels = pod.labels;
  metered_pod.workload = pod.workload;
  if (metered_pod.request->is_editable() || (!pod.request.empty() && pod.request == metered_pod.request))
    return;
  metered_pod.request = pod.request;
  metered_pod.accelerators =
      metered_pod.hardware.empty() ? pod.accelerators : metered_pod.held_on(*metered_pod.hardware);
}

}  // namespace

void Meter::add_to_list(const Object& object, std::string_view version, Time now) {
  if (const auto* claim = std::get_if<Claim>(&object)) {
    // A pod that has ended since the watermark may have paid for a claim that it shared.
    note_claim(*claim, claim->exclusive ? position_.until : std::max(position_.until, position_.last_end));
    return;
  }
  list_differs_ |= !is_unchanged(version);
  const auto* pod = std::get_if<Pod>(&object);
  auto found = pods_.find(uid_of(object));
  if (pod == nullptr || pod->node.empty() || (pod->awaits_kubelet && found == pods_.end())) {
    if (pod != nullptr && pod->awaits_kubelet && !pod->finished()) unadmitted_.insert(pod->uid);
    const auto* other = std::get_if<Unrelated>(&object);
    if (found != pods_.end() && other != nullptr && other->unreadable) found->second.list = list_;
    return;
  }
  const auto ended = pod->finished() ? end_of(*pod, false, now) : Stamp();
  // After a gap, only its version or its time can tell whether a pod had ended by the cursor.
  if (found == pods_.end() && pod->finished() &&
      (is_unchanged(version) || ended <= std::max(watermark_, position_.last_end))) {
    return;
  }
  auto& metered_pod = found != pods_.end() ? found->second : admit(*pod, position_.until, now);
  bill_singly(pod->uid, metered_pod);
  describe(metered_pod, *pod);
  metered_pod.list = list_;
  if (pod->finished()) end(pod->uid, metered_pod, std::max(ended, watermark_));
}

bool Meter::end_pod_list(const Cursor& version, Time began) {
  for (auto& [uid, metered_pod] : pods_) {
    if (metered_pod.list == list_ || metered_pod.ended) continue;
    end(uid, metered_pod, watermark_);
    list_differs_ = true;
  }
  has_listed_pods_ = true;
  // A list at the cursor shows the past, so only a list of a later version raises the watermark.
  if (std::exchange(cursor_, version) != version) {
    probes_.clear();
    raise_watermark(began);
  }
  return list_differs_;
}

void Meter::expect(Time asked, const Cursor& version) {
  // While the watch reaches no probe, the oldest probes date the stall, and the latest is the one to catch up
  // with.
  if (constexpr std::size_t most = 200; probes_.size() >= most) probes_.pop_back();
  probes_.push_back({asked, version});
  move_cursor(Cursor(cursor_));
}

void Meter::approach(std::string_view version) {
  for (; !probes_.empty() && is_older(probes_.front().version, version); probes_.pop_front())
    raise_watermark(probes_.front().asked);
}

void Meter::move_cursor(std::string_view version) {
  cursor_ = version;
  for (; !probes_.empty() && !is_older(cursor_, probes_.front().version); probes_.pop_front())
    raise_watermark(probes_.front().asked);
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
  const auto found = pods_.find(pod->uid);
  const bool known = found != pods_.end();
  const bool over = deleted || pod->finished();
  const bool was_unadmitted = unadmitted_.erase(pod->uid) > 0;
  if (!known && pod->awaits_kubelet && !over) unadmitted_.insert(pod->uid);
  // Binding a pod is an event of its own, so a pod that is first seen to be over has been paid for. Only a
  // kubelet can report an admission and an end in one status.
  const bool is_new = change == Change::added || (was_unadmitted && over);
  if (pod->node.empty() || (!known && (pod->awaits_kubelet || (over && !is_new)))) return;
  // A pod that was bound before the meter's position and is not new may have been unreadable for a while.
  auto& metered_pod = known ? found->second : admit(*pod, is_new ? Stamp() : position_.until, arrival.now);
  const auto before = metered_pod;
  describe(metered_pod, *pod);
  // Most events change only a pod's status, which leaves its rate. A pod that knows its owner by name alone
  // may have moved to another.
  if (!known || pod->owned_by_name || pod->orphaned || before.request != metered_pod.request ||
      billed_traits(before) != billed_traits(metered_pod))
    bill_singly(pod->uid, metered_pod);
  if (!over) return;
  const auto ended = end_of(*pod, known && is_fresh(metered_pod, watermark_, arrival), arrival.now);
  end(pod->uid, metered_pod, known ? std::max(ended, watermark_) : ended);
}

MeteredPod& Meter::admit(const Pod& pod, Stamp not_before, Time now) {
  auto& metered_pod = pods_[pod.uid];
  // No pod has held anything before the API server created it, or begins later than it is seen to hold.
  metered_pod.scheduled = std::min<Stamp>(std::max(pod.scheduled, pod.created).or_else(now), now);
  // After a clock that was ahead, nothing is billed until the time has caught up with the meter.
  if (*position_.until > now) metered_pod.scheduled = position_.until;
  metered_pod.paid_until = std::max(metered_pod.scheduled, not_before);
  metered_pod.list = list_;
  in_arrears_ |= metered_pod.paid_until < position_.until;
  return metered_pod;
}

/// `pod.ended` is by the node's clock, so it counts only if it lies between the watermark and `now`.
Stamp Meter::end_of(const Pod& pod, bool on_arrival, Time now) const {
  if (pod.ended && pod.ended >= watermark_ && *pod.ended <= now) return pod.ended;
  if (on_arrival) return now;
  const auto latest = pod.ended.or_else(pod.last_change);
  return *latest <= now ? latest : Stamp();
}

void Meter::end(Uid uid, MeteredPod& metered_pod, Stamp at) {
  if (metered_pod.ended) return;
  bill_singly(uid, metered_pod);
  metered_pod.ended = std::max(at, metered_pod.paid_until);
  in_arrears_ = true;
  awaited_.erase(uid);
}

Meter::MeteredClaim& Meter::note_claim(const Claim& claim, Stamp paid_until) {
  auto& metered_claim = claims_.try_emplace(claim.uid, MeteredClaim{{}, {}, paid_until}).first->second;
  stop(metered_claim.rate, metered_claim.paid_until);
  metered_claim.accelerators = claim.accelerators;
  metered_claim.job_namespace = claim.job_namespace;
  metered_claim.name = claim.name;
  metered_claim.released = false;
  std::erase_if(metered_claim.pods, [&](Uid pod) { return std::ranges::count(claim.pods, pod) > 0; });
  metered_claim.pods.insert(metered_claim.pods.end(), claim.pods.begin(), claim.pods.end());
  claims_changed_ = true;
  return metered_claim;
}

void Meter::await_leavers(const MeteredClaim& metered_claim, std::span<const Uid> staying, Time now) {
  for (const auto pod : metered_claim.pods) {
    const auto metered_pod = pods_.find(pod);
    const bool may_hold = metered_pod != pods_.end() ? !metered_pod->second.ended : !metered_claim.used;
    if (!may_hold || std::ranges::count(staying, pod) > 0) continue;
    awaited_.try_emplace(pod, now);
    awaiting_since_ = awaiting_since_.or_else(now);
  }
}

void Meter::raise_watermark(Time until) {
  watermark_ = std::max<Stamp>(watermark_, until);
  std::erase_if(awaited_, [&](const auto& entry) { return entry.second < until; });
}

void Meter::remove(Uid uid, const Arrival& arrival) {
  unadmitted_.erase(uid);
  if (const auto pod = pods_.find(uid); pod != pods_.end()) {
    end(uid, pod->second, is_fresh(pod->second, watermark_, arrival) ? Stamp(arrival.now) : watermark_);
  } else if (const auto claim = claims_.find(uid); claim != claims_.end()) {
    auto& metered_claim = claim->second;
    claims_changed_ = metered_claim.released = true;
    await_leavers(metered_claim, {}, arrival.now);
  }
}

void Meter::stop(Interned<Usage>& rate, Stamp& paid_until) {
  if (rate.empty()) return;
  paid_until = position_.until;
  auto& stopped = reading_.stopped;
  if (stopped.empty() || stopped.back().first != rate) stopped.emplace_back(rate, 0);
  ++stopped.back().second;
  rate = {};
}

void Meter::bill_singly(Uid uid, MeteredPod& metered_pod) {
  stop(metered_pod.rate, metered_pod.paid_until);
  if (!std::exchange(metered_pod.queued, true)) unbilled_pods_.push_back(uid);
}

void Meter::bill_by_rate(const PodUsage& usage, const Interned<Usage>& rate) {
  for (const auto source : usage.sources) {
    const auto pod = pods_.find(source);
    (pod != pods_.end() ? pod->second.rate : claims_.at(source).rate) = rate;
  }
}

MeterReading Meter::collect(const NodeIndex& node_index) {
  awaiting_since_ = {};
  const bool moves = watermark_ > position_.until;
  if (!moves && !in_arrears_ && !claims_changed_) return {};
  in_arrears_ = claims_changed_ = false;
  if (moves && std::exchange(located_at_, node_index.hardware_revision()) != node_index.hardware_revision()) {
    for (auto& [uid, metered_pod] : pods_) {
      if (!new_hardware(metered_pod, node_index).empty()) bill_singly(uid, metered_pod);
    }
  }
  for (auto& [uid, metered_claim] : claims_) {
    if (!metered_claim.rate.empty() && pods_.at(metered_claim.payer).rate.empty())
      stop(metered_claim.rate, metered_claim.paid_until);
  }
  position_.until = watermark_;
  collect_claims(node_index, moves);
  collect_pods(node_index, moves);
  return std::exchange(reading_, {});
}

/// Finding the payer is the costliest step of billing, so the pods of a job that are alike share one usage.
void Meter::collect_pods(const NodeIndex& node_index, bool moved) {
  UidMap<std::size_t> by_owner;
  std::erase_if(unbilled_pods_, [&](Uid uid) {
    auto& pod = pods_.at(uid);
    pod.queued = pod.rate.empty();
    if (!pod.queued) return true;
    const auto from = pod.paid_until;
    const auto until = pod.paid_until = std::max(from, due(pod));
    const bool goes_on = !pod.ended && until == position_.until;
    if (until > from || (goes_on && moved)) {
      locate(pod, node_index);
      auto& usage = reading_.usage;
      const auto [last, fresh] = by_owner.try_emplace(pod.owner_uid, usage.size());
      auto* shared = fresh || pod.owner_uid == Uid() ? nullptr : &usage[last->second];
      if (shared != nullptr && shared->from == *from && shared->until == *until &&
          shared->goes_on == goes_on && billed_traits(shared->metered_pod) == billed_traits(pod)) {
        shared->sources.push_back(uid);
      } else {
        last->second = usage.size();
        usage.push_back({uid, pod, pod.accelerators, *from, *until, goes_on});
      }
    }
    position_.last_end = std::max(position_.last_end, pod.ended);
    return pod.ended && pods_.erase(uid) > 0;
  });
}

std::vector<std::pair<Stamp, Uid>> Meter::users_of(const MeteredClaim& claim) const {
  std::vector<std::pair<Stamp, Uid>> users;
  for (const auto pod : claim.pods) {
    if (const auto found = pods_.find(pod);
        found != pods_.end() && found->second.job_namespace == claim.job_namespace)
      users.emplace_back(found->second.scheduled, pod);
  }
  std::ranges::sort(users);
  return users;
}

/// Of the pods that share a claim, the one that was scheduled first pays for as long as it holds.
void Meter::collect_claims(const NodeIndex& node_index, bool moved) {
  for (auto entry = claims_.begin(); entry != claims_.end();) {
    auto& [uid, metered_claim] = *entry;
    if (!metered_claim.rate.empty()) {
      ++entry;
      continue;
    }
    const auto users = users_of(metered_claim);
    for (const auto& [scheduled, pod] : users) {
      auto& user = pods_.at(pod);
      metered_claim.used = true;
      locate(user, node_index);
      const auto from = std::max(scheduled, metered_claim.paid_until);
      // A claim that pods share gets no rate, since the end of any of them may pay ahead.
      const bool goes_on = moved && metered_claim.pods.size() == 1 && users.size() == 1 && !user.ended &&
                           from <= position_.until;
      if (due(user) > from || goes_on) {
        metered_claim.paid_until = due(user);
        const auto held =
            user.request->counts_claim(metered_claim.name) ? Accelerators() : metered_claim.accelerators;
        reading_.usage.push_back({pod, user, held, *from, *due(user), goes_on, {uid}});
      }
      metered_claim.payer = pod;
      if (user.ended) std::erase(metered_claim.pods, pod);
    }
    const bool needed = std::ranges::any_of(metered_claim.pods, [&](Uid pod) { return pods_.contains(pod); });
    entry = metered_claim.released && !needed ? claims_.erase(entry) : std::next(entry);
  }
}

}  // namespace metrics
