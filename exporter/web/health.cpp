#include "exporter/web/health.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/figures.hpp"
#include "exporter/render/text.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::text;
using metrics::WatchReport;
using metrics::WatchStatus;

std::string ago(metrics::Time then, metrics::Time now) { return age_text(then, now) + " ago"; }

const metrics::SelfReport& self_of(const Visit& visit) {
  static const metrics::SelfReport none;
  const auto& self = visit.snapshot->self;
  return self ? *self : none;
}

bool is_troubled(const WatchReport& watch) {
  return watch.status != WatchStatus::ok && watch.status != WatchStatus::absent;
}

/// The first few, and the error of the first. Empty if there is none.
std::string troubled_watches(const Visit& visit, bool of_evidence) {
  constexpr std::size_t most = 4;
  std::vector<const WatchReport*> found;
  for (const auto& watch : self_of(visit).watches) {
    if (is_troubled(watch) && watch.is_evidence == of_evidence) found.push_back(&watch);
  }
  if (found.empty()) return {};
  const auto& first = *found.front();
  return fmt::format("{} ({}{}{})",
                     first_few(found, most, [](const auto* watch) { return describe(*watch); }),
                     first.status ? name(*first.status) : "starting",
                     first.error.empty() || of_evidence ? "" : ": ", of_evidence ? "" : first.error);
}

Markup ledger_summary(const Visit& visit) {
  const auto& committed = visit.snapshot->committed;
  if (visit.options.read_only)
    return element("p", "Read-only: the totals are in memory, and no ledger is stored.");
  if (!committed) return {};
  const auto bytes = self_of(visit).ledger_bytes;
  auto said = element(
      "p", fmt::format("Ledger: ConfigMap {}, {} bytes ({:.1f}% of its limit). Last commit: number {}, {}.",
                       visit.reader.cluster().state_path(), bytes,
                       100.0 * static_cast<double>(bytes) / metrics::max_ledger_bytes,
                       committed->stamp.sequence, ago(committed->stamp.written, visit.now())));
  if (committed->gaps.empty()) return said;
  const auto& [kind, latest] =
      *std::ranges::max_element(committed->gaps, {}, [](const auto& entry) { return entry.second.last; });
  return said +
         element(
             "p",
             fmt::format(
                 "The last gap in a watch was {}, in {}. Jobs that came and went within it are not counted.",
                 ago(*latest.last, visit.now()), *kind),
             "dim");
}

Markup watch_table(const Visit& visit) {
  constexpr std::size_t most = 40;
  auto watches = self_of(visit).watches;
  std::ranges::stable_sort(watches, {}, [](const WatchReport& watch) {
    return is_troubled(watch) ? 0 : watch.status == WatchStatus::ok ? 1 : 2;
  });
  std::vector<html::Cells> rows;
  for (const auto& watch : std::span(watches).first(std::min(watches.size(), most))) {
    rows.push_back({text(describe(watch)),
                    text(watch.status ? name(*watch.status) : "starting") +
                        html::aside(is_troubled(watch)                    ? watch.error
                                    : watch.status == WatchStatus::absent ? "not installed in this cluster"
                                                                          : ""),
                    text(watch.synced ? ago(*watch.synced, visit.now()) : "")});
  }
  const auto troubled = std::ranges::count_if(watches, is_troubled);
  const auto working = std::ranges::count(watches, std::optional(WatchStatus::ok), &WatchReport::status);
  return html::tag(
      "details", {{"open", troubled > 0 ? "open" : ""}},
      element("summary", fmt::format("Watches: {} work, {} do not", working, troubled)) +
          html::table({{"Kind"}, {"Status"}, {"Last heard from"}}, rows) +
          html::aside(watches.size() > most ? fmt::format("and {} more", watches.size() - most) : ""));
}

}  // namespace

std::vector<std::string> blind_spots(const Visit& visit) {
  const auto& self = self_of(visit);
  std::vector<std::string> found;
  if (const auto watches = troubled_watches(visit, false); !watches.empty())
    found.push_back(fmt::format(
        "This page may be incomplete or out of date, because these cannot be watched: {}.", watches));
  if (!visit.snapshot->committed)
    found.push_back(fmt::format("The ledger in ConfigMap {} has not been read or written yet.",
                                visit.reader.cluster().state_path()));
  if (constexpr double long_wait = 30; self.pending_seconds >= long_wait)
    found.push_back(
        fmt::format("Changes have waited {:.0f} s for a commit, so counts and failures are out of date.",
                    self.pending_seconds));
  if (self.meter_lag && self.meter_lag->behind >= std::chrono::minutes(2))
    found.push_back(fmt::format("Hours are {} s behind, and so may be what is known of pods.",
                                self.meter_lag->behind.count()));
  if (!visit.options.selection.pods)
    found.emplace_back("Pods are not watched, so problems, hours and nodes are not known.");
  return found;
}

Markup scope_note(const Visit& visit) {
  const auto& selection = visit.options.selection;
  std::string note;
  if (!selection.namespaces.empty())
    note += fmt::format("Only these namespaces are watched: {}. ", joined(selection.namespaces, ", "));
  if (selection.families != metrics::kind_families())
    note += fmt::format("Only these kinds of job are counted: {}. ", joined(selection.families, ", "));
  if (const auto watches = troubled_watches(visit, true); !watches.empty())
    note += fmt::format("Reasons may be less exact without {}.", watches);
  return element("p", html::aside(note));
}

Markup health(const Visit& visit) {
  return element("h2", "The exporter") + ledger_summary(visit) + watch_table(visit);
}

}  // namespace exporter::site
