#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/ledger/job_record.hpp"
#include "metrics/summary/job_summary.hpp"

/// The history keeps a job's summary for its owners, once the cluster no longer shows it.
namespace metrics {

inline constexpr std::chrono::days history_lifetime{30};
inline constexpr std::size_t max_kept_interruptions = 10;

[[nodiscard]] JobSummary entry_of(const Job& job, const Counted& counted, Time now);
/// `entry` with the facts of `update`. Applying an update again changes nothing.
[[nodiscard]] JobSummary updated(JobSummary entry, const JobSummary& update);
/// Drops the failure of an entry that has gone on since. Its interruption gets the message back.
void drop_past_failure(JobSummary& entry);

/// Which of two entries is given up first for lack of room: one with nothing to explain, else the older.
[[nodiscard]] bool matters_less(const JobSummary& a, const JobSummary& b);
/// Whether the job is older than its namespace, and so belonged to an earlier one of that name.
[[nodiscard]] bool predates_namespace(const JobSummary& entry, Stamp namespace_created);

/// The entries that are not yet written to their namespaces, one for each job.
struct Outbox {
  /// A burst waits in memory, so that it is only lost if the process ends before it is written.
  static constexpr std::size_t max_bytes = std::size_t{2} << 20U;
  static constexpr std::size_t max_stored_bytes = std::size_t{96} * 1024;

  /// In the order of their first update.
  std::vector<JobSummary> entries;
  /// How many jobs have been given up.
  std::uint64_t dropped = 0;

  void add(const JobSummary& update);
  /// Null if the job has no entry here.
  [[nodiscard]] const JobSummary* find(const Identity& job) const;
  /// Takes out those of `done` that have not changed since. Returns how many were the first of their jobs.
  std::uint64_t remove(std::span<const JobSummary> done);
  /// What a commit has room for. Labels and messages go before entries do.
  [[nodiscard]] Outbox stored() const;
  bool operator==(const Outbox&) const = default;
};

}  // namespace metrics
