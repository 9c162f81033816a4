#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/cluster/report.hpp"

namespace metrics {

/// One job as the commands and the history tell it. An update of a history is a summary with only the new
/// facts.
struct JobSummary {
  /// The name is empty in an update of a job that is known by its UID alone.
  Identity job;
  JobState state = JobState::created;
  bool deleted = false;
  Stamp started{};
  Stamp completed{};
  /// The time of the latest update. Unknown for a job that is in no history.
  Stamp updated{};
  std::string queue{};
  Labels labels{};
  /// Of each resource, its amount times the seconds for which it has been held.
  Accelerators time_held{};
  std::optional<PodFailure> failure{};
  /// Oldest first.
  std::vector<PodFailure> interruptions{};
  /// The job's replicas and problems now. It is never stored, and is null for a job that is gone.
  ReportPtr report{};
  std::string user{};
  /// `labels` has all of the job's own, and not only those that there was room for.
  bool has_all_labels = false;
  /// Pods of no counted job, which are judged as one.
  bool is_workload = false;
  /// Of an update: an earlier one has told of the job's end, so no job is lost with this one.
  bool follows_up = false;
  /// Of an update: only the book's pages have the job's name, or the workload's hours.
  bool needs_pages = false;

  /// The report, or an empty one.
  [[nodiscard]] const JobReport& present() const {
    static const JobReport none;
    return report ? *report : none;
  }
  [[nodiscard]] Stamp last_event() const { return completed.or_else(updated); }
  /// Whether the failure or an interruption has `value` in `field`.
  template <class Value>
  [[nodiscard]] bool any_failure_has(Value PodFailure::*field, const Value& value) const {
    return (failure && (*failure).*field == value) || std::ranges::count(interruptions, value, field) > 0;
  }

  bool operator==(const JobSummary&) const = default;
};

}  // namespace metrics
