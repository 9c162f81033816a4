// The list of jobs, with its filters.
#include <fmt/core.h>

#include <algorithm>

#include "exporter/options/checks.hpp"
#include "exporter/web/job_list.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/summary/job_filter.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;

constexpr std::size_t jobs_on_a_page = 50;
constexpr std::size_t offered_namespaces = 2'000;

metrics::JobFilter filter_of(const Query& query) {
  metrics::JobFilter filter{.states = flags::states_in("state", query["state"])};
  if (!query["user"].empty()) filter.user = query["user"];
  return filter;
}

JobSearch search_of(const Visit& visit) {
  const auto where = visit.query["namespace"];
  const auto node = visit.query["node"];
  const auto words = metrics::fields::lower(visit.query["q"]);
  if (!where.empty()) flags::check_name("namespace", where, true);
  if (!node.empty()) flags::check_name("node", node, false);
  const auto is_wanted = [where, words, uid = metrics::Uid::of(words)](const metrics::Identity& job) {
    return (where.empty() || *job.job_namespace == where) &&
           (words.empty() || metrics::fields::lower(job.name).find(words) != std::string::npos ||
            job.uid == uid);
  };
  return {is_wanted, !where.empty() || !words.empty() || !visit.query["user"].empty(),
          visit.watches(where) ? where : "", node};
}

/// Those that have had a job, or have held accelerators.
Markup namespace_links(const Visit& visit, std::set<metrics::Symbol> namespaces) {
  for (const auto& entry : visit.engine.ledger().state().series) namespaces.insert(entry.first.job_namespace);
  if (namespaces.empty()) return {};
  Markup links;
  for (std::size_t count = 0; const auto& where : namespaces) {
    if (++count <= offered_namespaces)
      links += html::link(visit.url_with({{"namespace", *where}, {"page", ""}}), *where) + html::text(" ");
  }
  return element("h2", "Earlier jobs") +
         element("p",
                 "Each namespace keeps the jobs of its last 30 days. Choose one to add them to this list.",
                 "dim") +
         element("div", links, "choices");
}

}  // namespace

Content jobs_page(Visit& visit) {
  const auto& query = visit.query;
  const auto filter = filter_of(query);
  const auto page = query.number("page", max_pages);
  FirstJobs jobs(page * jobs_on_a_page, query.sort(job_sort_keys()), visit.now());
  std::set<metrics::Symbol> namespaces;
  each_job(visit, search_of(visit), [&](metrics::JobSummary job) {
    namespaces.insert(job.job.job_namespace);
    if (filter.matches(job, visit.now())) jobs.add(std::move(job));
  });
  auto states = metrics::state_words();
  states.insert(states.begin(), "");
  const auto where = query["namespace"];
  auto body = html::form(visit.url("jobs"), {{"q", "Name contains, or UID", query["q"]},
                                             {"namespace", "Namespace", where},
                                             {"user", "User", query["user"]},
                                             {"state", "State", query["state"], "", states},
                                             {"node", "Node", query["node"]}});
  const auto shown = jobs.sorted();
  const auto first = std::min(shown.size(), (page - 1) * jobs_on_a_page);
  const auto* source = where.empty()           ? "what exists now and what failed in the last hour"
                       : visit.options.history ? "what exists now and the namespace's history"
                                               : "what exists now, since no history is kept";
  body += element("p", fmt::format("{} found, among {}.", jobs.total(), source), "dim");
  if (first < shown.size() || jobs.total() == 0) body += job_table(visit, shown.subspan(first));
  body += visit.pager(jobs.total(), jobs_on_a_page);
  return {"Jobs", where.empty() ? body + namespace_links(visit, std::move(namespaces))
                                : body + visit.command("inspect --history -n " + where)};
}

}  // namespace exporter::site
