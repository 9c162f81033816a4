#pragma once

#include <deque>
#include <map>
#include <optional>

#include "metrics/model/interned.hpp"
#include "metrics/model/time.hpp"

namespace metrics {

/// Decides which namespace's history is written next. All together write no more than `bytes_a_minute`.
/// Within that they take turns, and a large history waits longer between its writes, so that it leaves room
/// for the others.
class HistoryPace {
 public:
  static constexpr std::size_t bytes_a_minute = std::size_t{4} << 20U;

  /// The namespace has updates, which are gathered for a few seconds.
  void note_waiting(const Symbol& job_namespace, Instant now);
  /// The namespace whose turn it is, which waits no more. Nothing if none is due, or the minute has no room
  /// for it.
  [[nodiscard]] std::optional<Symbol> take_due(Instant now);
  void note_written(const Symbol& job_namespace, std::size_t bytes, Instant now);
  void postpone(const Symbol& job_namespace, Instant until) { due_[job_namespace] = until; }

 private:
  struct Write {
    Symbol job_namespace;
    std::size_t bytes = 0;
    Instant at;
  };

  /// Null if the namespace has not been written within the last minute.
  [[nodiscard]] const Write* last_write_of(const Symbol& job_namespace) const;

  std::map<Symbol, Instant> due_;
  /// Those of the last minute, oldest first.
  std::deque<Write> writes_;
};

}  // namespace metrics
