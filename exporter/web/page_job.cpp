// The page of one job: the story of `explain`, from objects that are fetched for it.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "exporter/gather/books.hpp"
#include "exporter/gather/one_job.hpp"
#include "exporter/render/text.hpp"
#include "exporter/story/story.hpp"
#include "exporter/web/job_list.hpp"
#include "exporter/web/replica_picture.hpp"
#include "metrics/summary/bill.hpp"
#include "metrics/summary/from_pages.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::text;
using metrics::JobSummary;

std::optional<JobSummary> find_listed(Visit& visit) {
  const metrics::Symbol where = visit.path.at(1);
  const auto uid = metrics::Uid::of(visit.path.at(2));
  JobSearch search{
      [&](const metrics::Identity& job) { return job.uid == uid && job.job_namespace == where; }};
  const auto* known = visit.engine.inventory().find(uid);
  search.with_archived = known != nullptr && known->archived;
  std::optional<JobSummary> found;
  const auto take = [&](JobSummary job) { found = std::move(job); };
  each_job(visit, search, take);
  search.history_of = where;
  if (!found && visit.watches(*where)) each_job(visit, search, take);
  return found;
}

/// The part of the server's ledger that the story of `job` needs.
metrics::LedgerState ledger_around(const JobSummary& job, const metrics::LedgerState& whole) {
  metrics::LedgerState part{.created = whole.created, .meters = whole.meters, .nodes = whole.nodes};
  if (const auto* record = whole.record(job.job.series(), job.job.uid))
    part.series[job.job.series()].jobs.records[job.job.uid] = *record;
  std::ranges::copy_if(whole.incidents, std::back_inserter(part.incidents),
                       [&](const auto& one) { return one.job_name == job.job.name; });
  std::ranges::copy_if(whole.outbox.entries, std::back_inserter(part.outbox.entries),
                       [&](const auto& one) { return one.job.name == job.job.name; });
  if (job.updated || job.deleted) {
    auto& entry = part.outbox.entries.emplace_back(job);
    entry.updated = entry.updated.or_else(whole.position_in(job.job.job_namespace));
  }
  return part;
}

Focus focus_on(const Visit& visit, const JobSummary& job) {
  const auto& inventory = visit.engine.inventory();
  Focus focus{job.job, job.is_workload, visit.options.history};
  focus.ledger = ledger_around(job, visit.engine.ledger().state());
  focus.nodes = inventory.node_index();
  if (!job.present().diagnosis && !job.deleted) return focus;
  const auto* entry = job.is_workload ? nullptr : inventory.find(job.job.uid);
  auto& names = focus.pods.emplace();
  for (const auto* pod : entry != nullptr
                             ? inventory.view(*entry).pods
                             : inventory.pods().jobless_of({job.job.uid, job.job.job_namespace})) {
    if (!pod->gone) names.push_back(pod->name);
  }
  return focus;
}

/// Nothing of the server's own connection gets into a command that the page prints.
Options options_for(const Visit& visit, const JobSummary& job) {
  Options options = visit.options;
  options.kubeconfig = options.context = "";
  options.selection.namespaces = {*job.job.job_namespace};
  options.selection.all_events = true;
  options.selection.namespace_objects = false;
  options.reading.unlisted_reasons = metrics::ReadOptions().unlisted_reasons;
  return options;
}

std::string title_of(const JobSummary& job) {
  return fmt::format("{} {}/{}", *job.job.kind, *job.job.job_namespace, job.job.name);
}

Markup link_to_hours(const Visit& visit, const std::string& where) {
  return html::link(visit.url("usage", {{"namespace", where}, {"by", "job"}}), "Hours by job in " + where);
}

/// A workload, or a job that is only known by its UID, with the name and the hours of its rows. It has no
/// hours if some may be missing.
JobSummary from_the_book(Visit& visit, JobSummary wanted) {
  auto books = books_of_server(visit.reader, visit.options, visit.engine.ledger().settled_state());
  wanted.is_workload = true;
  complete_from_pages({&wanted, 1}, books.books.front(), visit.now());
  if (!books.faults.empty()) wanted.time_held.clear();
  return wanted;
}

/// For a workload of which no pod has failed, and for a job that has left its history.
Content page_from_the_book(Visit& visit) {
  const auto& where = visit.path.at(1);
  const auto billed = from_the_book(visit, {{metrics::Uid::of(visit.path.at(2)), {}, where, {}, {}}});
  if (billed.job.name.empty()) {
    throw NotFound(
        fmt::format("No job with this UID is known in namespace {}. A history keeps a job for 30 days. {}",
                    where, joined(visit.warnings, " ")));
  }
  auto body = element(
      "p", "Only the bill still knows it. A workload gets into the history only if one of its pods fails.");
  if (!billed.user.empty()) body += element("p", "User: " + billed.user);
  for (const auto& [resource, time] : billed.time_held)
    body += element("p", fmt::format("Held: {} hours of {}",
                                     metrics::hours_text(static_cast<std::uint64_t>(time), 1), *resource));
  return {title_of(billed), body + element("nav", link_to_hours(visit, where), "choices")};
}

std::string_view style_of(Tone tone) {
  return tone == Tone::bad ? "bad" : tone == Tone::good ? "good" : tone == Tone::pending ? "pending" : "";
}

/// The runbook is Markdown.
Markup with_code_spans(const std::string& advice) {
  Markup all;
  std::istringstream input(advice);
  bool is_code = false;
  for (std::string part; std::getline(input, part, '`'); is_code = !is_code)
    all += is_code ? element("kbd", part) : text(part);
  return all;
}

/// `picture` comes before the table of replicas, else before whatever follows the verdict.
Markup story_markup(const Story& story, Markup picture) {
  using Part = Passage::Part;
  Markup all;
  std::vector<html::Cells> rows;
  for (const auto& passage : story) {
    const auto lead = element("b", passage.lead, style_of(passage.tone));
    if (!rows.empty() && passage.part == Part::quote) {
      rows.back().back() += html::quotation(passage.text);
      continue;
    }
    if (!rows.empty() && passage.part != Part::moment && passage.part != Part::replicas) {
      using Columns = std::vector<html::Column>;
      const bool of_moments = rows.front().size() == 3;
      all += html::table(of_moments ? Columns{{"When"}, {"What"}, {"Where"}}
                                    : Columns{{"Count"}, {"Role"}, {"Status"}, {"Pods"}},
                         std::exchange(rows, {}));
    }
    if (passage.part != Part::title && passage.tone == Tone::heading) all += std::exchange(picture, {});
    switch (passage.part) {
      case Part::title:
      case Part::gap:
        break;
      case Part::state:
        all += element("p", lead + text(passage.text));
        break;
      case Part::heading:
        all += element(
            "h2",
            text(passage.text.empty() ? passage.lead.substr(0, passage.lead.size() - 1) : passage.lead) +
                element("span", ' ' + passage.text),
            style_of(passage.tone));
        break;
      case Part::line:
      case Part::detail:
        all += element("p", passage.text);
        break;
      case Part::advice:
        all += element("p", with_code_spans(passage.text));
        break;
      case Part::quote:
        all += html::quotation(passage.text);
        break;
      case Part::moment:
        rows.push_back({element("span", passage.cells.at(0), "snug"), element("span", lead, "snug"),
                        text(passage.text)});
        break;
      case Part::replicas:
        rows.push_back({text(passage.cells.at(0)), text(passage.cells.at(1)),
                        element("span", passage.cells.at(2), style_of(passage.tone)),
                        text(passage.cells.at(3))});
        break;
      case Part::command:
        all += element("h2", "Next") + element("code", passage.text);
        break;
    }
  }
  return all;
}

Markup related_links(const Visit& visit, const JobSummary& job, const metrics::JobView& view) {
  constexpr std::size_t most_nodes = 8;
  const auto& where = *job.job.job_namespace;
  auto links =
      html::link(visit.url("jobs", {{"namespace", where}, {"q", job.job.name}}), "Jobs of this name") +
      link_to_hours(visit, where);
  std::set<metrics::Symbol> nodes{job.failure ? job.failure->node : ""};
  for (const auto& problem : job.present().problems()) nodes.insert(problem.node);
  for (const auto* pod : view.pods) {
    if (nodes.size() <= most_nodes) nodes.insert(pod->node);
  }
  for (const auto& node : nodes)
    links += node.empty() ? Markup() : html::link(visit.node_url(node), "Node " + *node);
  return element("nav", links, "choices");
}

}  // namespace

Content job_page(Visit& visit) {
  const auto listed = find_listed(visit);
  if (!listed) return page_from_the_book(visit);
  const auto& where = visit.path.at(1);
  const auto title = title_of(*listed);
  const auto explain =
      visit.command(fmt::format("explain -n {} {}", shell_word(where), listed->job.uid.str()));
  // The server's own row stands in for a story that cannot be fetched, and tells of a deleted job's orphans.
  const auto row = job_table(visit, {&*listed, 1});
  const auto options = options_for(visit, *listed);
  Findings findings;
  try {
    findings = gather_one(visit.reader, options, focus_on(visit, *listed));
    for (auto& job : findings.jobs) {
      if (job.is_workload && job.time_held.empty()) job.time_held = from_the_book(visit, job).time_held;
    }
  } catch (const std::runtime_error& error) {
    visit.warnings.push_back(
        fmt::format("The job's objects cannot be fetched, so this is all that the exporter remembers: {}.",
                    error.what()));
  }
  if (findings.jobs.empty()) return {title, row + explain};

  const auto& job = findings.jobs.front();
  const auto view = findings.view_of(job);
  auto body = listed->deleted && !listed->present().problems().empty() ? row : Markup();
  body += story_markup(story_of(job, findings, options), replica_picture(job, view, findings.now)) + explain +
          related_links(visit, job, view);
  if (const auto& earlier = findings.failed_namesake)
    body += element("p", text("The earlier job that failed: ") + visit.job_link(earlier->job));
  for (const auto& note : findings.notes) body += html::aside("Note: " + note.text + '.');
  return {title, body};
}

}  // namespace exporter::site
