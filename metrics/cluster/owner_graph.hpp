#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "metrics/cluster/arrival.hpp"
#include "metrics/model/object.hpp"

namespace metrics {

/// Answers "whose is this?" for everything between a job and its pods. Objects may arrive in any order.
class OwnerGraph {
 public:
  struct Entry {
    Child child;
    Origin origin;
    /// Deleted, and remembered because its pods, or its owner's last events, may follow.
    bool gone = false;
  };

  void put(Child child, Origin origin);
  void remove(Uid uid, Time now);
  /// Forgets a child at once. It must be known.
  void erase(Uid uid);
  void keep(Uid uid, Origin origin);
  [[nodiscard]] std::vector<Uid> unlisted(Origin origin) const;

  /// Forgets the deleted children that have been kept for `tombstone_lifetime`, unless `is_needed` says
  /// otherwise.
  template <class Predicate>
  void forget_expired(Time now, Predicate is_needed) {
    for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop_front()) {
      const auto uid = expiries_.front().second;
      const auto* entry = find(uid);
      if (entry == nullptr || !entry->gone) continue;
      is_needed(*entry) ? void(expiries_.emplace_back(now + tombstone_lifetime, uid)) : erase(uid);
    }
  }

  [[nodiscard]] const Entry* find(Uid uid) const;
  /// The outermost owner that can be reached from `uid`, which is `uid` itself if it is no child.
  [[nodiscard]] Uid root_of(Uid uid) const;
  /// Children, their children, and so on.
  [[nodiscard]] std::vector<const Entry*> descendants_of(Uid uid) const;

 private:
  UidMap<Entry> entries_;
  UidMap<std::vector<const Entry*>> by_owner_;
  std::deque<std::pair<Time, Uid>> expiries_;
};

}  // namespace metrics
