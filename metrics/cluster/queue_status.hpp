#pragma once

#include <variant>

#include "metrics/cluster/diagnosis.hpp"
#include "metrics/cluster/room.hpp"

namespace metrics {

/// The verdict of a job's queue or scheduler: none, a wait, or a problem. Waiting means
/// that waiting can help.
using QueueStatus = std::variant<std::monostate, Waiting, Problem>;

/// Of a job whose spec suspends it.
[[nodiscard]] QueueStatus queue_status_while_suspended(const JobView& view);
/// Of a job that is meant to run, and is short of replicas.
[[nodiscard]] QueueStatus queue_status_while_short(const JobView& view, const ReplicaCounts& replicas);
/// Of an elastic job that has the replicas that it requires, and further pods without a node.
[[nodiscard]] std::optional<Waiting> wait_to_grow(const JobView& view);
/// The problem, with the shortage as its detail if there is one.
[[nodiscard]] Problem with_shortage(Problem problem, const std::optional<Shortage>& shortage);

/// The Warning about the job or a child of it, unless that is over or only an echo.
[[nodiscard]] const Warning* current_warning(const JobView& view);

}  // namespace metrics
