#include "exporter/cli/save.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "exporter/render/history_file.hpp"
#include "exporter/story/story.hpp"
#include "json/writer.hpp"
#include "kubeapi/base/base64.hpp"

namespace exporter {

namespace {

/// The job with its descendants, their nodes, and its queues.
std::set<metrics::Uid> evidence_of(const metrics::JobSummary& summary, const Findings& findings) {
  auto wanted = family_of(summary, findings);
  const auto want_node = [&](const metrics::Symbol& name) {
    if (const auto* node = findings.inventory->node_index().find(name)) wanted.insert(node->uid);
  };
  if (summary.failure) want_node(summary.failure->node);
  const auto view = findings.view_of(summary);
  for (const auto* pod : view.pods) want_node(pod->node);
  for (const auto* queue : {view.gang_queue, view.default_gang_queue, view.inactive_queue}) {
    if (queue != nullptr) wanted.insert(queue->uid);
  }
  if (const auto* waiting = summary.present().waiting(); waiting != nullptr && waiting->place)
    wanted.merge(std::set(findings.queue_members.at(waiting->place->queue)));
  // Whether a job can get room depends on every node.
  const auto lacks_node = [](const metrics::Pod* pod) { return pod->node.empty(); };
  if (std::ranges::any_of(view.pods, lacks_node) || (view.gang != nullptr && view.gang->waiting) ||
      (view.queue != nullptr && !view.queue->pod_sets.empty())) {
    for (const auto& entry : findings.inventory->node_index().entries()) wanted.insert(entry.second.node.uid);
  }
  return wanted;
}

}  // namespace

void save(const std::string& path, const Findings& findings) {
  std::vector<std::string> items;
  items.reserve(findings.known_kinds.size());
  // An empty list says that the kind was looked at, and so that what is missing does not exist.
  for (const auto* kind : findings.known_kinds) {
    items.push_back(json::Object()
                        .text("apiVersion", kind->api_version(kind->versions.front()))
                        .text("kind", std::string(kind->kind) + "List")
                        .raw("items", "[]")
                        .str());
  }
  std::set<metrics::Uid> saved;
  const auto add = [&](const std::set<metrics::Uid>& wanted) {
    std::vector<const SourceText*> objects;
    for (const auto uid : wanted) {
      if (!saved.insert(uid).second) continue;
      for (auto [one, end] = findings.sources.equal_range(uid); one != end; ++one)
        objects.push_back(&one->second);
    }
    for (const auto& text : redacted(objects)) items.push_back('\n' + text);
  };
  for (const auto& pod : findings.orphans) add({pod.uid});
  std::map<metrics::Symbol, std::vector<metrics::JobSummary>> histories;
  for (const auto& summary : findings.jobs) {
    add(evidence_of(summary, findings));
    if (!summary.updated) continue;
    // A termination message may be a log, or quote a secret, and the pod that could tell may be gone.
    auto& entry = histories[summary.job.job_namespace].emplace_back(summary);
    if (entry.failure) entry.failure->message.clear();
    for (auto& failure : entry.interruptions) failure.message.clear();
  }
  for (const auto& [where, entries] : histories) {
    json::Object map;
    map.text("apiVersion", "v1").text("kind", "ConfigMap");
    map.object("metadata", json::Object().text("namespace", *where).text("name", history_name));
    map.object("binaryData",
               json::Object().text(history_key, kubeapi::to_base64(with_updates({}, entries, {}))));
    items.push_back('\n' + map.str());
  }
  std::ofstream file(path);
  file << json::Object().text("apiVersion", "v1").text("kind", "List").raw("items", json::array(items)).str()
       << '\n';
  if (!file.flush()) throw UsageError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

}  // namespace exporter
