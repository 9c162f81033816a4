#pragma once

#include <string>
#include <utility>

#include "metrics/model/interned.hpp"
#include "metrics/model/uid.hpp"

namespace metrics {

/// What a pod's hours are itemised under: its job, else its group, its controller or the pod itself.
struct Workload {
  Uid uid{};
  Symbol kind{};
  std::string name{};
  Symbol user{};
  /// The queue that a pod names. A job's queue is in its account.
  Symbol queue{};

  [[nodiscard]] std::size_t hash() const { return UidHash()(uid) ^ user.id(); }
  auto operator<=>(const Workload&) const = default;
};

/// A tenant can write any UID into an owner reference, so a workload is only known with its namespace.
using WorkloadKey = std::pair<Uid, Symbol>;

}  // namespace metrics
