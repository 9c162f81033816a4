#pragma once

#include "metrics/ledger/draft.hpp"

namespace metrics {

/// How long a series without jobs is kept, and how long an account that holds nothing is sure of its slots.
inline constexpr std::chrono::days series_lifetime{30};
inline constexpr std::size_t max_empty_series = 2'000;
inline constexpr std::size_t max_empty_series_bytes = std::size_t{160} * 1024;

/// Drops old incidents and node records, the series that have been empty for too long, and the oldest of
/// those past the limits.
Urgency expire(Draft& draft, Time now);

/// Drops the totals of accounts that have held nothing for `series_lifetime`, at most once a minute.
void free_idle_slots(Draft& draft, Time now);

}  // namespace metrics
