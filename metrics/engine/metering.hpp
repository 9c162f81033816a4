#pragma once

#include <map>
#include <optional>
#include <set>

#include "metrics/engine/meter_gate.hpp"
#include "metrics/engine/utilisation.hpp"

namespace metrics {

struct MeterLag {
  /// Negative after a clock that was ahead.
  std::chrono::seconds behind{};
  std::optional<MeterWait> reason{};
};

/// Keeps a `Meter` for each pod watch, passes it the lists and events, and posts its readings to the ledger
/// together with its cursors. Between two calls of `collect` the ledger's held time and those cursors stand
/// still.
class Metering {
 public:
  Metering(Ledger& ledger, Inventory& inventory, const WatchStates& states, const Billing& billing);

  /// Starts every meter again at the position that the ledger holds.
  void reset(Time now);

  // `watch` must be metered.
  /// The version as of which the watch is to be listed. Empty for the present.
  [[nodiscard]] Cursor first_version(WatchId watch) const;
  void begin_list(WatchId watch);
  /// Returns whether the object is as it was at the stored cursor.
  bool add_to_list(WatchId watch, const Object& object, std::string_view version, Time now);
  /// Returns whether the list is of the cursor, so that a replay follows.
  bool end_list(WatchId watch, const Cursor& version, Time now);
  void apply(WatchId watch, const Object& object, Change change, std::string_view version,
             const Arrival& arrival);
  void move_cursor(WatchId watch, std::string_view version);
  /// The pods were at `version` at some time after `asked`.
  void note_probe(WatchId watch, Time asked, const Cursor& version);
  /// The pod watches that have not reached a probe's version for five minutes, and must list again.
  [[nodiscard]] std::vector<WatchId> take_stalled(Time now);

  /// Ends the rates of those of `pods` whose job, account or activity has changed.
  void review_rates(const Symbol& only_namespace, Pods pods);
  /// Has the rates of all pods reviewed before the meters next move.
  void review_all_rates() {
    for (auto& entry : meters_) entry.second.rates_in_doubt = true;
  }
  /// Since when the stored book has been asked which time it has already. Nothing once it has answered or
  /// failed.
  void await_book(std::optional<Instant> since) { book_awaited_since_ = since; }
  /// Every job that has changed must have been reconciled, unless its watches are behind.
  void collect(const Now& now);
  /// Whether `collect` would reach any meter.
  [[nodiscard]] bool can_collect(const Now& now) const;

  /// The lag of the meter that is furthest off, among those whose pods may be watched.
  [[nodiscard]] std::optional<MeterLag> lag(const Now& now) const;
  /// The meter of all pods, if there is one and the nodes are known too. Otherwise null.
  [[nodiscard]] const Meter* meter_of_cluster() const;
  /// The meter of the watches of that namespace, or of all. Null until its pods have been listed.
  [[nodiscard]] const Meter* meter(const Symbol& only_namespace) const;

 private:
  struct PodMeter {
    WatchId pods = 0;
    std::optional<WatchId> claims{};
    std::optional<Meter> meter{};
    Cursor claim_cursor{};
    bool listing_claims = false;
    /// The ledger has no meter for these pods, and no list of them has ended.
    bool first = false;
    /// The next list stands in for a bookmark that did not come, and not for events that were lost.
    bool stalled = false;
    bool rates_in_doubt = false;
  };

  [[nodiscard]] PodMeter& meter_of(WatchId watch) {
    return meters_.at(states_.watches()[watch].scope.only_namespace);
  }
  [[nodiscard]] std::optional<MeterWait> wait_of(const PodMeter& metered, const Now& now) const {
    return why_the_meter_waits(states_, metered.pods, *metered.meter, book_awaited_since_, now);
  }
  [[nodiscard]] bool knows_devices() const;
  void review_rate(Meter& meter, Uid uid, const MeteredPod& pod, const MeteredPod*& last_right) const;
  void post_reading(const Symbol& where, PodMeter& metered, Time now);
  void store_position(const PodMeter& metered, Time now);
  void turn_pages(Time now);

  Ledger& ledger_;
  Inventory& inventory_;
  const WatchStates& states_;
  const Billing& billing_;
  std::map<Symbol, PodMeter> meters_;
  std::optional<WatchId> nodes_;
  std::optional<WatchId> slices_;
  std::optional<WatchId> namespaces_;
  std::optional<Instant> book_awaited_since_;
  /// The `short_revision` of the nodes that the ledger has.
  std::optional<std::uint64_t> short_nodes_seen_at_;
};

}  // namespace metrics
