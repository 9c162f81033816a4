#pragma once

#include <cstddef>
#include <deque>

#include "metrics/cluster/arrival.hpp"
#include "metrics/model/object.hpp"

namespace metrics {

/// Of the Warnings about each job, child and pod, the one that explains most, unless another is much later.
class Warnings {
 public:
  /// An Event can arrive before its subject does, so this many about unknown subjects are kept.
  static constexpr std::size_t max_unclaimed = 512;

  void put(Warning warning, Origin origin, bool subject_is_known);
  /// Call it when a job, child or pod is first seen.
  void claim(Uid subject);
  void remove(const Warning& warning);
  void remove_about(Uid subject) { by_subject_.erase(subject); }
  void remove_unlisted(Origin origin);

  [[nodiscard]] const Warning* about(Uid subject) const;
  [[nodiscard]] std::size_t size() const { return by_subject_.size(); }

 private:
  struct Entry {
    Warning warning;
    Origin origin;
    bool claimed = false;
  };

  UidMap<Entry> by_subject_;
  std::deque<Uid> unclaimed_;
};

}  // namespace metrics
