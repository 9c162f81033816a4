#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "metrics/cluster/cause.hpp"
#include "metrics/cluster/replica_counts.hpp"
#include "metrics/ledger/posting.hpp"

/// The rules for a job's `Recovery`. All are pure: a failure that has been counted is not counted again, by
/// this process or by another with the same record.
namespace metrics {

inline constexpr std::chrono::minutes looping_window{30};

/// What a look at a job's failures adds.
struct Review {
  Recovery recovery;
  /// An interruption has begun. A replay may hold more, so the job is to be reviewed again at once.
  std::optional<PodFailure> interruption{};
  /// The job has recovered from one, after this long.
  std::optional<std::chrono::seconds> recovered_after{};
  /// The job's failure has its cause.
  std::optional<PodFailure> failure{};
  /// When the replica behind `failure` failed, or the job if none is known to have.
  Stamp failure_struck{};
  /// The job must be looked at again soon.
  bool undecided = false;
};

/// After a version of the job has been counted.
[[nodiscard]] Recovery note_status(Recovery recovery, const Job& job, const Counted& before, const Step& step,
                                   bool live);

/// For a job that has no cause pending. A node that is silent for less than `cause_delay` interrupts nothing.
[[nodiscard]] Review review(const Recovery& before, const JobView& view, const ReplicaCounts& replicas,
                            Time now, std::chrono::seconds cause_delay);
/// For a job that has a cause pending. Unless it is `final`, the cause stays pending, and only the best guess
/// is stored.
[[nodiscard]] Review review_failure(const Recovery& before, const JobView& view, Time now, bool final,
                                    std::chrono::seconds cause_delay);

[[nodiscard]] Activity activity_of(const Recovery& recovery, const JobView& view,
                                   const ReplicaCounts& replicas);

/// The cause of the last interruption, if there have been three within the last half hour.
[[nodiscard]] std::optional<Cause> looping_cause(const Recovery& recovery, Time now);

/// The same for a command, which has `found` more than the server has `stored`. The server has seen pods that
/// are gone, so it has a minute to judge a failure before a command does.
[[nodiscard]] std::optional<Cause> looping_cause(const JobRecord* stored, const Recovery& found, Time now);

}  // namespace metrics
