#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "metrics/model/invariant.hpp"
#include "metrics/model/time.hpp"

namespace metrics {

/// The objects that have been counted and still exist: each has a record, or is retired and only adds to a
/// number. Retirement is one-way. An object that is older than the horizon and has no record is taken to have
/// been counted, even if it never was, so that doubt leads to too few counts and never to too many.
template <class Key, class Record>
struct Register {
  std::map<Key, Record> records;
  Stamp horizon;
  std::uint64_t retired = 0;

  [[nodiscard]] bool is_retired(const Key& key, Stamp created) const {
    return created && created < horizon && !records.contains(key);
  }

  /// Every object that is as old must have been seen.
  void retire(const Key& key, Stamp created) {
    invariant(records.erase(key) == 1 && created, "only an object with a record and an age can be retired");
    horizon = std::max<Stamp>(horizon, *created + std::chrono::seconds(1));
    ++retired;
  }

  /// Takes note that `count` retired objects are gone. Returns how many of them there were to go.
  std::uint64_t delete_retired(std::uint64_t count) {
    count = std::min(count, retired);
    retired -= count;
    return count;
  }

  bool operator==(const Register&) const = default;
};

}  // namespace metrics
