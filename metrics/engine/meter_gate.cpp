#include "metrics/engine/meter_gate.hpp"

namespace metrics {
namespace {

/// Nothing for a watch that is current, or that will show nothing soon.
std::optional<MeterWait> reason_of(const Watch& watch, const WatchState& state) {
  const auto of_evidence = watch.kind->metered ? MeterWait::claims : MeterWait::evidence;
  switch (state.phase) {
    case WatchPhase::current:
      return std::nullopt;
    case WatchPhase::listing:
    case WatchPhase::replaying:
    case WatchPhase::connecting:
      return watch.is_evidence ? of_evidence : MeterWait::jobs;
    case WatchPhase::failing:
      return watch.is_evidence ? of_evidence : MeterWait::job_kind;
    case WatchPhase::absent:
    case WatchPhase::forbidden:
    case WatchPhase::unreadable:
      break;
  }
  // An API server that is starting refuses everything for a moment.
  if (!state.listed && (watch.is_evidence || state.phase == WatchPhase::absent)) return std::nullopt;
  return watch.is_evidence ? MeterWait::evidence : MeterWait::job_kind;
}

}  // namespace

std::optional<MeterWait> why_the_meter_waits(const WatchStates& states, WatchId pods, const Meter& meter,
                                             std::optional<Instant> book_awaited_since, const Now& now) {
  // Half a list would be stored under the cursor from before it.
  if (!meter.has_listed_pods() || states.is_awaited(pods, now)) return MeterWait::pods;
  for (const auto others : {std::span<const WatchId>(states.needs(pods)), states.beside(pods)}) {
    for (const auto id : others) {
      const auto reason = id == pods ? std::nullopt : reason_of(states.watches()[id], states[id]);
      if (reason &&
          now.steady - std::max(states[id].behind_since, states[pods].back_at) < meter_wait_limits[*reason])
        return reason;
    }
  }
  if (book_awaited_since && now.steady - *book_awaited_since < meter_wait_limits[MeterWait::book])
    return MeterWait::book;
  const auto since = meter.awaits_a_pod_since();
  if (since && meter.watermark() < *since + meter_wait_limits[MeterWait::released_claim])
    return MeterWait::released_claim;
  return std::nullopt;
}

}  // namespace metrics
