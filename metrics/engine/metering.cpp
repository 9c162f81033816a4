#include "metrics/engine/metering.hpp"

#include <algorithm>

namespace metrics {

Metering::Metering(Ledger& ledger, Inventory& inventory, const WatchStates& states, const Billing& billing)
    : ledger_(ledger), inventory_(inventory), states_(states), billing_(billing) {
  for (WatchId id = 0; id < states.watches().size(); ++id) {
    const auto& watch = states.watches()[id];
    if (*watch.scope.kind == node_id) nodes_ = id;
    if (*watch.scope.kind == namespace_id) namespaces_ = id;
    if (*watch.scope.kind == resource_slice_id) slices_ = id;
    if (!watch.kind->metered) continue;
    auto& metered = meters_[watch.scope.only_namespace];
    watch.watches_pods() ? void(metered.pods = id) : void(metered.claims = id);
  }
}

void Metering::reset(Time now) {
  ledger_.post(RatesCleared{}, now);
  short_nodes_seen_at_.reset();
  const auto& state = ledger_.state();
  inventory_.remember_short_nodes(state.short_nodes);
  for (auto& [where, metered] : meters_) {
    const auto stored = state.meters.find(where);
    metered.first = stored == state.meters.end();
    const auto start = state.metered_until.or_else(now);
    metered.meter.emplace(metered.first ? MeterPosition{start, start} : stored->second,
                          first_version(metered.pods));
    metered.listing_claims = metered.stalled = false;
    metered.claim_cursor = metered.claims ? first_version(*metered.claims) : Cursor();
  }
}

Cursor Metering::first_version(WatchId watch) const {
  const auto& scope = states_.watches()[watch].scope;
  const auto* cursor = ledger_.cursor(scope);
  // Only the first list is at the stored cursor. A later list is of the present.
  return cursor != nullptr && !states_[watch].listed && ledger_.state().meters.contains(scope.only_namespace)
             ? *cursor
             : Cursor();
}

void Metering::begin_list(WatchId watch) {
  auto& metered = meter_of(watch);
  if (watch == metered.pods) return metered.meter->begin_pod_list();
  metered.meter->begin_claim_list();
  metered.listing_claims = true;
}

bool Metering::add_to_list(WatchId watch, const Object& object, std::string_view version, Time now) {
  auto& metered = meter_of(watch);
  metered.meter->add_to_list(object, version, now);
  return metered.first || metered.meter->is_unchanged(version);
}

bool Metering::end_list(WatchId watch, const Cursor& version, Time now) {
  const auto& scope = states_.watches()[watch].scope;
  const auto* stored = ledger_.cursor(scope);
  const bool had_cursor = stored != nullptr;
  // A list that is older than the stored cursor comes after a restore of etcd.
  if (had_cursor && is_older(version, *stored)) ledger_.post(CursorDropped{scope}, now);
  auto& metered = meter_of(watch);
  if (watch != metered.pods) {
    metered.listing_claims = false;
    if (metered.claim_cursor.empty() && !metered.first)
      ledger_.post(MeterMoved{scope.only_namespace, metered.meter->position(), {{scope, version}}}, now);
    return std::exchange(metered.claim_cursor, version) == version;
  }
  const bool replays = metered.meter->cursor() == version;
  const auto watermark = metered.meter->watermark();
  const bool differs = metered.meter->end_pod_list(version, states_[watch].list_began);
  const bool gap = !replays && !metered.first && (!std::exchange(metered.stalled, false) || differs);
  // A gap strikes the watches of all namespaces together.
  if (gap && metered.pods == meters_.begin()->second.pods)
    ledger_.post(MeterGapFound{watermark, states_[watch].list_began}, now);
  if (std::exchange(metered.first, false)) {
    MeterMoved start{scope.only_namespace, metered.meter->position()};
    // While pods that have ended are not paid for, a crash must have them listed anew.
    if (!metered.meter->has_unbilled_pods()) start.cursors[scope] = version;
    if (!metered.claim_cursor.empty())
      start.cursors[states_.watches()[*metered.claims].scope] = metered.claim_cursor;
    ledger_.post(start, now);
  } else if (gap && had_cursor) {
    ledger_.post(GapFound{scope.kind}, now);
  }
  return replays;
}

void Metering::apply(WatchId watch, const Object& object, Change change, std::string_view version,
                     const Arrival& arrival) {
  auto& metered = meter_of(watch);
  if (watch == metered.pods) metered.meter->approach(version);
  metered.meter->apply(object, change, arrival);
}

void Metering::move_cursor(WatchId watch, std::string_view version) {
  auto& metered = meter_of(watch);
  if (watch == metered.pods) {
    if (is_older(metered.meter->cursor(), version)) metered.meter->move_cursor(version);
  } else if (is_older(metered.claim_cursor, version)) {
    metered.claim_cursor = version;
  }
}

void Metering::note_probe(WatchId watch, Time asked, const Cursor& version) {
  // A watch that is not current may be waiting at a version from before a restore of etcd.
  for (auto& [where, metered] : meters_) {
    if (metered.pods == watch || states_[metered.pods].phase == WatchPhase::current)
      metered.meter->expect(asked, version);
  }
}

std::vector<WatchId> Metering::take_stalled(Time now) {
  std::vector<WatchId> stalled;
  for (auto& [where, metered] : meters_) {
    if (metered.meter->is_stalled(now) && states_[metered.pods].phase == WatchPhase::current &&
        !std::exchange(metered.stalled, true))
      stalled.push_back(metered.pods);
  }
  return stalled;
}

std::optional<MeterLag> Metering::lag(const Now& now) const {
  std::optional<MeterLag> worst;
  for (const auto& [where, metered] : meters_) {
    if (meter(where) == nullptr || states_[metered.pods].refused()) continue;
    const auto behind = now.wall - *metered.meter->position().until;
    if (!worst || abs(behind) > abs(worst->behind)) worst = {behind, wait_of(metered, now)};
  }
  return worst;
}

bool Metering::can_collect(const Now& now) const {
  return std::ranges::any_of(meters_, [&](const auto& entry) { return !wait_of(entry.second, now); });
}

/// `last_right` is the last pod whose rate was found right. The other pods of its job with that rate need no
/// check.
void Metering::review_rate(Meter& meter, Uid uid, const MeteredPod& pod,
                           const MeteredPod*& last_right) const {
  if (pod.rate.empty() || (last_right != nullptr && last_right->rate == pod.rate &&
                           last_right->owner_uid == pod.owner_uid && pod.owner_uid != Uid()))
    return;
  const auto rate = billing_.payer_of(uid, pod, pod.accelerators).rate_from(*meter.position().until);
  rate == pod.rate ? void(last_right = &pod) : meter.bill_singly(uid);
}

void Metering::review_rates(const Symbol& only_namespace, Pods pods) {
  if (meter(only_namespace) == nullptr) return;
  auto& own = *meters_.at(only_namespace).meter;
  const MeteredPod* last_right = nullptr;
  for (const auto* pod : pods) {
    if (const auto found = own.pods().find(pod->uid); found != own.pods().end())
      review_rate(own, pod->uid, found->second, last_right);
  }
}

/// Rates end at the old position and begin at the new one, and what lies between is billed singly.
void Metering::post_reading(const Symbol& where, PodMeter& metered, Time now) {
  auto& own = *metered.meter;
  if (own.watermark() > *own.position().until && std::exchange(metered.rates_in_doubt, false)) {
    const MeteredPod* last_right = nullptr;
    for (const auto& [uid, pod] : own.pods()) review_rate(own, uid, pod, last_right);
  }
  const auto reading = own.collect(inventory_.node_index());
  for (const auto& [rate, pods] : reading.stopped) {
    ledger_.post(RateChanged{where, *rate, -pods}, now);
    inventory_.mark_changed(rate->job.uid);
  }
  store_position(metered, now);
  for (const auto& usage : reading.usage) {
    const auto payer = billing_.payer_of(usage.pod, usage.metered_pod, usage.accelerators);
    Postings postings;
    payer.bill(postings, usage.from, usage.until, std::ssize(usage.sources));
    if (const auto rate = usage.goes_on ? payer.rate_from(usage.until) : Interned<Usage>(); !rate.empty()) {
      own.bill_by_rate(usage, rate);
      postings.emplace_back(RateChanged{where, *rate, std::ssize(usage.sources)});
    }
    ledger_.post(postings, now);
    if (!usage.accelerators.empty()) inventory_.mark_changed(payer.usage.job.uid);
  }
}

void Metering::collect(const Now& now) {
  const auto& node_index = inventory_.node_index();
  if (knows_devices() && states_[*nodes_].phase == WatchPhase::current &&
      std::exchange(short_nodes_seen_at_, node_index.short_revision()) != node_index.short_revision())
    ledger_.post(ShortNodesSeen{node_index.short_nodes()}, now.wall);
  for (auto& [where, metered] : meters_) {
    if (wait_of(metered, now)) continue;
    const auto from = *metered.meter->position().until;
    const auto until = metered.meter->watermark();
    // Held time is taken out of the capacity, which must therefore come first.
    if (until > from && meter_of_cluster() == &*metered.meter)
      ledger_.post(capacity_between(node_index, *metered.meter, billing_, from, until), now.wall);
    try {
      post_reading(where, metered, now.wall);
    } catch (const std::logic_error& error) {
      ledger_.post(MeterFailed{error.what()}, now.wall);
    }
    if (until > from) turn_pages(now.wall);
  }
}

/// A watch that is refused holds no page open. The time that it brings later goes to a later page.
void Metering::turn_pages(Time now) {
  std::optional<Stamp> reached;
  std::set<Symbol> unwatched;
  for (const auto& [where, metered] : meters_) {
    const auto until = metered.meter->position().until;
    if (states_[metered.pods].refused()) {
      unwatched.insert(where);
    } else {
      reached = std::min(reached.value_or(until), until);
    }
  }
  if (reached)
    ledger_.post(PagesTurned{**reached, std::move(unwatched), namespaces_ && states_[*namespaces_].refused()},
                 now);
}

/// The devices of ResourceSlices that can no longer be read would all seem to be down.
bool Metering::knows_devices() const {
  const bool lost_slices = slices_ && states_[*slices_].listed && states_[*slices_].refused();
  return nodes_ && states_[*nodes_].visible() && !lost_slices;
}

const Meter* Metering::meter_of_cluster() const {
  const auto* all = meter({});
  return all != nullptr && states_[meters_.at({}).pods].visible() && knows_devices() ? all : nullptr;
}

void Metering::store_position(const PodMeter& metered, Time now) {
  const auto& scope = states_.watches()[metered.pods].scope;
  MeterMoved moved{scope.only_namespace, metered.meter->position(), {{scope, metered.meter->cursor()}}};
  if (!metered.claim_cursor.empty()) {
    const auto& claims = states_.watches()[*metered.claims].scope;
    // During a list, some of the claims that are being billed are newer than the cursor, so it no longer
    // holds.
    metered.listing_claims ? ledger_.post(CursorDropped{claims}, now)
                           : void(moved.cursors[claims] = metered.claim_cursor);
  }
  ledger_.post(moved, now);
}

const Meter* Metering::meter(const Symbol& only_namespace) const {
  const auto found = meters_.find(only_namespace);
  return found == meters_.end() || found->second.first || !found->second.meter ? nullptr
                                                                               : &*found->second.meter;
}

}  // namespace metrics
