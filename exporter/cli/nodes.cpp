#include <fmt/core.h>

#include <iostream>

#include "exporter/cli/commands.hpp"
#include "exporter/cli/output.hpp"
#include "exporter/gather/gather.hpp"
#include "exporter/render/text.hpp"
#include "exporter/story/node_lines.hpp"
#include "json/writer.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter {
namespace {

using namespace metrics;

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
  const auto lines =
      node_lines(*findings.inventory, findings.node_book ? &*findings.node_book : nullptr, findings.now);
  if (!findings.node_book) {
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
      rows.push_back({*node, line.status(), joined(line.evidence, "; "), hours_text(line.stalled, 1),
                      joined(line.jobs, ",")});
    }
    std::cout << text_table(std::move(rows));
  }
  finish_output(notes);
  const auto is_unwell = [](const auto& line) { return line.second.is_unwell(); };
  return options.exit_code && std::ranges::any_of(lines, is_unwell) ? problem_status : 0;
}

}  // namespace exporter
