#pragma once

#include <vector>

#include "metrics/ledger/job_record.hpp"

/// What a job has held, and which of its runs that belongs to.
namespace metrics {

/// Accelerator time that is added to the runs of one outcome.
struct RunTime {
  Outcome outcome;
  Symbol resource;
  std::uint64_t amount;

  bool operator==(const RunTime&) const = default;
};

/// An amount of one resource, held for a time.
struct Charge {
  Accelerator held;
  Time from;
  Time until;

  [[nodiscard]] std::uint64_t amount() const {
    return static_cast<std::uint64_t>(held.amount) * static_cast<std::uint64_t>(between(from, until).count());
  }
};

// Each of these changes `cost`, and returns what the runs that have ended gain by that.

/// Gives `run` all that the job has held since its last run. The meter is some seconds behind, so `run` is
/// kept for those.
[[nodiscard]] std::vector<RunTime> end_run(Cost& cost, const EndedRun& run);
/// `in_run` says whether a run is under way, which then owns the time after the last that has ended.
[[nodiscard]] std::vector<RunTime> charge(Cost& cost, Charge time, bool in_run);
/// The meter has nothing more for the oldest run that has ended.
[[nodiscard]] std::vector<RunTime> close_run(Cost& cost, bool in_run);

/// The job has begun to hold `resource`, which fixes its account.
void open_account(Cost& cost, const Interned<Account>& account, const Symbol& resource);
void clear_backlog(Cost& cost);

[[nodiscard]] Accelerators time_held(const Cost& cost);

}  // namespace metrics
