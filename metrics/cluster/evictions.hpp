#pragma once

#include <deque>
#include <map>
#include <utility>

#include "metrics/model/object.hpp"

namespace metrics {

/// The latest evictions that only an Event tells of. KAI and Karpenter delete a pod as a person would.
class Evictions {
 public:
  static constexpr std::size_t capacity = 4'096;

  /// `event` has an `evicted_pod`.
  void put(Warning event);
  /// Whether `put` has been called since the last call.
  [[nodiscard]] bool take_changed() { return std::exchange(changed_, false); }
  /// Turns the pod's deletion into an eviction, if an Event of that moment says so. Returns whether it did.
  bool explain(Pod& pod) const;
  /// Whether the name of some evicted pod begins as those of the job's do.
  [[nodiscard]] bool may_concern(const Job& job) const;
  /// The first eviction within that time of a pod that is named as the job names its own. Null if there is
  /// none.
  [[nodiscard]] const Warning* first_of(const Job& job, const Shape& shape, Time from, Time until) const;
  /// Whether the pod has taken the name of one that was evicted after `time`.
  [[nodiscard]] bool replaces_one_evicted(const Pod& pod, Stamp time) const;

 private:
  using PodName = std::pair<Symbol, std::string>;
  using Place = std::map<PodName, Warning>::const_iterator;

  /// The evictions of pods whose names begin as those of the job's do.
  [[nodiscard]] std::pair<Place, Place> named_after(const Job& job) const;

  std::map<PodName, Warning> by_pod_;
  std::deque<PodName> oldest_first_;
  bool changed_ = false;
};

}  // namespace metrics
