#pragma once

#include <span>
#include <string>

#include "metrics/store/format.hpp"

/// The tables of `inspect`.
namespace exporter {

[[nodiscard]] std::string jobs_table(std::span<const metrics::JobSummary> jobs, metrics::Time now, bool wide,
                                     bool headers);
[[nodiscard]] std::string history_table(std::span<const metrics::JobSummary> jobs, bool headers);

/// One line for each job and resource.
[[nodiscard]] std::string history_csv(std::span<const metrics::JobSummary> jobs, bool headers);
[[nodiscard]] std::string ledger_text(const metrics::StoredLedger& ledger, std::size_t bytes);
[[nodiscard]] std::string ledger_json(const metrics::StoredLedger& ledger, std::size_t bytes);

}  // namespace exporter
