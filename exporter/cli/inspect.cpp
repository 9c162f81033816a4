#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "exporter/cli/commands.hpp"
#include "exporter/cli/gather_books.hpp"
#include "exporter/cli/inspect_output.hpp"
#include "exporter/cli/output.hpp"
#include "exporter/cli/save.hpp"
#include "exporter/gather/gather.hpp"
#include "exporter/render/text.hpp"
#include "json/writer.hpp"
#include "metrics/exposition/exposition.hpp"
#include "metrics/ledger/incidents.hpp"
#include "metrics/summary/job_json.hpp"
#include "metrics/summary/restored.hpp"

namespace exporter {
namespace {

using metrics::JobSummary;

metrics::JobFilter filter_at(const InspectOptions& options, metrics::Time now) {
  auto filter = options.filter;
  if (options.within) filter.since = std::chrono::floor<std::chrono::seconds>(now - *options.within);
  if (options.older_than) filter.until = std::chrono::floor<std::chrono::seconds>(now - *options.older_than);
  return filter;
}

/// Says what the entries that `filter` selects may lack. `findings` must still have all jobs.
void note_reach(Findings& findings, const metrics::JobFilter& filter) {
  const auto now = findings.now;
  const auto note = [&](std::string text) { findings.notes.push_back({About::history, std::move(text)}); };
  const auto reach = std::max(*findings.history_since, now - metrics::history_lifetime);
  // A quiet day before the first entry says nothing.
  if (const auto first = filter.since.or_else(filter.until);
      first && *first < std::max(reach - std::chrono::days(1), now - metrics::history_lifetime))
    note(fmt::format("the history only reaches back to {}, and keeps 30 days at most",
                     json::time_text(reach)));
  std::erase_if(findings.full_histories, [&](const auto& full) { return full.second < filter.since; });
  if (const auto& full = findings.full_histories; !full.empty()) {
    note(fmt::format("the history of {}{} is full, and has dropped entries up to {}", *full.begin()->first,
                     full.size() > 1 ? fmt::format(", like {} more,", full.size() - 1) : "",
                     json::time_text(*full.begin()->second)));
  }
  std::size_t in_doubt = 0;
  std::size_t under_way = 0;
  for (auto one : findings.jobs) {
    in_doubt += one.updated && !filter.matches(one, now) && filter.is_in_doubt(one, now) ? 1 : 0;
    const bool is_missing =
        (!std::exchange(one.updated, now) || one.time_held.empty()) && one.present().accelerators_held() > 0;
    under_way += is_missing && filter.matches(one, now) ? 1 : 0;
  }
  if (in_doubt > 0)
    note(fmt::format("{} entries are left out and may belong here: not all of their labels were kept",
                     in_doubt));
  if (under_way > 0)
    note(fmt::format("{} that hold accelerators now have no hours here yet, so the total lacks those",
                     under_way));
}

/// The live jobs that the flags select, or with --history those that have an entry.
Findings gather_selected(const InspectOptions& options) {
  // The ages of the flags need the API server's clock, so they only apply afterwards.
  const auto may_match = [&](const JobSummary& entry) {
    return options.filter.matches(entry, {}) || options.filter.is_in_doubt(entry, {});
  };
  auto findings = gather(
      options, {.all_namespaces = options.all_namespaces,
                .histories = options.history ? Request::Histories::all : Request::Histories::of_live_jobs,
                .wants_entry = may_match,
                .sources = !options.save.empty()});
  const auto filter = filter_at(options, findings.now);
  if (filter.until && filter.until < filter.since)
    throw UsageError("the range is backwards: --since is after --until");
  // The history lists the original itself, and must not list its hours twice.
  options.history ? note_reach(findings, filter) : recall_originals(findings.jobs);
  std::erase_if(findings.jobs, [&](const JobSummary& one) {
    return (one.report ? options.history && !one.updated : !options.history) ||
           !filter.matches(one, findings.now);
  });
  if (options.history) findings.orphans.clear();
  if (!options.save.empty()) save(options.save, findings);
  return findings;
}

bool is_structured(const InspectOptions& options) {
  return options.output == "json" || options.output == "yaml";
}

json::Object jobs_json(const Findings& findings, metrics::JsonParts parts) {
  std::vector<std::string> jobs;
  std::vector<std::string> workloads;
  for (const auto& one : findings.jobs) (one.is_workload ? workloads : jobs).push_back(to_json(one, parts));
  return json::Object().raw("jobs", json::array(jobs)).raw("workloads", json::array(workloads));
}

void print_metrics(metrics::Snapshot snapshot) {
  metrics::Exposition text(std::make_shared<metrics::Snapshot>(std::move(snapshot)));
  for (auto piece = text.next(); !piece.empty(); piece = text.next()) std::cout << printable_lines(piece);
}

metrics::Snapshot snapshot_of(const Findings& findings, const Options& options) {
  auto failures = std::make_shared<metrics::Committed>();
  metrics::Snapshot snapshot{findings.now, options.exposition, failures, {}, {}};
  for (const auto& one : findings.jobs) {
    if (one.is_workload) continue;
    snapshot.live_jobs.jobs.push_back(one.report);
    ++snapshot.live_jobs.current[one.job.series()][one.state];
    if (one.failure)
      failures->incidents.push_back(incident_of(one.job, metrics::IncidentType::failure, *one.failure));
  }
  return snapshot;
}

int inspect_jobs(const InspectOptions& options) {
  const auto findings = gather_selected(options);
  auto notes =
      notes_about(findings.notes, {About::input, About::jobs, About::rights, About::history, About::ledger});
  if (findings.jobs.empty() && !findings.is_partial) notes.emplace_back("no training jobs found");
  if (options.output == "metrics") {
    print_metrics(snapshot_of(findings, options));
  } else if (is_structured(options)) {
    const auto orphans = json::array(findings.orphans, [](const auto& one) { return to_json(one); });
    print_structured(jobs_json(findings, {.past = false}).raw("orphans", orphans).str(), options.output);
  } else {
    std::cout << jobs_table(findings.jobs, findings.now, options.output == "wide", !options.no_headers);
    if (const auto count = findings.orphans.size(); count > 0)
      notes.push_back(fmt::format(
          "pods that hold accelerators although their job is gone: {}; -o json names them", count));
  }
  finish_output(notes);
  const auto has_problem = [](const JobSummary& one) { return !one.present().problems().empty(); };
  return options.exit_code && std::ranges::any_of(findings.jobs, has_problem) ? problem_status : 0;
}

int inspect_history(const InspectOptions& options) {
  auto findings = gather_selected(options);
  std::ranges::stable_sort(findings.jobs, std::greater(), &JobSummary::last_event);
  if (is_structured(options)) {
    print_structured(jobs_json(findings, {}).str(), options.output);
  } else if (options.output == "csv") {
    std::cout << history_csv(findings.jobs, !options.no_headers);
  } else {
    std::cout << history_table(findings.jobs, !options.no_headers);
  }
  auto notes = notes_about(findings.notes, {About::input, About::history, About::ledger});
  if (findings.is_partial)
    std::ranges::copy(notes_about(findings.notes, {About::rights}), std::back_inserter(notes));
  if (findings.jobs.empty() && !findings.is_partial)
    notes.emplace_back("no entry found. A history is only kept by an exporter that runs with --history");
  finish_output(notes);
  return 0;
}

int inspect_ledger(const InspectOptions& options) {
  const auto books = gather_ledger(options);
  const auto& ledger = books.ledger;
  if (options.output == "metrics") {
    const auto committed = metrics::Committed::of(ledger.stamp, ledger.state, books.ledger_bytes);
    print_metrics({{}, options.exposition, committed, {}, {}});
  } else if (is_structured(options)) {
    print_structured(ledger_json(ledger, books.ledger_bytes), options.output);
  } else {
    std::cout << ledger_text(ledger, books.ledger_bytes);
  }
  finish_output({});
  return 0;
}

}  // namespace

int run(const InspectOptions& options) {
  if (options.history) return inspect_history(options);
  return options.ledger ? inspect_ledger(options) : inspect_jobs(options);
}

}  // namespace exporter
