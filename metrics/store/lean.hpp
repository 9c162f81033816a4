#pragma once

#include <optional>

#include "metrics/ledger/records.hpp"

namespace metrics {

/// What to store in place of a ledger that takes `bytes` without its book, if that leaves the book too little
/// room. It has every count and total, and lacks detail that only a restart would miss: first the accounts
/// and the further resources of jobs, from the series in which they take most, and then the oldest incidents.
/// Nothing if there is enough room, or nothing to leave out.
[[nodiscard]] std::optional<LedgerState> leaner(const LedgerState& state, std::size_t bytes, Time written);

}  // namespace metrics
