#pragma once

#include "metrics/engine/watch_states.hpp"
#include "metrics/meter/meter.hpp"

namespace metrics {

/// Why a meter bills nothing for now. A second is billed only once, so it is worth a short wait to bill it
/// right.
enum class MeterWait : std::uint8_t { pods, claims, released_claim, evidence, jobs, job_kind, book };
template <>
inline constexpr auto names<MeterWait> =
    name_list("the pods are not up to date", "the ResourceClaims are not up to date",
              "a ResourceClaim has been released, and the end of its pod has not arrived",
              "the Nodes or Namespaces are not up to date", "jobs are being listed or replayed",
              "a kind of job cannot be watched", "the book is being read");

/// How long each reason holds the meter back at most. The time runs from when the reason arose, or from the
/// end of the last outage of the pods, during which there was nothing to bill.
inline constexpr Per<MeterWait, std::chrono::seconds> meter_wait_limits{
    {WatchStates::wait_for_failing, std::chrono::minutes(2), std::chrono::minutes(1),
     WatchStates::wait_for_refused, std::chrono::minutes(2), WatchStates::wait_for_refused,
     std::chrono::seconds(10)}};

/// The one gate of the meter of the watch `pods`. Nothing if the meter may run.
[[nodiscard]] std::optional<MeterWait> why_the_meter_waits(const WatchStates& states, WatchId pods,
                                                           const Meter& meter,
                                                           std::optional<Instant> book_awaited_since,
                                                           const Now& now);

}  // namespace metrics
