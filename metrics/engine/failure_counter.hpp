#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/engine/billing.hpp"
#include "metrics/ledger/interruptions.hpp"

namespace metrics {

/// An incident of `job`, without labels.
[[nodiscard]] Incident incident_of(const Job& job, IncidentType type, const Blame& blame);

/// Counts what only a job's pods can tell: its interruptions, the cause of its failure, and a restart that
/// its status leaves in doubt.
class FailureCounter {
 public:
  /// `job_labels` are Kubernetes label keys.
  FailureCounter(Ledger& ledger, const Billing& billing, std::vector<std::string> job_labels)
      : ledger_(ledger), billing_(billing), job_labels_(std::move(job_labels)) {}

  /// Stores a review, and counts what it found.
  void count(Review review, const JobView& view, const Ledger::Entry& stored, Time now);
  /// A run that has succeeded speaks for its nodes.
  void count_success(const JobView& view, Time now) { add_run(view, nullptr, now); }
  /// `since` is the caller's memory of when the doubt began. Returns whether the job needs another look soon.
  bool confirm_restart(const JobView& view, const Counted& counted, std::optional<Instant>& since,
                       Instant now);

 private:
  /// `blame` is null for a success.
  void add_run(const JobView& view, const Blame* blame, Time now);
  void add_incident(const JobView& view, const JobRecord& record, IncidentType type, const Blame& blame,
                    Time now);

  Ledger& ledger_;
  const Billing& billing_;
  std::vector<std::string> job_labels_;
};

}  // namespace metrics
