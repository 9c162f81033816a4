#pragma once

#include <chrono>
#include <vector>

#include "metrics/cluster/job_view.hpp"

namespace metrics {

/// One failure of one replica.
struct FailedPod {
  const Pod* pod = nullptr;
  const PodFailure* failure = nullptr;

  explicit operator bool() const { return pod != nullptr; }
  /// The replica has run again since, or its pod is gone.
  [[nodiscard]] bool is_past() const {
    return pod->gone || !pod->problem->failure || failure != &*pod->problem->failure;
  }
};

/// The failures of a job's replicas, without those of pods that were scaled away. A helper's failure can fail
/// a job, but does not interrupt its training.
[[nodiscard]] std::vector<FailedPod> failed_pods_of(const JobView& view, bool with_helpers = false);

/// Whether, by the pods' own times, as many replicas as the job requires were running just before `time`.
[[nodiscard]] bool ran_whole_at(const JobView& view, Stamp time);

/// The order in which replicas went: by time, a lost node before the exits that it caused, and within a
/// second what was hit from outside before the order of events.
[[nodiscard]] bool failed_first(const FailedPod& a, const FailedPod& b);

/// Whether `later` is a consequence of a failure at `began`: it had been started before, and died within a
/// minute.
[[nodiscard]] bool follows_from(const PodFailure& later, Stamp began);

struct Verdict {
  Cause cause = Cause::unknown;
  /// The replica that failed first, if any is known to have.
  FailedPod culprit{};
  /// The Event that tells of a culprit whose pod is gone.
  const Warning* eviction = nullptr;
};

/// What the ledger keeps of a verdict: the culprit's failure, under the verdict's cause.
[[nodiscard]] PodFailure failure_of(const Verdict& verdict);

/// What the ledger knows of a run, and its pods may no longer show.
struct RunMemory {
  /// The first failure since the required replicas last all ran.
  FailedPod first{};
  /// They did all run before `first`, so whatever followed it is a consequence.
  bool interrupted = false;
  /// The job has recovered from the failures up to this time.
  Stamp recovered_until{};
};

/// Why a job failed at `failed_at`, from what its status gives away and the pods that are known so far.
[[nodiscard]] Verdict judge_failure(const JobView& view, Cause stated, Stamp failed_at,
                                    const RunMemory& memory = {});

}  // namespace metrics
