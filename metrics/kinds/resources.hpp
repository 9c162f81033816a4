#pragma once

#include "metrics/kinds/kind.hpp"

/// Reads the accelerators that containers ask for.
namespace metrics {

/// A Kubernetes quantity. Zero if it is missing, negative or malformed.
[[nodiscard]] double read_quantity(json::Node quantity);
/// The amount in a quantity, one of which is `unit`. Zero past `max_amount`, since no such pod is ever
/// admitted.
[[nodiscard]] std::int64_t read_amount(json::Node quantity, std::int64_t unit);

/// What a `resources` block asks for, taken at its word.
[[nodiscard]] Accelerators read_resources(json::Node resources, const ReadOptions& options);

/// The accelerators in a plain list of resources, such as a queue's capability.
[[nodiscard]] Accelerators read_resource_list(json::Node list, const ReadOptions& options);

/// What the scheduler reserves for a pod: its containers and sidecars, or its largest init container.
/// `pod` may also be a template.
[[nodiscard]] DeviceRequest read_device_request(json::Node pod, const ReadOptions& options);

/// The same, taken at its word.
[[nodiscard]] inline Accelerators read_pod_accelerators(json::Node pod, const ReadOptions& options) {
  return read_device_request(pod, options).held_on({});
}

/// A claim does not say what kind of device it is for until it is allocated, so any claim counts.
[[nodiscard]] inline bool asks_for_accelerators(json::Node pod, const ReadOptions& options) {
  return !pod["spec"]["resourceClaims"].items().empty() || !read_pod_accelerators(pod, options).empty();
}

/// Whether KAI schedules the pod, and so may have given it part of a GPU.
[[nodiscard]] bool is_scheduled_by_kai(json::Node pod);

}  // namespace metrics
