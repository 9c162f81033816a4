#pragma once

#include "metrics/cluster/report.hpp"
#include "tests/unit/simulation/model_archive.hpp"
#include "tests/unit/simulation/model_server.hpp"

/// What must hold of the stored totals. Each throws `std::runtime_error` where it does not.
namespace simulation {

using Truths = std::map<metrics::SeriesKey, Truth>;

void require(bool holds, const char* what);

/// Whether every single total of `earlier` is at least as high in `later`.
[[nodiscard]] bool none_below(const metrics::AllTotals& later, const metrics::AllTotals& earlier);

/// No total exceeds what has happened.
void check_within(const metrics::AllTotals& shown, const Truths& truths);

/// Whose hours must be on the bill in the end.
enum class Billed : std::uint8_t { nobody, pods_that_still_exist, pods_that_said_when_they_ended, all };

/// What must be exactly true in the end. The rest may be too low.
struct Exact {
  /// A retired job that a restore brings back, after its deletion was counted, is not counted again.
  bool live_jobs;
  bool counts;
  Billed billed;
};

/// Once everything has settled.
void check_the_end(const metrics::AllTotals& shown, const metrics::LiveJobs& live, const Truths& truths,
                   Exact exact);

/// Of all series together, in GPU-seconds.
[[nodiscard]] std::uint64_t held_in_all(const metrics::AllTotals& shown);

/// The months add up to the counters of held time, and no page overlaps another. A ledger that has replaced
/// another comes with what was stated `before` its counters began.
void check_statements(const metrics::LedgerState& state, const ModelArchive& archive,
                      const std::optional<ModelArchive::Stated>& before = {});
/// Every view of a month has one total, which leaves out no statement and is within the truth.
void check_bill(const metrics::LedgerState& state, const ModelArchive& archive, const Truths& truths);

}  // namespace simulation
