#include "exporter/story/story.hpp"

#include <algorithm>
#include <array>

namespace exporter {
namespace {

/// Whether every start or clean-up writes such an event.
bool is_routine(const TimelineEvent& event) {
  constexpr std::array<std::string_view, 9> steps{
      "Scheduled",         "Pulling",         "Pulled",
      "Created",           "Started",         "AddedInterface",
      "ContainerCreating", "CreatedWorkload", "SuccessfulAttachVolume"};
  return !event.bad && (event.reason.starts_with("SuccessfulCreate") || event.reason.ends_with("Service") ||
                        std::ranges::count(steps, event.reason) > 0);
}

/// The message without the parts that differ between replicas that say the same: their names, and all
/// numbers.
std::string gist_of(const TimelineEvent& event) {
  auto text = event.message;
  for (auto at = text.find(event.name); !event.name.empty() && at != std::string::npos;
       at = text.find(event.name, at))
    text.erase(at, event.name.size());
  // An exit code tells replicas apart, and a UID in brackets does not.
  if (text.starts_with("container ") && text.find(" exited with ") != std::string::npos) return text;
  if (const auto open = text.rfind('('); open != std::string::npos && text.ends_with(')')) text.erase(open);
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text.empty() ? event.reason : text;
}

TimelineEvent event_of(const metrics::PodFailure& incident, const metrics::Identity& job) {
  auto text = std::string("failed first, with the cause ").append(name(incident.cause));
  if (incident.exit_code) text += " and exit code " + incident.exit_code_text();
  if (!incident.node.empty()) text += ", on node " + *incident.node;
  if (!incident.message.empty()) text += ": " + incident.message;
  if (incident.pod.empty()) return {{}, *job.kind, job.name, incident.at, "Interrupted"};
  return {{}, "Pod", incident.pod, incident.at, "Interrupted", text};
}

}  // namespace

std::set<metrics::Uid> family_of(const metrics::JobSummary& summary, const Findings& findings) {
  const auto& job = summary.job;
  std::set family{job.uid};
  for (const auto* node : findings.inventory->descendants_of(job.uid)) {
    if (node->child.job_namespace == job.job_namespace) family.insert(node->child.uid);
  }
  std::set<std::string_view> created;
  for (const auto& event : findings.events) {
    if (event.reason.starts_with("SuccessfulCreate") && family.contains(event.subject))
      created.insert(std::string_view(event.message).substr(event.message.rfind(' ') + 1));
  }
  auto named = created;
  for (const auto* pod : findings.view_of(summary).pods) {
    family.insert(pod->uid);
    named.insert(pod->name);
    // Kueue's Workload belongs to the pods of a group.
    for (const auto* node : findings.inventory->descendants_of(pod->uid)) {
      if (node->child.job_namespace == job.job_namespace) family.insert(node->child.uid);
    }
  }
  for (const auto& event : findings.events) {
    const bool evicts = event.evicted.first == job.job_namespace && named.contains(event.evicted.second);
    if (event.at >= job.created && (evicts || (event.kind == "Pod" && created.contains(event.name))))
      family.insert(event.subject);
  }
  return family;
}

std::vector<Moment> timeline_of(const metrics::JobSummary& summary, const Findings& findings) {
  const auto family = family_of(summary, findings);
  std::vector<TimelineEvent> events;
  std::ranges::copy_if(findings.events, std::back_inserter(events), [&](const TimelineEvent& event) {
    return family.contains(event.subject) && !is_routine(event);
  });
  for (const auto& incident : summary.interruptions) {
    const auto shows_it = [&](const TimelineEvent& event) {
      return event.bad && event.name == incident.pod && event.at == incident.at;
    };
    if (std::ranges::none_of(events, shows_it)) events.push_back(event_of(incident, summary.job));
  }
  std::ranges::stable_sort(events, {}, &TimelineEvent::at);

  std::map<metrics::Uid, metrics::Stamp> progressed;
  for (const auto* pod : findings.view_of(summary).pods)
    progressed[pod->uid] = std::max(pod->scheduled, pod->started);
  for (const auto& event : findings.events) {
    if (family.contains(event.subject) && (event.reason == "Scheduled" || event.reason == "Started" ||
                                           event.reason.starts_with("SuccessfulCreate")))
      progressed[event.subject] = std::max(progressed[event.subject], event.at);
  }
  std::vector<Moment> moments;
  std::map<std::string, std::pair<std::size_t, std::set<std::string>>> by_gist;
  for (auto& event : events) {
    auto gist = gist_of(event);
    if (event.reason == "Interrupted") gist = std::to_string(moments.size());
    const auto [found, fresh] = by_gist.try_emplace(std::move(gist), moments.size(), std::set{event.name});
    const bool passed = progressed[event.subject] > event.at;
    if (fresh) {
      moments.push_back({std::move(event), 0, passed});
      continue;
    }
    auto& moment = moments[found->second.first];
    if (event.kind == moment.event.kind && found->second.second.insert(event.name).second) ++moment.others;
    moment.event.count = std::max(moment.event.count, event.count);
    moment.event.bad |= event.bad;
    moment.passed &= passed;
  }
  return moments;
}

}  // namespace exporter
