#include "exporter/cli/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <iostream>

#include "exporter/base/text.hpp"
#include "exporter/cli/gather.hpp"
#include "exporter/cli/inspect_output.hpp"
#include "exporter/cli/ledger_output.hpp"
#include "exporter/cli/save.hpp"
#include "json/yaml.hpp"
#include "metrics/exposition/exposition.hpp"

namespace exporter {
namespace {

void print_metrics(metrics::Snapshot snapshot) {
  metrics::Exposition text(std::make_shared<metrics::Snapshot>(std::move(snapshot)));
  for (auto piece = text.next(); !piece.empty(); piece = text.next()) std::cout << printable_lines(piece);
}

metrics::Snapshot snapshot_of(const Findings& findings, const Options& options) {
  metrics::Snapshot snapshot{findings.now, options.exposition, {}, {}, {}};
  auto failures = std::make_shared<metrics::Committed>();
  for (const auto& [report, failure, message, interruptions, deleted] : findings.jobs) {
    snapshot.live_jobs.jobs.push_back(report);
    ++snapshot.live_jobs.current[report->job->series()][report->state];
    if (failure) failures->incidents.push_back(*failure);
  }
  snapshot.committed = std::move(failures);
  return snapshot;
}

int inspect_jobs(const Options& options) {
  const auto& command = options.command;
  auto findings = gather(options);
  if (!command.save.empty()) save(command.save, findings, findings.jobs, findings.orphans);
  if (command.output == "metrics") {
    print_metrics(snapshot_of(findings, options));
  } else if (command.output == "json" || command.output == "yaml") {
    print_structured(jobs_json(findings), command.output);
  } else {
    std::cout << jobs_table(findings, command.output == "wide", !command.no_headers);
    if (const auto count = findings.orphans.size(); count > 0) {
      findings.notes.push_back(fmt::format(
          "pods that hold accelerators although their job is gone: {}; -o json names them", count));
    }
  }
  finish_output(findings.notes);
  const auto has_problem = [](const Finding& one) { return !one.report->problems().empty(); };
  return command.exit_code && std::ranges::any_of(findings.jobs, has_problem) ? problem_status : 0;
}

int inspect_ledger(const Options& options) {
  const auto& command = options.command;
  const auto books = gather_books(options, false);
  const auto ledger = books.ledger.value_or(metrics::StoredLedger());
  if (command.output == "metrics") {
    print_metrics({{},
                   options.exposition,
                   metrics::Committed::of(ledger.stamp, ledger.state, books.ledger_bytes),
                   {},
                   {}});
  } else if (command.output == "json" || command.output == "yaml") {
    print_structured(ledger_json(ledger, books.ledger_bytes), command.output);
  } else {
    std::cout << ledger_text(ledger, books.ledger_bytes);
  }
  finish_output({});
  return 0;
}

}  // namespace

int inspect(const Options& options) {
  return options.command.ledger ? inspect_ledger(options) : inspect_jobs(options);
}

void print_structured(const std::string& json_text, const std::string& output) {
  std::cout << printable_json(output == "yaml" ? json::to_yaml(json_text) : json_text + '\n');
}

void finish_output(const std::vector<std::string>& notes) {
  // A reader that has seen enough, such as `head`, is no failure.
  if (!std::cout.flush() && errno != EPIPE) throw std::runtime_error("cannot write to standard output");
  for (const auto& note : notes) std::cerr << "note: " << printable(note) << '\n';
}

}  // namespace exporter
