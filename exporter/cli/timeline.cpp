#include "exporter/cli/timeline.hpp"

#include <algorithm>
#include <array>

namespace exporter {
namespace {

/// What every start and every clean-up writes.
bool is_routine(const Clue& clue) {
  constexpr std::array<std::string_view, 9> steps{
      "Scheduled",         "Pulling",         "Pulled",
      "Created",           "Started",         "AddedInterface",
      "ContainerCreating", "CreatedWorkload", "SuccessfulAttachVolume"};
  return !clue.bad && (clue.reason.starts_with("SuccessfulCreate") || clue.reason.ends_with("Service") ||
                       std::ranges::count(steps, clue.reason) > 0);
}

/// The message without what differs between replicas that say the same: their names, and all numbers.
std::string gist_of(const Clue& clue) {
  auto text = clue.message;
  for (auto at = text.find(clue.name); !clue.name.empty() && at != std::string::npos;
       at = text.find(clue.name, at))
    text.erase(at, clue.name.size());
  // An exit code tells replicas apart, and a UID in brackets does not.
  if (text.starts_with("container ") && text.find(" exited with ") != std::string::npos) return text;
  if (const auto open = text.rfind('('); open != std::string::npos && text.ends_with(')')) text.erase(open);
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text.empty() ? clue.reason : text;
}

Clue clue_of(const metrics::Incident& incident) {
  auto text = std::string("went first, with the cause ").append(name(incident.cause));
  if (!incident.exit_code.empty()) text += " and exit code " + incident.exit_code;
  if (!incident.node.empty()) text += ", on node " + *incident.node;
  if (incident.pod.empty()) return {{}, *incident.series.kind, incident.job_name, incident.at, "Interrupted"};
  return {{}, "Pod", incident.pod, incident.at, "Interrupted", text};
}

}  // namespace

std::set<metrics::Uid> family_of(const Finding& finding, const Findings& findings) {
  const auto& job = *finding.report->job;
  const auto& inventory = *findings.inventory;
  std::set family{job.uid};
  for (const auto* node : inventory.descendants_of(job.uid)) {
    if (node->child.job_namespace == job.job_namespace) family.insert(node->child.uid);
  }
  std::set<std::string_view> named;
  for (const auto& clue : findings.clues) {
    if (clue.reason.starts_with("SuccessfulCreate") && family.contains(clue.subject))
      named.insert(std::string_view(clue.message).substr(clue.message.rfind(' ') + 1));
  }
  for (const auto& clue : findings.clues) {
    if (clue.kind == "Pod" && clue.at >= job.created && named.contains(clue.name))
      family.insert(clue.subject);
  }
  if (const auto* entry = inventory.find(job.uid)) {
    for (const auto* pod : inventory.view(*entry).pods) family.insert(pod->uid);
  }
  return family;
}

std::vector<Moment> timeline_of(const Finding& finding, const Findings& findings) {
  const auto family = family_of(finding, findings);
  std::vector<Clue> clues;
  std::ranges::copy_if(findings.clues, std::back_inserter(clues),
                       [&](const Clue& clue) { return family.contains(clue.subject) && !is_routine(clue); });
  for (const auto& incident : finding.interruptions) {
    const auto shows_it = [&](const Clue& clue) {
      return clue.bad && clue.name == incident.pod && clue.at == incident.at;
    };
    if (std::ranges::none_of(clues, shows_it)) clues.push_back(clue_of(incident));
  }
  std::ranges::stable_sort(clues, {}, &Clue::at);

  std::vector<Moment> moments;
  std::map<std::string, std::pair<std::size_t, std::set<std::string>>> by_gist;
  for (auto& clue : clues) {
    auto gist = gist_of(clue);
    if (clue.reason == "Interrupted") gist = std::to_string(moments.size());
    const auto [found, fresh] = by_gist.try_emplace(std::move(gist), moments.size(), std::set{clue.name});
    if (fresh) {
      moments.push_back({std::move(clue)});
      continue;
    }
    auto& moment = moments[found->second.first];
    if (clue.kind == moment.clue.kind && found->second.second.insert(clue.name).second) ++moment.others;
    moment.clue.count = std::max(moment.clue.count, clue.count);
    moment.clue.bad |= clue.bad;
  }
  return moments;
}

}  // namespace exporter
