#pragma once

#include "metrics/cluster/jobless.hpp"
#include "metrics/summary/job_summary.hpp"

namespace metrics {

/// A workload as its pods show it, together with its `earlier` entry, which may be null. Nothing if it has no
/// pod. The summary lacks the hours, which only the book has.
[[nodiscard]] std::optional<JobSummary> summary_of_workload(const Inventory& inventory,
                                                            const WorkloadKey& key,
                                                            const JobWouldBeSeen& job_would_be_seen,
                                                            const JobSummary* earlier, Time now);

}  // namespace metrics
