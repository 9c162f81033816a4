#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/cluster/report.hpp"
#include "metrics/engine/metering.hpp"
#include "metrics/store/commit_machine.hpp"
#include "metrics/store/volume.hpp"

namespace metrics {

enum class PerJob : std::uint8_t { active, all, none };
template <>
inline constexpr auto names<PerJob> = name_list("active", "all", "none");

enum class CommitResult : std::uint8_t { ok, conflict, error };
template <>
inline constexpr auto names<CommitResult> = name_list("ok", "conflict", "error");

struct ExpositionOptions {
  PerJob per_job = PerJob::active;
  bool operator_names = false;
  PodMetrics pod_metrics = PodMetrics::none;
  /// Kubernetes label keys.
  std::vector<std::string> job_labels;
  std::vector<std::string> cost_labels;
};

struct ProcessStats {
  double cpu_seconds = 0;
  double resident_bytes = 0;
  double virtual_bytes = 0;
  double open_fds = 0;
  double max_fds = 0;
  double start_time_seconds = 0;
};

using PerKind = std::map<Kind, std::uint64_t>;

/// What the exporter says about itself.
struct SelfReport {
  std::string version;
  bool leader = false;
  std::vector<WatchReport> watches;
  PerKind events;
  PerKind invalid_objects;
  Per<CommitResult, std::uint64_t> commits;
  /// By HTTP status; 0 where there was no answer.
  std::map<int, std::uint64_t> api_requests;
  std::size_t ledger_bytes = 0;
  double pending_seconds = 0;
  std::optional<MeterLag> meter_lag;
  /// By whether they succeeded. Empty without --history.
  std::map<bool, std::uint64_t> history_writes;
  std::uint64_t history_dropped = 0;
  ProcessStats process;
};

/// Everything that one scrape or status page shows. It does not change while it is being sent.
struct Snapshot {
  Time taken;
  ExpositionOptions options;
  /// Null on a standby, and until the ledger has been read.
  std::shared_ptr<const Committed> committed;
  LiveJobs live_jobs;
  /// Nothing for `inspect`, which only looks at jobs.
  std::optional<SelfReport> self;
  Surroundings surroundings{};
  /// The hours of this month that have left the ledger. Null if there are none.
  std::shared_ptr<const Volume> recent_sums{};
};

}  // namespace metrics
