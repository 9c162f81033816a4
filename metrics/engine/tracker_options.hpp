#pragma once

#include <string>
#include <vector>

#include "metrics/model/time.hpp"

namespace metrics {

struct TrackerOptions {
  Duration commit_interval = std::chrono::seconds(1);
  /// Kubernetes label keys.
  std::vector<std::string> cost_labels{};
  std::vector<std::string> job_labels{};
  bool pod_metrics = false;
  bool history = false;
};

}  // namespace metrics
