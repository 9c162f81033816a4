#pragma once

#include "metrics/kinds/kind.hpp"

/// Reads the accelerators that containers ask for.
namespace metrics {

/// What a `resources` block asks for: of each accelerator the request, else the limit. A device that
/// several names describe is there once.
[[nodiscard]] Accelerators read_resources(json::Node resources, const ReadOptions& options);

/// The accelerators in a plain list of resources, such as a node's capacity.
[[nodiscard]] Accelerators read_resource_list(json::Node list, const ReadOptions& options);

/// What the scheduler reserves for a pod: its containers and sidecars, or its largest init container.
/// `pod` may also be a template.
[[nodiscard]] Accelerators read_pod_accelerators(json::Node pod, const ReadOptions& options);

}  // namespace metrics
