#include "metrics/engine/metering.hpp"

#include <algorithm>

namespace metrics {

Metering::Metering(Ledger& ledger, const Inventory& inventory, const FeedBoard& board, Billing& billing)
    : ledger_(ledger), inventory_(inventory), board_(board), billing_(billing) {
  for (FeedId id = 0; id < board.feeds().size(); ++id) {
    const auto& feed = board.feeds()[id];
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
  watch.meter->end_pod_list(version, board_.list_began(feed));
  if (std::exchange(watch.first, false)) {
    // While pods that have ended are not paid for, a crash must have them listed anew.
    ledger_.set_position(board_.feeds()[feed].scope.only_namespace, watch.meter->position());
    if (!watch.meter->has_debtors()) ledger_.trail_cursor(board_.feeds()[feed].scope, version);
    ledger_.drift();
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

void Metering::collect(const std::set<Symbol>& waiting, const Now& now) {
  for (auto& [where, watch] : watches_) {
    if (waiting.contains(where) || !board_.can_bill(watch.pods, now) || waits_for_a_job(watch, now) ||
        watch.meter->awaits_a_pod())
      continue;
    watch.meter->collect([&](const Usage& usage) { billing_.pay(usage, now.wall); });
    store_position(watch);
  }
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
