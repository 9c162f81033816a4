#include "metrics/store/lean.hpp"

#include <algorithm>

#include "metrics/ledger/slots.hpp"
#include "metrics/store/format.hpp"

namespace metrics {
namespace {

/// The rest is left for the book.
constexpr std::size_t roomy_bytes = max_ledger_bytes - std::size_t{96} * 1024;

/// Each record keeps one total, which has a name only if the job has held one resource that has a counter.
Series with_lean_records(Series series) {
  std::set<Symbol> counted;
  for (const auto& rows : series.totals.held) {
    for (const auto& row : rows.second) counted.insert(row.first);
  }
  for (auto& [uid, record] : series.jobs.records) {
    auto& usage = record.cost.usage;
    if (usage.empty()) continue;
    record.cost.account = fold(*record.cost.account);
    const auto& first = usage.front().resource;
    if (usage.size() == 1 && (counted.contains(first) || is_common_resource(*first))) continue;
    ResourceUsage sum{folded};
    for (const auto& one : usage) sum = {folded, sum.total + one.total, sum.closed + one.closed};
    usage = {sum};
  }
  return series;
}

}  // namespace

std::optional<LedgerState> leaner(const LedgerState& state, std::size_t bytes, Time written) {
  if (bytes <= roomy_bytes) return std::nullopt;
  std::multimap<std::size_t, std::pair<SeriesKey, Series>, std::greater<>> by_saving;
  for (const auto& [key, series] : state.series) {
    if (series.jobs.records.empty()) continue;
    auto lean = with_lean_records(series);
    const auto before = stored_bytes(key, series, written);
    if (const auto after = stored_bytes(key, lean, written); after < before)
      by_saving.emplace(before - after, std::pair(key, std::move(lean)));
  }
  if (by_saving.empty() && state.incidents.empty()) return std::nullopt;
  auto lean = state;
  for (auto& [saving, series] : by_saving) {
    if (bytes <= roomy_bytes) break;
    bytes -= saving;
    lean.series[series.first] = std::move(series.second);
  }
  if (bytes > roomy_bytes)
    lean.incidents.erase(lean.incidents.begin(), lean.incidents.end() - std::ssize(lean.incidents) / 4);
  return lean;
}

}  // namespace metrics
