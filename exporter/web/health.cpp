// The sections of the status page that are about the exporter itself.

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/figures.hpp"
#include "exporter/web/status_sections.hpp"

namespace exporter::status {
namespace {

using html::Cells;
using html::element;
using html::Markup;
using html::text;
using metrics::Snapshot;
using metrics::WatchStatus;

std::string ago(metrics::Time then, metrics::Time now) { return age_text(then, now) + " ago"; }

bool is_troubled(const metrics::WatchReport& watch) {
  return watch.status != WatchStatus::ok && watch.status != WatchStatus::absent;
}

Markup ledger_summary(const Snapshot& snapshot, const metrics::SelfReport& self, const std::string& place) {
  if (place.empty()) return element("p", "Read-only: the totals are in memory, and no ledger is stored.");
  if (!snapshot.committed)
    return element("p", fmt::format("The ledger in ConfigMap {} has not been read or written yet.", place),
                   "bad");
  const auto& stamp = snapshot.committed->stamp;
  return element(
      "p", fmt::format("Ledger: ConfigMap {}, {} bytes ({:.1f}% of its limit). Last commit: number {}, {}.",
                       place, self.ledger_bytes,
                       100.0 * static_cast<double>(self.ledger_bytes) / metrics::max_ledger_bytes,
                       stamp.sequence, ago(stamp.written, snapshot.taken)));
}

Markup counts(const Snapshot& snapshot) {
  if (!snapshot.committed) return {};
  std::string sums;
  for (const auto counter : counter_columns) {
    std::uint64_t sum = 0;
    for (const auto& entry : snapshot.committed->totals) sum += entry.second.counts[counter];
    sums += fmt::format("{}{} {}", sums.empty() ? "" : ", ", sum, name(counter));
  }
  auto said = element("p", "Counted so far: " + sums + '.');
  const auto& gaps = snapshot.committed->gaps;
  if (gaps.empty()) return said;
  const auto& [kind, latest] =
      *std::ranges::max_element(gaps, {}, [](const auto& entry) { return entry.second.last; });
  return said +
         element(
             "p",
             fmt::format(
                 "The last gap in a watch was {}, in {}. Jobs that came and went within it are not counted.",
                 ago(*latest.last, snapshot.taken), *kind),
             "dim");
}

Markup watch_table(const Snapshot& snapshot, std::vector<metrics::WatchReport> watches) {
  std::ranges::stable_sort(watches, {}, [](const metrics::WatchReport& watch) {
    return is_troubled(watch) ? 0 : watch.status == WatchStatus::ok ? 1 : 2;
  });
  std::vector<Cells> rows;
  for (const auto& watch : std::span(watches).first(std::min(watches.size(), html::max_rows))) {
    rows.push_back({text(describe(watch)),
                    text(watch.status ? name(*watch.status) : "starting") +
                        html::aside(is_troubled(watch)                    ? watch.error
                                    : watch.status == WatchStatus::absent ? "not installed in this cluster"
                                                                          : ""),
                    text(watch.synced ? ago(*watch.synced, snapshot.taken) : "")});
  }
  const auto troubled = std::ranges::count_if(watches, is_troubled);
  const auto summary = element(
      "summary",
      fmt::format("Watches: {} work, {} do not",
                  std::ranges::count(watches, std::optional(WatchStatus::ok), &metrics::WatchReport::status),
                  troubled));
  return Markup{troubled > 0 ? "<details open>" : "<details>"} + summary +
         html::table({"Kind", "Status", "Last heard from"}, rows, watches.size(), "") + Markup{"</details>"};
}

}  // namespace

Markup alarm(const Snapshot& snapshot, const metrics::SelfReport& self) {
  if (self.pending_seconds >= 30)
    return element(
        "p",
        fmt::format(
            "Changes have been waiting for a commit for {:.0f} s, so failures and hours are out of date.",
            self.pending_seconds),
        "bad");
  const bool blind = std::ranges::any_of(
      self.watches, [](const auto& watch) { return is_troubled(watch) && !watch.is_evidence; });
  return blind || !snapshot.committed ? element("p",
                                                "The exporter cannot see everything, so this page is "
                                                "incomplete. Its last section says why.",
                                                "bad")
                                      : Markup();
}

Markup health(const Snapshot& snapshot, const metrics::SelfReport& self, const std::string& place) {
  return element("h2", "The exporter") + ledger_summary(snapshot, self, place) + counts(snapshot) +
         watch_table(snapshot, self.watches);
}

}  // namespace exporter::status
