#pragma once

#include <string_view>

#include "json/node.hpp"
#include "metrics/model/pod.hpp"

namespace metrics {

struct SchedulerVerdict {
  Schedulability schedulability = Schedulability::unknown;
  /// Of a refusal that will last. Otherwise empty.
  std::string_view reason{};
};

/// What the message with which a scheduler leaves a pod unscheduled says of its chances.
[[nodiscard]] SchedulerVerdict read_scheduler_verdict(std::string_view message);

}  // namespace metrics
