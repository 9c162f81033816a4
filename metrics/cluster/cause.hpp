#pragma once

#include <chrono>
#include <vector>

#include "metrics/cluster/job_view.hpp"

namespace metrics {

/// One loss of one replica.
struct Casualty {
  const Pod* pod = nullptr;
  const Loss* loss = nullptr;

  explicit operator bool() const { return pod != nullptr; }
  /// The replica has run again since, or its pod is gone.
  [[nodiscard]] bool is_past() const {
    return pod->gone || !pod->trouble->loss || loss != &*pod->trouble->loss;
  }
};

/// The losses of a job's replicas, without those of pods that were scaled away. A helper's loss can fail a
/// job, but does not interrupt its training.
[[nodiscard]] std::vector<Casualty> casualties_of(const JobView& view, bool with_helpers = false);

/// Whether, by the pods' own times, as many replicas as the job requires were running just before `time`.
[[nodiscard]] bool ran_whole_at(const JobView& view, Stamp time);

/// The order in which replicas went: by time, a lost node before the exits that it caused, and within a
/// second what was hit from outside before the order of events.
[[nodiscard]] bool went_first(const Casualty& a, const Casualty& b);

/// Whether `later` is a consequence of a loss at `began`: it had been started before, and died within a
/// minute.
[[nodiscard]] bool follows_from(const Loss& later, Stamp began);

struct Verdict {
  Cause cause = Cause::unknown;
  /// The replica that went first, if any is known to have.
  Casualty culprit{};
};

/// What the ledger knows of a run, and its pods may no longer show.
struct RunMemory {
  /// The first loss since the required replicas last all ran.
  Casualty first{};
  /// They did all run before `first`, so whatever followed it is a consequence.
  bool interrupted = false;
  /// The job has recovered from the losses up to this time.
  Stamp recovered_until{};
};

/// Why a job failed at `failed_at`, from what its status gives away and the pods that are known so far.
[[nodiscard]] Verdict judge_failure(const JobView& view, Cause stated, Stamp failed_at,
                                    const RunMemory& memory = {});

}  // namespace metrics
