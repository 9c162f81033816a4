#pragma once

#include "metrics/kinds/kind.hpp"
#include "metrics/model/workload.hpp"

namespace metrics {

/// The person whom a job or a pod names. Empty if it names none.
[[nodiscard]] std::string read_user(const Source& source);
/// The workload that a pod is part of unless a counted job owns it. `controller` is its owner reference.
[[nodiscard]] Workload read_pod_workload(const Source& pod, json::Node controller);

/// Argo's name of a step may hold the values of a loop's item. This only tells the step from others. Empty
/// for any other field.
[[nodiscard]] std::string stand_in_for_step(json::Node field);

/// Fills in what a pod of no job says of its part in its workload: `group_size`, `step` and `independent`.
void read_part_in_workload(Pod& pod, const Source& source);

}  // namespace metrics
