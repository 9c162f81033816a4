#include "exporter/web/status_page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/base/job_row.hpp"
#include "exporter/base/text.hpp"

namespace exporter {
namespace {

using metrics::Snapshot;
using metrics::WatchStatus;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="refresh" content="10"><title>training-job-exporter</title><style>
:root{color-scheme:light dark;--line:#8884;--dim:#667080;--good:#1a7f37;--bad:#cf222e}
@media(prefers-color-scheme:dark){:root{--dim:#9aa4b0;--good:#4ac26b;--bad:#ff7b72}}
body{font:14px/1.45 system-ui,sans-serif;max-width:72rem;margin:1.5rem auto;padding:0 1rem}
h1{font-size:1.4rem;margin:0}h2{font-size:1.05rem;margin:1.6rem 0 .3rem}p{margin:.3rem 0}
.scroll{overflow-x:auto}table{border-collapse:collapse;width:100%}
th,td{text-align:left;padding:.25rem 1rem .25rem 0;border-bottom:1px solid var(--line)}
th,.dim{color:var(--dim);font-weight:400}.number{text-align:right;font-variant-numeric:tabular-nums}
.good{color:var(--good);font-weight:600}.bad{color:var(--bad);font-weight:600}
</style></head><body>
)";

/// The only way that text gets onto the page, so all of it is escaped.
std::string element(std::string_view tag, std::string_view text, std::string_view style = {}) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, style.empty() ? "" : fmt::format(" class=\"{}\"", style),
                     html_text(text));
}

struct Column {
  std::string_view title;
  std::string_view style{};
};

/// `rows` are the first of `total`.
std::string section(std::string_view title, const std::vector<Column>& columns, const std::vector<Row>& rows,
                    std::size_t total, std::string_view if_empty) {
  auto html = element("h2", title);
  if (rows.empty()) return html + element("p", if_empty, "dim");
  html += R"(<div class="scroll"><table><tr>)";
  for (const auto& column : columns) {
    html += element("th", column.title, column.style == "number" ? "number" : "");
  }
  for (const auto& row : rows) {
    html += "</tr>\n<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) html += element("td", row[i], columns[i].style);
  }
  html += "</tr></table></div>\n";
  return total > rows.size() ? html + element("p", fmt::format("and {} more", total - rows.size()), "dim")
                             : html;
}

std::string ago(metrics::Time then, metrics::Time now) { return age_text(then, now) + " ago"; }

std::string ledger_summary(const Snapshot& snapshot, const metrics::SelfReport& self,
                           const std::string& place) {
  if (place.empty()) return element("p", "Read-only: the totals are in memory, and no ledger is stored.");
  if (!snapshot.committed) {
    return element("p", fmt::format("The ledger in ConfigMap {} has not been read or written yet.", place),
                   "bad");
  }
  const auto& stamp = snapshot.committed->stamp;
  auto html = element(
      "p", fmt::format("Ledger: ConfigMap {}, {} bytes ({:.1f}% of its limit). Last commit: number {}, {}.",
                       place, self.ledger_bytes,
                       100.0 * static_cast<double>(self.ledger_bytes) / metrics::max_ledger_bytes,
                       stamp.sequence, ago(stamp.written, snapshot.taken)));
  if (self.pending_seconds < 30) return html;
  return html +
         element("p",
                 fmt::format("Changes have been waiting for a commit for {:.0f} s.", self.pending_seconds),
                 "bad");
}

/// The rows of the worst of the jobs that are `wanted`, and how many there are in all.
template <class Wanted, class MakeRow>
std::pair<std::vector<Row>, std::size_t> worst(const Snapshot& snapshot, Wanted wanted, MakeRow make_row) {
  std::vector<const metrics::JobReport*> jobs;
  for (const auto& report : snapshot.live_jobs.jobs) {
    if (wanted(*report)) jobs.push_back(report.get());
  }
  const auto shown = std::min(jobs.size(), max_status_rows);
  std::ranges::partial_sort(jobs, jobs.begin() + static_cast<std::ptrdiff_t>(shown),
                            [&](const auto* a, const auto* b) { return is_worse(*a, *b, snapshot.taken); });
  std::vector<Row> rows;
  for (const auto* report : std::span(jobs).first(shown)) rows.push_back(make_row(*report));
  return {std::move(rows), jobs.size()};
}

std::string gaps(const Snapshot& snapshot) {
  if (!snapshot.committed || snapshot.committed->gaps.empty()) return {};
  const auto& [kind, latest] = *std::ranges::max_element(snapshot.committed->gaps, {},
                                                         [](const auto& entry) { return entry.second.last; });
  return element(
      "p",
      fmt::format("The last gap in history was {}, in {}. Jobs that came and went within it are not counted.",
                  ago(*latest.last, snapshot.taken), *kind),
      "dim");
}

std::string line(const Snapshot& snapshot) {
  const auto [rows, count] = worst(
      snapshot, [](const auto& report) { return report.waiting() != nullptr; },
      [&](const metrics::JobReport& report) {
        const auto& job = *report.job;
        const auto& waiting = *report.waiting();
        return Row{*job.job_namespace,
                   job.name,
                   *job.kind,
                   job.tags->queue,
                   std::string(name(waiting.reason)),
                   waiting.since ? ago(*waiting.since, snapshot.taken) : ""};
      });
  return section("Jobs that wait in line",
                 {{"Namespace"}, {"Job"}, {"Kind"}, {"Queue"}, {"Waits for"}, {"Since"}}, rows, count,
                 "None.");
}

std::string attention(const Snapshot& snapshot) {
  const auto [rows, count] = worst(
      snapshot, [](const auto& report) { return !report.problems().empty(); },
      [](const metrics::JobReport& report) {
        auto row = job_row(report);
        row.push_back(*report.problems().front().node);
        return row;
      });
  const auto unjudged =
      std::ranges::count_if(snapshot.live_jobs.jobs, [](const auto& report) { return !report->diagnosis; });
  auto html = section("Jobs that need attention",
                      {{"Namespace"},
                       {"Job"},
                       {"Kind"},
                       {"State"},
                       {"Replicas"},
                       {"Accelerators", "number"},
                       {"Problem", "bad"},
                       {"Reason"},
                       {"Node"}},
                      rows, count, "None.");
  if (unjudged == 0) return html;
  return html + element("p", fmt::format("Jobs not judged, because their pods cannot be seen: {}.", unjudged),
                        "dim");
}

std::string totals(const Snapshot& snapshot) {
  if (!snapshot.committed) return {};
  const auto row = [](std::string where, std::string_view framework, const metrics::Counts& counts) {
    Row cells{std::move(where), std::string(framework)};
    for (const auto counter : counter_columns) {
      cells.push_back(std::to_string(counts[counter]));
    }
    return cells;
  };
  const auto& all = snapshot.committed->totals;
  std::vector<Row> rows;
  metrics::Counts sum;
  for (const auto& [key, one] : all) {
    if (*key.kind == metrics::pods_of_no_job) continue;
    if (rows.size() < max_status_rows) {
      rows.push_back(row(*key.job_namespace, framework_text(key.kind), one.counts));
    }
    for (const auto counter : counter_columns) sum[counter] += one.counts[counter];
  }
  std::ranges::sort(rows);
  if (all.size() > 1) rows.insert(rows.begin(), row("All", "", sum));
  return section("Totals",
                 {{"Namespace"},
                  {"Framework"},
                  {"Created", "number"},
                  {"Successful", "number"},
                  {"Failed", "number"},
                  {"Deleted", "number"},
                  {"Restarted", "number"}},
                 rows, all.size() + (all.size() > 1 ? 1 : 0), "No job has been seen yet.");
}

std::string watches(const Snapshot& snapshot, std::vector<metrics::Feed> feeds) {
  const auto urgency = [](const metrics::Feed& feed) {
    return feed.status == WatchStatus::absent ? 2 : feed.status == WatchStatus::ok ? 1 : 0;
  };
  std::ranges::stable_sort(feeds, {}, urgency);
  std::vector<Row> rows;
  for (const auto& feed : std::span(feeds).first(std::min(feeds.size(), max_status_rows))) {
    rows.push_back({describe(feed), std::string(feed.status ? name(*feed.status) : "starting"),
                    feed.synced ? ago(*feed.synced, snapshot.taken) : "",
                    urgency(feed) == 0 ? feed.error : ""});
  }
  return section("Watches", {{"Kind"}, {"Status"}, {"Last heard from"}, {"Error", "bad"}}, rows, feeds.size(),
                 "");
}

std::string standby(const metrics::SelfReport& self, const std::string& place) {
  auto html =
      element("p", fmt::format("This replica does not hold Lease {}, so it serves no job series.", place));
  if (self.other_leader.empty())
    return html + element("p", "No other replica is known to hold it either.", "bad");
  // An identity is the host name, which is the pod's, and a random part.
  const auto pod = self.other_leader.substr(0, self.other_leader.rfind('_'));
  return html + element("p", fmt::format("The pod {} leads. To see its page:", pod)) +
         element("pre", fmt::format("kubectl -n {} port-forward pod/{} 8080",
                                    place.substr(0, place.find('/')), pod));
}

}  // namespace

std::string status_page(const Snapshot& snapshot, const metrics::SelfReport& self,
                        const std::string& ledger_place) {
  auto html = std::string(head) + element("h1", "training-job-exporter");
  html += fmt::format(R"(<p>{} &middot; {} &middot; <a href="metrics">metrics</a></p>)",
                      self.leader ? element("span", "Leader", "good") : element("span", "Standby"),
                      element("span", "version " + self.version));
  if (self.leader) {
    html += ledger_summary(snapshot, self, ledger_place) + gaps(snapshot) + attention(snapshot) +
            line(snapshot) + totals(snapshot) + watches(snapshot, self.feeds);
  } else {
    html += standby(self, ledger_place);
  }
  return html + "</body></html>\n";
}

}  // namespace exporter
