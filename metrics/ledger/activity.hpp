#pragma once

#include <chrono>
#include <vector>

#include "metrics/ledger/totals.hpp"

namespace metrics {

/// The last time in which a job or its pods could not be watched. A process begins with one.
struct Outage {
  Time from{};
  Time until{};
};

/// What a job has been doing lately. The meter is some seconds behind, and asks about the past.
class ActivityLog {
 public:
  /// The first activity that is noted also stands for all time before it.
  void note(Activity activity, Time now) {
    if (changes_.empty() || changes_.back().second != activity) changes_.emplace_back(now, activity);
  }

  void forget_before(Time time) {
    const auto later = std::ranges::upper_bound(changes_, time, {}, &Entry::first);
    if (later != changes_.begin()) changes_.erase(changes_.begin(), later - 1);
  }

  [[nodiscard]] bool empty() const { return changes_.empty(); }

  /// How long the job did what. The parts add up to the whole time.
  [[nodiscard]] Per<Activity, std::chrono::seconds> split(Time from, Time until, const Outage& outage) const {
    Per<Activity, std::chrono::seconds> parts;
    parts[Activity::unobserved] = between(from, until);
    for (auto change = changes_.begin(); change != changes_.end(); ++change) {
      const auto start = change == changes_.begin() ? from : std::max(from, change->first);
      const auto end = change + 1 == changes_.end() ? until : std::min(until, (change + 1)->first);
      const auto seen =
          between(start, end) - between(std::max(start, outage.from), std::min(end, outage.until));
      const auto part = std::min(seen, parts[Activity::unobserved]);
      parts[Activity::unobserved] -= part;
      parts[change->second] += part;
    }
    return parts;
  }

 private:
  using Entry = std::pair<Time, Activity>;

  std::vector<Entry> changes_;
};

}  // namespace metrics
