// Takes in the objects of a snapshot.

#include "exporter/gather/cluster_snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/client/cluster.hpp"
#include "exporter/render/history_file.hpp"
#include "json/timestamp.hpp"
#include "kubeapi/base/base64.hpp"
#include "metrics/ledger/incidents.hpp"

namespace exporter {
namespace {

using json::Node;

/// A manifest that names no version is taken to have the preferred one.
bool is_supported(const metrics::KindSpec& kind, std::string_view api_version) {
  return api_version.empty() || std::ranges::any_of(kind.versions, [&](auto version) {
           return kind.api_version(version) == api_version;
         });
}

metrics::Stamp latest_time_in(Node node) {
  metrics::Stamp latest;
  if (node.is_array() || (node.is_object() && node.name() != "spec")) {
    for (const auto child : node.is_array() ? node.items() : node.members())
      latest = std::max(latest, latest_time_in(child));
  } else if (const auto key = node.name();
             node.is_text() && (key.ends_with("Time") || key.ends_with("Timestamp") || key.ends_with("At"))) {
    try {
      latest = json::timestamp(node);
    } catch (const json::Error&) {
      // A field that no reader needs, or a label, may hold any text.
      return {};
    }
  }
  return latest;
}

}  // namespace

ClusterSnapshot::ClusterSnapshot(const Options& options, bool keeps_sources)
    : options_(options), keeps_sources_(keeps_sources), reading_(options.reading) {
  reading_.verbose = true;
}

void ClusterSnapshot::add_document(Node document) {
  if (!document.is_object()) {
    if (document.is_text()) {
      throw json::Error("this is not a Kubernetes object: save it with kubectl get -o json or -o yaml");
    }
    for (const auto item : document.items()) add_document(item);
    return;
  }
  if (const auto type = document["type"]; !document["kind"] && type && document["object"]) {
    if (type.text() != "BOOKMARK" && type.text() != "ERROR")
      add_any(document["object"], {}, type.text() == "DELETED");
    return;
  }
  add_any(document, {}, false);
}

void ClusterSnapshot::add_any(Node object, std::string_view implied_kind, bool deleted) {
  const auto kind_name = object["kind"] ? object["kind"].text() : implied_kind;
  if (kind_name.ends_with("List") || (kind_name.empty() && object["items"])) {
    // The items of a raw PodList do not say what they are.
    const auto item_kind = kind_name.substr(0, kind_name.rfind("List"));
    if (const auto* kind = metrics::find_kind(object["apiVersion"].text(), item_kind))
      seen_kinds_.insert(kind->id);
    std::size_t index = 0;
    for (const auto item : object["items"].items()) {
      try {
        add_any(item, item_kind, deleted);
      } catch (const json::Error& error) {
        throw json::Error(fmt::format("items[{}]: {}", index, error.what()));
      }
      ++index;
    }
    return;
  }
  if (kind_name.empty()) throw json::Error("an object has no kind");
  const auto api_version = object["apiVersion"].text();
  const auto* kind = metrics::find_kind(api_version, kind_name);
  if (kind_name == "ConfigMap" && object["binaryData"][ledger_key]) {
    add_ledger(kubeapi::from_base64(object["binaryData"][ledger_key].text()).value_or(""));
  } else if (kind_name == "ConfigMap" && object["metadata"]["name"].text() == history_name) {
    const auto value = object["binaryData"][history_key].text();
    add_history(kubeapi::from_base64(value).value_or(std::string(value)),
                object["metadata"]["namespace"].text());
  } else if (kind == nullptr) {
    ++skipped_[std::string(kind_name)];
  } else if (is_supported(*kind, api_version)) {
    add(*kind, object, deleted);
    saved_at_ = std::max(saved_at_, latest_time_in(object));
  } else if (auto note =
                 fmt::format("{} {} is not supported, so such objects are left out", kind_name, api_version);
             std::ranges::count(notes_, note, &Note::text) == 0) {
    add_note(About::input, std::move(note));
  }
}

void ClusterSnapshot::add(const metrics::KindSpec& kind, Node object, bool deleted) {
  const auto metadata = object["metadata"];
  const bool generated = !metadata["name"];
  Key key{kind.id, metadata["namespace"].text(), metadata[generated ? "generateName" : "name"].string()};
  auto& [ignored, where, name] = key;
  if (name.empty()) throw json::Error(fmt::format("a {} has no name", kind.kind));
  const auto& namespaces = options_.selection.namespaces;
  if (!live_ && kind.namespaced && !namespaces.empty() && std::ranges::count(namespaces, *where) == 0) return;
  seen_kinds_.insert(kind.id);
  if (deleted) return void(objects_.erase(key));
  try {
    Entry entry{read_object(kind, object, reading_)};
    if (keeps_object_ && !keeps_object_(entry.object, object)) return;
    const auto* pod = std::get_if<metrics::Pod>(&entry.object);
    if (pod != nullptr && pod->asks) live_uids_.insert(pod->workload->uid);
    // A pod of no interest takes no memory, unless it stands in place of an earlier version.
    if (kind.role == metrics::KindRole::pod && pod == nullptr) return void(objects_.erase(key));
    if (!std::holds_alternative<metrics::Unrelated>(entry.object) || kind.kind == metrics::event_id) {
      if (options_.selection.all_events) entry.events = events_in(kind, object);
      if (keeps_sources_) entry.source = object.dump();
    }
    auto* job = std::get_if<metrics::Job>(&entry.object);
    // Each manifest with a generateName becomes a job of its own.
    if (job != nullptr && !metadata["uid"] && ++manifests_[key] > 1 && generated) {
      job->name = name += fmt::format("({})", manifests_[key]);
      job->uid = metrics::uid_for_name(*kind.id, *where, name);
    }
    if (job != nullptr) live_uids_.insert(job->uid);
    objects_.insert_or_assign(key, std::move(entry));
  } catch (const json::Error& error) {
    throw json::Error(fmt::format("{} {}/{}: {}", kind.kind, *where, name, error.what()));
  }
}

void ClusterSnapshot::note_listed(const metrics::Scope& scope, metrics::WatchStatus status) {
  live_ = true;
  seen_kinds_.insert(scope.kind);
  if (status == metrics::WatchStatus::absent) absent_.insert(scope.kind);
  if (status > metrics::WatchStatus::absent) unlisted_.insert({scope.kind, scope.only_namespace});
}

void ClusterSnapshot::add_entry(const metrics::JobSummary& entry) {
  const auto& namespaces = options_.selection.namespaces;
  const auto& where = entry.job.job_namespace;
  if ((!entry.is_workload && metrics::find_kind(entry.job.kind) == nullptr) ||
      (!namespaces.empty() && std::ranges::count(namespaces, *where) == 0))
    return;
  // A tenant writes what it likes into its own history, also the UID of another's job.
  auto& known = history_[{where, entry.job.uid}];
  known = updated(std::move(known), entry);
}

void ClusterSnapshot::note_refused(const std::string& what, bool hides_jobs) {
  if (std::ranges::count(refused_, what) > 0) return;
  refused_.insert(hides_jobs ? refused_.begin() + hiding_jobs_++ : refused_.end(), what);
}

void ClusterSnapshot::add_history(std::string_view file, const metrics::Symbol& job_namespace) {
  const auto& namespaces = options_.selection.namespaces;
  if (!namespaces.empty() && std::ranges::count(namespaces, *job_namespace) == 0) return;
  const auto history = read_history(file, job_namespace);
  if (auto note = damage_note(history, job_namespace); !note.empty())
    add_note(About::history, std::move(note));
  if (history.full_until) full_histories_[job_namespace] = history.full_until;
  for (const auto& entry : history.entries) {
    history_since_ = std::min(history_since_.or_else(entry.last_event()), entry.last_event());
    const auto uid = entry.job.uid;
    if (!keeps_entry_ || live_uids_.contains(uid) || history_.contains({job_namespace, uid}) ||
        keeps_entry_(entry))
      add_entry(entry);
  }
}

void ClusterSnapshot::add_ledger(metrics::LedgerState ledger) {
  for (const auto& entry : ledger.outbox.entries) add_entry(entry);
  for (const auto& incident : ledger.incidents) {
    const auto known = history_.find({incident.series.job_namespace, incident.uid});
    add_entry(with_incident(known != history_.end() ? known->second : metrics::JobSummary(), incident));
  }
  ledger.book = {};
  ledger_ = std::move(ledger);
}

void ClusterSnapshot::add_ledger(std::string_view bytes) {
  try {
    add_ledger(metrics::decode(bytes).state);
  } catch (const metrics::FormatError& error) {
    add_note(About::ledger, fmt::format("the ledger {}, and is left out", error.what()));
  }
}

}  // namespace exporter
