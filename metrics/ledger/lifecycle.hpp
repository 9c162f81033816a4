#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "metrics/ledger/job_record.hpp"

namespace metrics {

/// When and how a version of a job was seen.
struct Observation {
  Time now;
  /// Set if the change happened at an unknown time, as in a list or a replay: the earliest it can be.
  std::optional<Time> not_before{};
  bool deleted = false;
  /// The job is known not to be a retired one, as after an ADDED event.
  bool is_new = false;
  /// It was found by the first list of a watch that the ledger has never had.
  bool adopted = false;
};

/// What one observation adds.
struct Step {
  Counted counted;
  Counts counts{};
  std::optional<std::pair<JobState, JobState>> transition{};
  std::optional<std::chrono::seconds> wait{};
  /// From start to finish, with the first success and with the first failure.
  std::optional<std::chrono::seconds> run{};
  std::optional<EndedRun> ended{};
};

/// Pure: the same job seen twice yields no second count. `before` is null for a job that has no record.
[[nodiscard]] Step advance(const Counted* before, const Job& job, const Observation& observation);
/// The job is gone, and is known by its UID alone.
[[nodiscard]] Step vanish(const Counted& before, Time now);
/// The job has restarted once more than its status is sure of.
[[nodiscard]] Step confirm_restart(const Counted& before, const Job& job);

}  // namespace metrics
