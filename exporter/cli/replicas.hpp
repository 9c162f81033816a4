#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "metrics/cluster/job_view.hpp"

namespace exporter {

/// Replicas of one role that are in the same condition.
struct ReplicaGroup {
  metrics::Symbol role;
  std::string status;
  bool well = false;
  std::int64_t count = 0;
  /// The first by name; null for pods that do not exist.
  const metrics::Pod* example = nullptr;
  std::set<metrics::Symbol> nodes{};
};

/// Those that are not well come first.
[[nodiscard]] std::vector<ReplicaGroup> group_replicas(const metrics::JobView& view);

}  // namespace exporter
