#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "metrics/kinds/kind.hpp"

namespace exporter {

/// One thing that Kubernetes says has happened to an object, in its own words.
struct TimelineEvent {
  metrics::Uid subject;
  /// Such as `Pod` and `resnet-worker-0`.
  std::string kind;
  std::string name;
  metrics::Stamp at;
  std::string reason;
  std::string message{};
  bool bad = true;
  std::int64_t count = 1;
  /// The namespace and name of the pod whose eviction it tells of, if it does.
  std::pair<metrics::Symbol, std::string> evicted{};
};

/// An Event; or an object's conditions, terminations, gates and admission checks. Throws `json::Error`.
[[nodiscard]] std::vector<TimelineEvent> events_in(const metrics::KindSpec& kind, json::Node object);

}  // namespace exporter
