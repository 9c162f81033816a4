#pragma once

#include <string_view>

#include "metrics/kinds/kind.hpp"

/// Reads what decides whether a pod fits a Node.
namespace metrics {

/// The CPU, memory and accelerators in a list of resources.
[[nodiscard]] Amounts read_amounts(json::Node list, const ReadOptions& options);

/// `refusal` is the scheduler's message. Resources other than those of `read_amounts` are only read if it
/// calls them insufficient, since a scheduler may hand out some that no Node lists.
[[nodiscard]] PodNeeds read_needs(json::Node pod_spec, std::string_view refusal, const ReadOptions& options);

/// Of a pod template. A queue or a webhook may add tolerations to its pods, so no taint counts against them.
[[nodiscard]] PodNeeds read_template_needs(json::Node pod_template, const ReadOptions& options);

/// Fills in `amounts`, `traits` and `hostname`.
void read_node_fit(Node& node, const Source& source);

}  // namespace metrics
