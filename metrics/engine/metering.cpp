#include "metrics/engine/metering.hpp"

#include <algorithm>

namespace metrics {

Metering::Metering(Ledger& ledger, const Inventory& inventory, const FeedBoard& board, Billing& billing)
    : ledger_(ledger), inventory_(inventory), board_(board), billing_(billing) {
  for (FeedId id = 0; id < board.feeds().size(); ++id) {
    const auto& feed = board.feeds()[id];
    if (*feed.scope.kind == node_id) nodes_ = id;
    if (!feed.kind->metered) continue;
    auto& watch = watches_[feed.scope.only_namespace];
    feed.watches_pods() ? void(watch.pods = id) : void(watch.claims = id);
  }
}

void Metering::reset(Time now) {
  const auto& state = ledger_.state();
  for (auto& [where, watch] : watches_) {
    const auto stored = state.meters.find(where);
    watch.first = stored == state.meters.end();
    const auto start = state.metered_until.or_else(now);
    watch.meter.emplace(watch.first ? MeterPosition{start, start} : stored->second,
                        first_version(watch.pods));
    watch.listing_claims = false;
    watch.claim_cursor = watch.claims ? first_version(*watch.claims) : Cursor();
  }
}

Cursor Metering::first_version(FeedId feed) const {
  const auto& scope = board_.feeds()[feed].scope;
  const auto* cursor = ledger_.cursor(scope);
  // What has been listed once is past the stored cursor.
  return cursor != nullptr && !board_.feeds()[feed].listed &&
                 ledger_.state().meters.contains(scope.only_namespace)
             ? *cursor
             : Cursor();
}

void Metering::begin_list(FeedId feed) {
  auto& watch = watch_of(feed);
  if (feed == watch.pods) return watch.meter->begin_pod_list();
  watch.meter->begin_claim_list();
  watch.listing_claims = true;
}

bool Metering::add_to_list(FeedId feed, const Object& object, std::string_view version, Time now) {
  auto& watch = watch_of(feed);
  watch.meter->add_to_list(object, version, now);
  return watch.first || watch.meter->is_unchanged(version);
}

bool Metering::end_list(FeedId feed, const Cursor& version, Time now) {
  auto& watch = watch_of(feed);
  if (feed != watch.pods) {
    watch.listing_claims = false;
    if (watch.claim_cursor.empty()) ledger_.trail_cursor(board_.feeds()[feed].scope, version);
    return std::exchange(watch.claim_cursor, version) == version;
  }
  const bool replays = watch.meter->cursor() == version;
  if (!replays && !watch.first) {
    const auto began = board_.list_began(feed);
    ledger_.months().each(watch.meter->proved(), began, [&](Statement& statement, Time from, Time until) {
      // A gap strikes the watches of all namespaces together.
      if (watch.pods == watches_.begin()->second.pods)
        statement.gap_seconds += static_cast<std::uint64_t>((until - from).count());
    });
  }
  watch.meter->end_pod_list(version, board_.list_began(feed));
  if (std::exchange(watch.first, false)) {
    // While pods that have ended are not paid for, a crash must have them listed anew.
    ledger_.set_position(board_.feeds()[feed].scope.only_namespace, watch.meter->position());
    if (!watch.meter->has_debtors()) ledger_.trail_cursor(board_.feeds()[feed].scope, version);
    const auto since = *watch.meter->position().since;
    if (month_of(since) >= *ledger_.months().closed_until)
      ledger_.months().statements[month_of(since)].cover(since, since);
    ledger_.touch_lazily();
  } else if (!replays && ledger_.cursor(board_.feeds()[feed].scope) != nullptr) {
    ledger_.add_gap(board_.feeds()[feed].scope.kind, now);
  }
  return replays;
}

void Metering::apply(FeedId feed, const Object& object, Change change, const Arrival& arrival) {
  watch_of(feed).meter->apply(object, change, arrival);
}

void Metering::move_cursor(FeedId feed, std::string_view version) {
  auto& watch = watch_of(feed);
  if (feed == watch.pods) {
    if (is_older(watch.meter->cursor(), version)) watch.meter->move_cursor(version);
  } else if (is_older(watch.claim_cursor, version)) {
    watch.claim_cursor = version;
  }
}

void Metering::prove(FeedId feed, Time until) {
  if (auto& watch = watch_of(feed); feed == watch.pods) watch.meter->prove(until);
}

bool Metering::can_collect(const Watch& watch, const std::set<Symbol>& waiting, const Now& now) const {
  return !waiting.contains(board_.feeds()[watch.pods].scope.only_namespace) &&
         board_.can_bill(watch.pods, now) && !waits_for_a_job(watch, now) && !watch.meter->awaits_a_pod();
}

bool Metering::can_collect(const std::set<Symbol>& waiting, const Now& now) const {
  return std::ranges::any_of(watches_,
                             [&](const auto& entry) { return can_collect(entry.second, waiting, now); });
}

void Metering::collect(const std::set<Symbol>& waiting, const Now& now) {
  for (auto& [where, watch] : watches_) {
    if (!can_collect(watch, waiting, now)) continue;
    const auto from = *watch.meter->position().until;
    watch.meter->collect(inventory_.fleet(), [&](const Usage& usage) { billing_.pay(usage, now.wall); });
    store_position(watch);
    if (const auto until = *watch.meter->position().until; until > from) {
      cover(watch, from, until);
      close_months();
    }
  }
}

void Metering::cover(const Watch& watch, Time from, Time until) {
  auto& months = ledger_.months();
  months.each(from, until, [](Statement& statement, Time start, Time end) { statement.cover(start, end); });
  if (meter_of_fleet() != &*watch.meter) return;
  const auto is_impaired = [](const Machine& one) {
    return one.cordoned || !one.fault.empty() || one.allocatable != one.accelerators;
  };
  for (const auto& [device, uses] : utilisation(inventory_.fleet(), *watch.meter, billing_, is_impaired)) {
    // After an outage, a node is only known to be down now.
    const Accelerator down{{}, uses[Use::down]};
    const auto offered = device;
    months.each(std::max(from, until - std::chrono::minutes(2)), until,
                [&](Statement& statement, Time start, Time end) {
                  statement.offer(offered, {0, Charge{down, start, end}.amount()});
                });
  }
  std::map<std::pair<Time, std::uintptr_t>, std::pair<Interned<Hardware>, Accelerators>> offered;
  for (const auto& entry : inventory_.fleet().entries()) {
    const auto& machine = entry.second.machine;
    if (machine.gone || machine.accelerators.empty()) continue;
    auto& [hardware, sum] = offered[{std::max(from, *machine.created), machine.hardware.id()}];
    hardware = machine.hardware;
    add(sum, *machine.accelerators);
  }
  for (const auto& group : offered) {
    months.each(group.first.first, until, [&](Statement& statement, Time start, Time end) {
      for (const auto& had : group.second.second)
        statement.offer({had.resource, *group.second.first}, {Charge{had, start, end}.amount(), 0});
    });
  }
}

/// A watch that is refused holds no month open. What it brings later goes to a later one.
void Metering::close_months() {
  std::optional<Stamp> metered;
  for (const auto& [where, watch] : watches_) {
    const auto until = watch.meter->position().until;
    if (!board_.feeds()[watch.pods].refused()) metered = std::min(metered.value_or(until), until);
  }
  if (metered && ledger_.months().close(**metered)) ledger_.touch();
}

const Meter* Metering::meter_of_fleet() const {
  const auto* all = meter({});
  return all != nullptr && board_.feeds()[watches_.at({}).pods].visible() && nodes_ &&
                 board_.feeds()[*nodes_].visible()
             ? all
             : nullptr;
}

bool Metering::waits_for_a_job(const Watch& watch, const Now& now) const {
  return board_.is_behind(watch.pods, now) &&
         std::ranges::any_of(watch.meter->holders(), [&](const auto& entry) {
           return !entry.second.job_kind.empty() && inventory_.job_of(entry.first) == nullptr;
         });
}

void Metering::store_position(const Watch& watch) {
  const auto& scope = board_.feeds()[watch.pods].scope;
  ledger_.set_position(scope.only_namespace, watch.meter->position());
  ledger_.trail_cursor(scope, watch.meter->cursor());
  if (watch.claim_cursor.empty()) return;
  // The claims of half a list are being paid for, and no cursor says which they are.
  const auto& claims = board_.feeds()[*watch.claims].scope;
  watch.listing_claims ? ledger_.drop_cursor(claims) : ledger_.trail_cursor(claims, watch.claim_cursor);
}

const Meter* Metering::meter(const Symbol& only_namespace) const {
  const auto found = watches_.find(only_namespace);
  return found == watches_.end() || found->second.first || !found->second.meter ? nullptr
                                                                                : &*found->second.meter;
}

}  // namespace metrics
