#include <fmt/core.h>

#include <iostream>

#include "exporter/cli/commands.hpp"
#include "exporter/cli/output.hpp"
#include "exporter/gather/gather.hpp"
#include "exporter/render/figures.hpp"
#include "json/writer.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter {
namespace {

using namespace metrics;

struct NodeLine {
  bool suspect = false;
  bool faulty = false;
  /// It offers fewer devices than it has.
  bool degraded = false;
  bool stale = false;
  std::vector<std::string> evidence;
  std::set<std::string> jobs;
  std::uint64_t stalled = 0;
};

void add_faulty(std::map<Symbol, NodeLine>& lines, const Findings& findings) {
  for (const auto& entry : findings.inventory->node_index().entries()) {
    const auto& node = entry.second.node;
    if (node.fault.empty() && node.stale.empty() && !node.short_since) continue;
    auto& line = lines[node.name];
    line.faulty = !node.fault.empty();
    line.stale = !node.stale.empty();
    for (const auto& fault : {node.fault, node.stale}) {
      if (!fault.empty())
        line.evidence.push_back(
            fmt::format("{} for {}", *fault->reason, age_text(*fault->since, findings.now)));
    }
    for (const auto& [resource, had] : node.hardware->devices->capacity()) {
      const auto offered = amount_in(*node.allocatable, resource);
      line.degraded |= offered < had;
      if (offered < had)
        line.evidence.push_back(fmt::format("offers {} of {} {}", devices(offered), devices(had), *resource));
    }
  }
  for (const auto& [uid, entry] : findings.inventory->jobs()) {
    for (const auto* pod : findings.inventory->view(entry).pods) {
      if (const auto line = lines.find(pod->node); line != lines.end() && line->second.faulty && pod->holds())
        line->second.jobs.insert(*entry.job->job_namespace + '/' + entry.job->name);
    }
  }
}

void add_suspects(std::map<Symbol, NodeLine>& lines, NodeBook book, const Findings& findings) {
  const auto& node_index = findings.inventory->node_index();
  // The ledger may not have heard of a repair or a new machine yet.
  for (const auto& entry : node_index.entries()) book.check_identity(entry.second.node, findings.now);
  for (const auto& suspect : suspects(book, findings.now)) {
    if (!node_index.entries().empty() && node_index.find(suspect.node) == nullptr) continue;
    const auto& record = book.nodes.at(suspect.node);
    auto& line = lines[suspect.node];
    line.suspect = true;
    std::uint32_t blamed = 0;
    for (const auto& entry : record.blames) blamed += entry.second.count;
    if (suspect.breaks_runs)
      line.evidence.push_back(fmt::format("first to fail in {} of {} runs", blamed, blamed + record.spared));
    if (suspect.turns_pods_away)
      line.evidence.push_back(fmt::format("turned away pod after pod, the last {} ago",
                                          age_text(*record.refusals.back(), findings.now)));
    if (suspect.faults_repeat) {
      line.evidence.push_back(fmt::format("faults began {} and {} ago",
                                          age_text(*record.faults.end()[-2], findings.now),
                                          age_text(*record.faults.back(), findings.now)));
    }
  }
  for (auto& [node, line] : lines) {
    const auto record = book.nodes.find(node);
    if (record == book.nodes.end()) continue;
    for (const auto& hit : record->second.hits) line.jobs.insert(hit.job);
    line.stalled = record->second.stalled;
  }
}

std::string status_of(const NodeLine& line) {
  std::vector<std::string> words;
  if (line.suspect) words.emplace_back("suspect");
  if (line.faulty) words.emplace_back("faulty");
  if (line.degraded) words.emplace_back("degraded");
  return words.empty() ? "stale" : joined(words, ",");
}

std::string node_json(const std::pair<const Symbol, NodeLine>& entry) {
  const auto& [node, line] = entry;
  json::Object object;
  object.text("node", *node).flag("suspect", line.suspect).flag("faulty", line.faulty);
  object.flag("degraded", line.degraded).flag("stale", line.stale);
  object.raw("evidence", json::array(line.evidence, json::quote))
      .raw("jobs", json::array(line.jobs, json::quote));
  return object.raw("stalled_hours", hours_text(line.stalled, exact_decimals)).str();
}

}  // namespace

int run(const NodesOptions& options) {
  const auto findings = gather(options, {.histories = Request::Histories::none});
  auto notes = notes_about(findings.notes, {About::rights, About::ledger});
  std::map<Symbol, NodeLine> lines;
  add_faulty(lines, findings);
  if (findings.node_book) {
    add_suspects(lines, *findings.node_book, findings);
  } else {
    notes.emplace_back(
        "the ledger cannot be read, so suspects are not shown: check --state-namespace and your rights");
  }
  if (findings.inventory->node_index().entries().empty())
    notes.emplace_back("no Node can be seen, so faults are not shown");
  if (options.output != "table") {
    print_structured(json::Object().raw("nodes", json::array(lines, node_json)).str(), options.output);
  } else if (lines.empty()) {
    if (findings.node_book || !findings.inventory->node_index().entries().empty())
      notes.emplace_back("no suspect or faulty node found");
  } else {
    std::vector<Row> rows{{"NODE", "STATUS", "EVIDENCE", "STALLED-HOURS", "JOBS"}};
    for (const auto& [node, line] : lines) {
      rows.push_back({*node, status_of(line), joined(line.evidence, "; "), hours_text(line.stalled, 1),
                      joined(line.jobs, ",")});
    }
    std::cout << text_table(std::move(rows));
  }
  finish_output(notes);
  const auto is_unwell = [](const auto& line) { return status_of(line.second) != "stale"; };
  return options.exit_code && std::ranges::any_of(lines, is_unwell) ? problem_status : 0;
}

}  // namespace exporter
