// The output of `inspect --ledger`.

#include <fmt/core.h>

#include <algorithm>

#include "exporter/cli/inspect_output.hpp"
#include "exporter/render/figures.hpp"
#include "json/writer.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter {
namespace {

std::uint64_t live_jobs(const metrics::Series& series) {
  const auto recorded = std::ranges::count_if(series.jobs.records,
                                              [](const auto& entry) { return !entry.second.counted.gone; });
  return series.jobs.retired + static_cast<std::uint64_t>(recorded);
}

/// By resource.
std::map<metrics::Symbol, std::uint64_t> held_time(const metrics::Series& series) {
  std::map<metrics::Symbol, std::uint64_t> held;
  for (const auto& rows : series.totals.held) {
    for (const auto& [resource, time] : rows.second) held[resource] += time.sum();
  }
  return held;
}

std::vector<Row> hours_table(const metrics::LedgerState& state) {
  std::vector<Row> rows{{"NAMESPACE", "FRAMEWORK", "RESOURCE", "HOURS"}};
  for (const auto& [key, series] : state.series) {
    for (const auto& [resource, time] : held_time(series))
      rows.push_back(
          {*key.job_namespace,
           *key.kind == metrics::pods_of_no_job ? "none" : std::string(metrics::framework_of(key.kind)),
           *resource, metrics::hours_text(time, 2)});
  }
  std::sort(rows.begin() + 1, rows.end());
  return rows;
}

}  // namespace

std::string ledger_text(const metrics::StoredLedger& ledger, std::size_t bytes) {
  const auto summary = text_table({{"Format:", std::to_string(ledger.format)},
                                   {"Size:", fmt::format("{} of {} bytes", bytes, metrics::max_ledger_bytes)},
                                   {"Created:", json::time_text(ledger.state.created)},
                                   {"Last commit:", fmt::format("number {}, at {}", ledger.stamp.sequence,
                                                                json::time_text(ledger.stamp.written))}});
  std::vector<Row> series{
      {"NAMESPACE", "FRAMEWORK", "LIVE", "CREATED", "SUCCESSFUL", "FAILED", "DELETED", "RESTARTED"}};
  for (const auto& [key, one] : ledger.state.series) {
    if (*key.kind == metrics::pods_of_no_job) continue;
    auto& row = series.emplace_back(Row{*key.job_namespace, std::string(metrics::framework_of(key.kind)),
                                        std::to_string(live_jobs(one))});
    for (const auto counter : counter_columns) row.push_back(std::to_string(one.totals.counts[counter]));
  }
  std::sort(series.begin() + 1, series.end());
  std::vector<Row> cursors{{"WATCH", "NAMESPACE", "CURSOR"}};
  for (const auto& [scope, cursor] : ledger.state.cursors) {
    cursors.push_back({*scope.kind, scope.only_namespace.empty() ? "(all)" : *scope.only_namespace, cursor});
  }
  const auto hours = hours_table(ledger.state);
  return fmt::format("{}\n{}\n{}{}", summary, text_table(std::move(series)),
                     hours.size() > 1 ? text_table(hours) + '\n' : "", text_table(std::move(cursors)));
}

std::string ledger_json(const metrics::StoredLedger& ledger, std::size_t bytes) {
  std::vector<std::string> series;
  for (const auto& [key, one] : ledger.state.series) {
    if (*key.kind == metrics::pods_of_no_job) continue;
    json::Object object;
    object.text("namespace", *key.job_namespace)
        .text("framework", std::string(metrics::framework_of(key.kind)));
    for (const auto counter : counter_columns)
      object.raw(name(counter), std::to_string(one.totals.counts[counter]));
    json::Object jobs;
    for (const auto& [uid, record] : one.jobs.records) {
      if (!record.counted.gone) jobs.text(uid.str(), name(record.counted.state));
    }
    series.push_back(object.object("jobs", jobs).raw("retired", std::to_string(one.jobs.retired)).str());
  }
  const auto cursors = json::array(ledger.state.cursors, [](const auto& entry) {
    json::Object object;
    object.text("kind", *entry.first.kind).text("namespace", *entry.first.only_namespace);
    return object.text("resource_version", entry.second).str();
  });
  const auto rows = hours_table(ledger.state);
  const auto hours = json::array(std::span(rows).subspan(1), [](const Row& row) {
    json::Object object;
    object.text("namespace", row[0]).text("framework", row[1]).text("resource", row[2]);
    return object.raw("hours", row[3]).str();
  });
  json::Object object;
  object.raw("format", std::to_string(ledger.format)).raw("bytes", std::to_string(bytes));
  object.text("created", json::time_text(ledger.state.created));
  object.raw("sequence", std::to_string(ledger.stamp.sequence));
  object.text("written", json::time_text(ledger.stamp.written)).raw("hours", hours);
  return object.raw("series", json::array(series)).raw("cursors", cursors).str();
}

}  // namespace exporter
