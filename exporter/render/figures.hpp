#pragma once

#include <array>
#include <string>

#include "exporter/render/text.hpp"
#include "json/timestamp.hpp"
#include "metrics/cluster/report.hpp"
#include "metrics/ledger/totals.hpp"

/// Figures in words, the same for the command line, the status page and the log.
namespace exporter {

/// The order in which tables show the five counters.
inline constexpr std::array counter_columns{metrics::Counter::created, metrics::Counter::successful,
                                            metrics::Counter::failed, metrics::Counter::deleted,
                                            metrics::Counter::restarted};

/// When the job's oldest problem or its wait began. Unknown if it has neither.
[[nodiscard]] metrics::Stamp trouble_since(const metrics::JobReport& report);
/// The time since then; empty if there is none.
[[nodiscard]] std::string lasted_text(const metrics::JobReport& report, metrics::Time now);

/// In devices, such as `8` or `0.5`.
[[nodiscard]] std::string amount_text(std::int64_t amount);
/// Such as `nvidia.com/gpu:8,amd.com/gpu:1`.
[[nodiscard]] std::string accelerators_text(const metrics::Accelerators& accelerators);
/// As kubectl shows it, such as `45s`, `12m`, `5h` or `3d`.
[[nodiscard]] std::string age_text(metrics::Time then, metrics::Time now);

}  // namespace exporter
