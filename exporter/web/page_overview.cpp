// The first page: how many there are of each kind of trouble, and the worst few.
#include <fmt/core.h>

#include "exporter/render/figures.hpp"
#include "exporter/web/health.hpp"
#include "exporter/web/job_list.hpp"
#include "exporter/web/node_table.hpp"
#include "exporter/web/pictures.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;

constexpr std::size_t worst_few = 5;

/// Without a `url`, the card is no link.
Markup card(std::uint64_t count, std::string_view words, const std::string& url = {}, bool is_bad = false) {
  return html::tag(url.empty() ? "div" : "a", {{"href", url}, {"title", fmt::format("{} {}", count, words)}},
                   element("b", std::to_string(count), is_bad && count > 0 ? "bad" : "") +
                       html::text(fmt::format(" {}", words)));
}

Markup counter_cards(const Visit& visit) {
  const auto& committed = visit.snapshot->committed;
  if (!committed) return {};
  Markup cards;
  for (const auto counter : counter_columns) {
    std::uint64_t sum = 0;
    for (const auto& entry : committed->totals) sum += entry.second.counts[counter];
    cards += card(sum, name(counter));
  }
  return element("div", cards, "cards");
}

Markup all_of_them(std::size_t total, const std::string& url) {
  return total > worst_few ? element("p", html::link(url, fmt::format("All {}", total))) : Markup();
}

}  // namespace

Content overview_page(Visit& visit) {
  const auto now = visit.now();
  FirstJobs stuck(worst_few, {}, now);
  FirstJobs failed(worst_few, {"for"}, now);
  FirstJobs waiting(worst_few, {.key = "for", .reverse = true}, now);
  std::size_t running = 0;
  std::size_t unjudged = 0;
  metrics::Accelerators demand;
  each_job(visit, {}, [&](const metrics::JobSummary& job) {
    const auto& report = job.present();
    if (is_stuck(report, now)) stuck.add(job);
    if (job.state == metrics::JobState::failed && *job.last_event() + std::chrono::hours(1) >= now)
      failed.add(job);
    if (report.waiting() != nullptr) waiting.add(job);
    if (report.waiting() != nullptr) add(demand, *report.requested);
    running += job.state == metrics::JobState::running && !job.deleted ? 1 : 0;
    unjudged += !report.diagnosis && !job.deleted && !is_finished(job.state) ? 1 : 0;
  });
  auto nodes = node_lines(visit);
  std::erase_if(nodes, [](const auto& line) { return !line.second.is_unwell(); });

  const auto in_state = [&](const char* state, const char* sort = "") {
    return visit.url("jobs", {{"state", state}, {"sort", sort}});
  };
  auto body = counter_cards(visit) +
              element("div",
                      card(running, "running now", in_state("running")) +
                          card(stuck.total(), "stuck", in_state("stuck"), true) +
                          card(failed.total(), "failed in the last hour", in_state("failed", "for"), true) +
                          card(waiting.total(), "queued", in_state("waiting")) +
                          card(nodes.size(), "nodes to take out", visit.url("nodes"), true),
                      "cards") +
              accelerators_now(visit);
  body += element("h2", "Jobs that need attention") + job_table(visit, stuck.sorted()) +
          all_of_them(stuck.total(), in_state("stuck"));
  if (unjudged > 0)
    body +=
        element("p", fmt::format("Jobs not judged, because their pods cannot be seen: {}.", unjudged), "dim");
  body += element("h2", "Failed in the last hour") + job_table(visit, failed.sorted()) +
          all_of_them(failed.total(), in_state("failed", "for"));
  body += element("h2", "Faulty and suspect nodes") + node_table(visit, nodes, worst_few) +
          all_of_them(nodes.size(), visit.url("nodes"));
  body += element("h2", "Jobs that are queued") + job_table(visit, waiting.sorted()) +
          all_of_them(waiting.total(), in_state("waiting"));
  if (waiting.total() > 1 && !demand.empty())
    body += element("p", "Together they ask for " + accelerators_text(demand) + '.', "dim");
  visit.reader.pause();
  return {"Overview", body + hours_this_month(visit) + health(visit)};
}

}  // namespace exporter::site
