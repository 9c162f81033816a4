#pragma once

#include "exporter/web/visit.hpp"
#include "metrics/summary/job_summary.hpp"

/// The jobs and workloads that the server knows, as the commands' summaries.
namespace exporter::site {

struct JobSearch {
  /// Asked before a job is summarised.
  std::function<bool(const metrics::Identity&)> is_wanted = [](const auto& /*job*/) { return true; };
  /// Also the jobs that ended over an hour ago and still exist, of which there may be a million.
  bool with_archived = false;
  /// The namespace whose history is fetched too, if any.
  metrics::Symbol history_of{};
  /// Only the jobs that have a pod on this node, or failed first there.
  metrics::Symbol node{};
};

/// Hands `take` the live jobs and workloads, the orphans of each job, and the jobs of the last hour's
/// incidents. Each summary has a report, which is empty for a job that is gone or archived.
void each_job(Visit& visit, const JobSearch& search, const std::function<void(metrics::JobSummary)>& take);

/// The reason of the problem that a deleted job has while its pods hold accelerators.
inline constexpr std::string_view orphaned_reason = "Orphaned";

/// The keys of the columns by which jobs can be sorted.
[[nodiscard]] std::vector<std::string> job_sort_keys();

/// The first of any number of jobs, in memory that follows how many are kept.
class FirstJobs {
 public:
  /// Without a key in `sort`, the worst come first.
  FirstJobs(std::size_t kept, const Sort& sort, metrics::Time now);

  void add(metrics::JobSummary job);
  [[nodiscard]] std::size_t total() const { return total_; }
  [[nodiscard]] std::span<const metrics::JobSummary> sorted();

 private:
  void prune();

  std::size_t kept_;
  std::size_t total_ = 0;
  std::function<bool(const metrics::JobSummary&, const metrics::JobSummary&)> before_;
  std::vector<metrics::JobSummary> jobs_;
};

[[nodiscard]] html::Markup job_table(const Visit& visit, std::span<const metrics::JobSummary> jobs);

}  // namespace exporter::site
