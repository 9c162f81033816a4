#pragma once

#include <span>

#include "metrics/summary/book_copy.hpp"
#include "metrics/summary/job_summary.hpp"

namespace metrics {

/// Gives each job that lacks its name that of its rows, with their user. Gives each workload the sum of its
/// rows, unless some time since its start is not itemised.
void complete_from_pages(std::span<JobSummary> entries, BookCopy& book, Time now);

}  // namespace metrics
