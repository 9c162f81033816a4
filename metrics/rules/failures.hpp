#pragma once

#include "metrics/ledger/posting.hpp"
#include "metrics/rules/interruptions.hpp"

/// What only a job's pods can tell: its interruptions, the cause of its failure, and which nodes it ran on.
namespace metrics {

struct FailureReview {
  Postings postings;
  /// A pod has just failed, and the job must be reviewed again soon.
  bool undecided = false;
};

struct ReviewOptions {
  /// The pods are up to date, so that they can show an interruption.
  bool pods_current = true;
  /// No more pods are expected to report, so the cause of a failure is shown.
  bool final = true;
  /// How long a cause waits to be counted, for a node to explain it. A node that comes back within this time
  /// has interrupted nothing.
  std::chrono::seconds cause_delay = default_cause_delay;
  /// The ledger has no room for verdicts that wait.
  bool hurried = false;
};

/// Shows, corrects and counts the interruptions and causes that `record` has not counted yet. The incidents
/// have no labels.
[[nodiscard]] FailureReview review_failures(const JobRecord& record, const JobView& view,
                                            const ReplicaCounts& replicas, ReviewOptions options, Time now);

/// The termination message of the pod that `failure` names. Empty if the pod no longer shows it.
[[nodiscard]] std::string last_words(const PodFailure& failure, const JobView& view);

}  // namespace metrics
