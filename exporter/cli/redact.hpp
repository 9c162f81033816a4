#pragma once

#include <string>

#include "metrics/kinds/kind.hpp"

namespace exporter {

/// The object as JSON, with only what a verdict can rest on: no environment, arguments or unread annotations.
[[nodiscard]] std::string redacted(const metrics::KindSpec& kind, json::Node object);

}  // namespace exporter
