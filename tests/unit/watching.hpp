#pragma once

#include <algorithm>

#include "metrics/engine/tracker.hpp"
#include "tests/unit/examples.hpp"

namespace examples {

/// A tracker with a clock, all of whose feeds have been listed, empty, at version 10.
struct Watching {
  metrics::Tracker tracker;
  int version = 10;
  std::chrono::milliseconds elapsed;
  std::chrono::milliseconds proved_at = elapsed + 2s;
  /// The pod watch proves nothing.
  bool silent = false;
  metrics::FeedId pytorch = feed("PyTorchJob");
  metrics::FeedId trainjobs = feed("TrainJob");
  metrics::FeedId jobsets = feed("JobSet");
  metrics::FeedId pods = feed("Pod");

  explicit Watching(const metrics::TrackerOptions& options = {},
                    const metrics::Selection& selection = {{"team"}}, std::chrono::milliseconds start = 0s)
      : tracker(plan_feeds(selection), options), elapsed(start - 2s) {
    tracker.reset(now());
    for (metrics::FeedId id = 0; id < tracker.feeds().size(); ++id) list(id, {});
    wait(2s);
  }

  [[nodiscard]] metrics::Now now() const { return at(elapsed); }
  [[nodiscard]] metrics::FeedId feed(const metrics::Kind& kind) const {
    const auto& feeds = tracker.feeds();
    const auto found = std::ranges::find(feeds, kind, [](const auto& one) { return one.scope.kind; });
    return static_cast<metrics::FeedId>(found - feeds.begin());
  }

  /// Lists, and opens the watch.
  metrics::Cursor list(metrics::FeedId id, const std::vector<metrics::Object>& objects, bool complete = true,
                       const metrics::Cursor& as_of = {}) {
    const auto listed_at = as_of.empty() ? std::to_string(version) : as_of;
    tracker.begin_list(id, now());
    for (const auto& one : objects) tracker.add_to_list(id, one, id == pods ? listed_at : "1", now());
    auto cursor = tracker.end_list(id, listed_at, complete, now());
    tracker.set_status(id, metrics::WatchStatus::ok, {}, now());
    tracker.board().note_opened(id, now());
    return cursor;
  }
  void event(metrics::FeedId id, const metrics::Object& one,
             metrics::Change change = metrics::Change::modified) {
    tracker.apply(id, change, one, std::to_string(++version), now());
  }
  void remove(metrics::FeedId id, const metrics::Object& one) { event(id, one, metrics::Change::deleted); }
  void wait(std::chrono::milliseconds time) {
    for (const auto until = elapsed + time; elapsed < until;) {
      elapsed += std::min<std::chrono::milliseconds>(500ms, until - elapsed);
      if (!silent && elapsed >= proved_at + metrics::Meter::proof_interval) prove();
      tracker.tick(now());
    }
  }
  /// The pod watch ends cleanly.
  void prove() {
    proved_at = elapsed;
    if (pods < tracker.feeds().size()) tracker.note_proof(pods, now().steady, now());
  }
  /// Comes back `away` later as a new process with the stored ledger, and lists what is given. The pods are
  /// those of the stored cursor, unless its history is lost.
  void restart(std::chrono::seconds away, const std::vector<metrics::Object>& jobs,
               const std::vector<metrics::Object>& their_pods, bool history_lost = false) {
    const auto written = now().wall;
    tracker.ledger().load(metrics::decode(metrics::encode({1, 1, written}, tracker.ledger().state())).state);
    elapsed += away;
    tracker.reset(now(), written);
    for (metrics::FeedId id = tracker.feeds().size(); id-- > 0;) {
      if (id != pods) list(id, id == pytorch ? jobs : std::vector<metrics::Object>());
    }
    list(pods, their_pods, true, history_lost ? std::to_string(++version) : tracker.first_version(pods));
    proved_at = elapsed;
  }

  const metrics::LedgerState& state() { return tracker.ledger().state(); }
  const metrics::Series& series(const metrics::Kind& kind = "PyTorchJob") {
    return state().series.at({kind, "team"});
  }
  const metrics::Totals& totals() { return series().totals; }
  std::string counts(const metrics::Kind& kind = "PyTorchJob") { return text(series(kind).totals.counts); }
};

}  // namespace examples
