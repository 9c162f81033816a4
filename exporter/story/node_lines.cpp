#include "exporter/story/node_lines.hpp"

#include <fmt/core.h>

#include "exporter/render/figures.hpp"
#include "exporter/render/text.hpp"

namespace exporter {
namespace {

using namespace metrics;

void add_faulty(NodeLines& lines, const Inventory& inventory, Time now) {
  for (const auto& entry : inventory.node_index().entries()) {
    const auto& node = entry.second.node;
    if (node.gone || (node.fault.empty() && node.stale.empty() && !node.short_since)) continue;
    auto& line = lines[node.name];
    line.faulty = !node.fault.empty();
    line.stale = !node.stale.empty();
    for (const auto& fault : {node.fault, node.stale}) {
      if (!fault.empty())
        line.evidence.push_back(fmt::format("{} for {}", *fault->reason, age_text(*fault->since, now)));
    }
    for (const auto& [resource, had] : node.hardware->devices->capacity()) {
      const auto offered = amount_in(*node.allocatable, resource);
      line.degraded |= offered < had;
      if (offered < had)
        line.evidence.push_back(fmt::format("offers {} of {} {}", devices(offered), devices(had), *resource));
    }
  }
  std::unordered_map<std::uintptr_t, NodeLine*> faulty;
  for (auto& [node, line] : lines) {
    if (line.faulty) faulty.emplace(node.id(), &line);
  }
  if (faulty.empty()) return;
  for (const auto& [owner, pods] : inventory.pods().by_owner()) {
    for (const auto* pod : pods) {
      const auto line = faulty.find(pod->node.id());
      if (line == faulty.end() || !pod->holds()) continue;
      const auto* entry = inventory.job_of(pod->uid);
      if (entry != nullptr || pod->asks)
        line->second->jobs.insert(*pod->job_namespace + '/' +
                                  (entry != nullptr ? entry->job->name : pod->workload->name));
    }
  }
}

void add_suspects(NodeLines& lines, NodeBook book, const Inventory& inventory, Time now) {
  const auto& node_index = inventory.node_index();
  // The ledger may not have heard of a repair or a new machine yet.
  for (const auto& entry : node_index.entries()) book.check_identity(entry.second.node, now);
  for (const auto& suspect : suspects(book, now)) {
    const auto* node = node_index.find(suspect.node);
    if (!node_index.entries().empty() && (node == nullptr || node->gone)) continue;
    const auto& record = book.nodes.at(suspect.node);
    auto& line = lines[suspect.node];
    line.suspect = true;
    std::uint32_t blamed = 0;
    for (const auto& entry : record.blames) blamed += entry.second.count;
    if (suspect.breaks_runs)
      line.evidence.push_back(fmt::format("first to fail in {} of {} runs", blamed, blamed + record.spared));
    if (suspect.turns_pods_away)
      line.evidence.push_back(
          fmt::format("turned away pod after pod, the last {} ago", age_text(*record.refusals.back(), now)));
    if (suspect.faults_repeat) {
      line.evidence.push_back(fmt::format("faults began {} and {} ago",
                                          age_text(*record.faults.end()[-2], now),
                                          age_text(*record.faults.back(), now)));
    }
  }
  for (auto& [node, line] : lines) {
    const auto record = book.nodes.find(node);
    if (record == book.nodes.end()) continue;
    for (const auto& hit : record->second.hits) line.jobs.insert(hit.job);
    line.stalled = record->second.stalled;
  }
}

}  // namespace

std::string NodeLine::status() const {
  std::vector<std::string> words;
  if (suspect) words.emplace_back("suspect");
  if (faulty) words.emplace_back("faulty");
  if (degraded) words.emplace_back("degraded");
  return words.empty() ? "stale" : joined(words, ",");
}

NodeLines node_lines(const Inventory& inventory, const NodeBook* book, Time now) {
  NodeLines lines;
  add_faulty(lines, inventory, now);
  if (book != nullptr) add_suspects(lines, *book, inventory, now);
  return lines;
}

}  // namespace exporter
