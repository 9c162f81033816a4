#pragma once

#include <algorithm>
#include <vector>

#include "metrics/cluster/arrival.hpp"
#include "metrics/model/object.hpp"

namespace metrics {

/// The allocated ResourceClaims, by the first pod that uses each.
class Claims {
 public:
  void put(Claim claim, Origin origin) {
    const auto uid = claim.uid;
    remove(uid);
    by_holder_[claim.pods.front()].push_back(uid);
    claims_[uid] = {std::move(claim), origin};
  }

  void remove(Uid uid) {
    const auto found = claims_.find(uid);
    if (found == claims_.end()) return;
    const auto held = by_holder_.find(found->second.claim.pods.front());
    std::erase(held->second, uid);
    if (held->second.empty()) by_holder_.erase(held);
    claims_.erase(found);
  }

  void remove_unlisted(Origin origin) {
    std::vector<Uid> unlisted;
    for (const auto& [uid, entry] : claims_) {
      if (entry.origin.is_outdated_by(origin)) unlisted.push_back(uid);
    }
    for (const auto uid : unlisted) remove(uid);
  }

  [[nodiscard]] Accelerators held_by(Uid pod) const {
    Accelerators sum;
    if (const auto held = by_holder_.find(pod); held != by_holder_.end()) {
      for (const auto uid : held->second) add(sum, claims_.at(uid).claim.accelerators);
    }
    return sum;
  }

 private:
  struct Entry {
    Claim claim;
    Origin origin;
  };

  UidMap<Entry> claims_;
  UidMap<std::vector<Uid>> by_holder_;
};

}  // namespace metrics
