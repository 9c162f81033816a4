#include "exporter/render/figures.hpp"

#include <fmt/core.h>

namespace exporter {

metrics::Stamp trouble_since(const metrics::JobReport& report) {
  auto since = report.waiting() != nullptr ? report.waiting()->since : metrics::Stamp();
  for (const auto& problem : report.problems()) since = std::min(since.or_else(problem.since), problem.since);
  return since;
}

std::string lasted_text(const metrics::JobReport& report, metrics::Time now) {
  const auto since = trouble_since(report);
  return since ? age_text(*since, now) : "";
}

std::string amount_text(std::int64_t amount) { return fmt::format("{}", metrics::devices(amount)); }

std::string accelerators_text(const metrics::Accelerators& accelerators) {
  return joined(accelerators, ",",
                [](const auto& one) { return *one.resource + ':' + amount_text(one.amount); });
}

std::string age_text(metrics::Time then, metrics::Time now) {
  const auto seconds = std::max<std::int64_t>((now - then).count(), 0);
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (seconds < 7'200) return fmt::format("{}m", seconds / 60);
  return seconds < 172'800 ? fmt::format("{}h", seconds / 3'600) : fmt::format("{}d", seconds / 86'400);
}

}  // namespace exporter
