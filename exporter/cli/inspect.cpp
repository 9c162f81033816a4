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

/// The live jobs that the flags select, or with --history those that have an entry.
Findings gather_selected(const InspectOptions& options) {
  auto findings =
      gather(options, {.all_namespaces = options.all_namespaces, .sources = !options.save.empty()});
  // The history lists the original itself, and must not list its hours twice.
  if (!options.history) recall_originals(findings.jobs);
  auto filter = options.filter;
  if (options.within) filter.since = std::chrono::floor<std::chrono::seconds>(findings.now - *options.within);
  std::erase_if(findings.jobs, [&](const JobSummary& one) {
    return (one.report ? options.history && !one.updated : !options.history) || !filter.matches(one);
  });
  if (options.history) findings.orphans.clear();
  if (!options.save.empty()) save(options.save, findings);
  return findings;
}

bool is_structured(const InspectOptions& options) {
  return options.output == "json" || options.output == "yaml";
}

json::Object jobs_json(const Findings& findings, metrics::JsonParts parts) {
  const auto write = [parts](const JobSummary& one) { return to_json(one, parts); };
  return json::Object().raw("jobs", json::array(findings.jobs, write));
}

void print_metrics(metrics::Snapshot snapshot) {
  metrics::Exposition text(std::make_shared<metrics::Snapshot>(std::move(snapshot)));
  for (auto piece = text.next(); !piece.empty(); piece = text.next()) std::cout << printable_lines(piece);
}

metrics::Snapshot snapshot_of(const Findings& findings, const Options& options) {
  auto failures = std::make_shared<metrics::Committed>();
  metrics::Snapshot snapshot{findings.now, options.exposition, failures, {}, {}};
  for (const auto& one : findings.jobs) {
    snapshot.live_jobs.jobs.push_back(one.report);
    ++snapshot.live_jobs.current[one.job.series()][one.state];
    if (one.failure)
      failures->incidents.push_back(incident_of(one.job, metrics::IncidentType::failure, *one.failure));
  }
  return snapshot;
}

int inspect_jobs(const InspectOptions& options) {
  const auto findings = gather_selected(options);
  auto notes = notes_about(findings.notes, {About::input, About::jobs, About::evidence, About::ledger});
  if (findings.jobs.empty()) notes.emplace_back("no training jobs found");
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
  } else {
    std::cout << history_table(findings.jobs, !options.no_headers);
  }
  auto notes = notes_about(findings.notes, {About::input, About::history, About::ledger});
  if (findings.jobs.empty())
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
