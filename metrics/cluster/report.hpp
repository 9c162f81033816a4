#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "metrics/cluster/diagnosis.hpp"
#include "metrics/cluster/inventory.hpp"

namespace metrics {

/// What is known of a job's past, and not to be seen in the cluster.
struct Past {
  /// The cause of its last interruption, if it has had too many.
  std::optional<Cause> looping;
  TimeHeld time_held;
  /// Katib names it on the pods only, and the job outlives them.
  Symbol experiment;

  bool operator==(const Past&) const = default;
};

/// Which pods get a series of their own.
enum class PodMetrics : std::uint8_t { none, accelerators, all };

struct Placement {
  std::string pod;
  Symbol node;

  bool operator==(const Placement&) const = default;
};

/// All that is shown of one job. It does not change, so scrapes can share it.
struct JobReport {
  JobPtr job;
  JobState state = JobState::created;
  /// Of an unfinished job whose shape is known.
  std::optional<std::int64_t> desired_replicas;
  std::optional<std::int64_t> required_replicas;
  std::optional<std::int64_t> running_replicas;
  Interned<Accelerators> requested;
  /// Nothing while its pods are not known.
  std::optional<Diagnosis> diagnosis;
  Past past;
  /// Its pods that are on a node, if they were asked for.
  std::vector<Placement> placements;

  [[nodiscard]] std::span<const Problem> problems() const {
    return diagnosis ? std::span<const Problem>(diagnosis->problems) : std::span<const Problem>();
  }
  [[nodiscard]] const Waiting* waiting() const {
    return diagnosis && diagnosis->waiting ? &*diagnosis->waiting : nullptr;
  }
  /// In whole devices, so 35 of the smallest MIG slices are five times `one_device`.
  [[nodiscard]] std::int64_t accelerators_held() const {
    return diagnosis ? std::llround(diagnosis->whole_devices * one_device) : 0;
  }

  bool operator==(const JobReport&) const = default;
};

using ReportPtr = std::shared_ptr<const JobReport>;

/// The live jobs at one moment.
struct LiveJobs {
  /// Only of the series whose kind can be seen.
  std::map<SeriesKey, Per<JobState, std::uint64_t>> current;
  std::vector<ReportPtr> jobs;
  /// The position of each series' meter, for `TimeHeld::at`.
  std::map<SeriesKey, Time> metered_until{};
};

/// `replicas` is null if the job's pods are not known.
[[nodiscard]] JobReport report_on(const JobPtr& job, const JobView& view, const ReplicaCounts* replicas,
                                  Past past, PodMetrics pod_metrics);

/// Whether it has a problem, other than a start that is under two minutes old and of which nothing speaks
/// ill.
[[nodiscard]] bool is_stuck(const JobReport& report, Time now);
/// Stuck jobs first, and among those the ones that hold the most accelerators. Then come the failed and the
/// waiting.
[[nodiscard]] bool is_worse(const JobReport& a, const JobReport& b, Time now);

}  // namespace metrics
