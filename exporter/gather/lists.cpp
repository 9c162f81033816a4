#include "exporter/gather/lists.hpp"

#include <fmt/core.h>

#include "exporter/client/connections.hpp"
#include "exporter/gather/books.hpp"
#include "exporter/render/history_file.hpp"
#include "json/parser.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {
namespace {

using kubeapi::Health;

/// One round of lists.
struct Round {
  ClusterSnapshot& snapshot;
  Reader& reader;
  std::size_t unanswered = 0;
  std::string failure{};
  Listed listed{};
  /// In the order of the watches, whichever answers first.
  std::map<metrics::WatchId, const metrics::Watch*> refused{};
};

/// Takes a watch's first list, and nothing after it.
class ListSink final : public kubeapi::WatchSink {
 public:
  ListSink(Round& round, metrics::WatchId id, const metrics::Watch& watch)
      : round_(round), id_(id), watch_(watch) {}

  void listed(const kubeapi::Item& item) override {
    if (answered_) return;
    try {
      if (!item.defect.empty()) throw json::Error(fmt::format("a {}: {}", watch_.kind->kind, item.defect));
      round_.snapshot.add(*watch_.kind, item.object);
    } catch (const json::Error& error) {
      round_.snapshot.add_note(About::jobs, fmt::format("left out {}", error.what()));
    }
  }

  void health_changed(Health health, const std::string& error) override {
    if (std::exchange(answered_, true)) return;
    const bool missing = health != Health::ok && health != Health::absent;
    round_.snapshot.note_listed(watch_.scope, missing                    ? metrics::WatchStatus::failing
                                              : health == Health::absent ? metrics::WatchStatus::absent
                                                                         : metrics::WatchStatus::ok);
    if (health == Health::forbidden || (missing && watch_.is_evidence)) {
      round_.refused.emplace(id_, &watch_);
    } else if (health == Health::failing) {
      round_.failure = fmt::format("cannot list {}: {}", describe(watch_), error);
    } else if (missing) {
      round_.snapshot.add_note(About::jobs, fmt::format("left out {}: {}", describe(watch_), error));
    }
    if (missing && watch_.counts_jobs) round_.listed.refusal = error;
    round_.listed.any |= (watch_.counts_jobs || watch_.watches_pods()) && health == Health::ok;
    --round_.unanswered;
    round_.reader.wake();
  }

 private:
  Round& round_;
  metrics::WatchId id_;
  const metrics::Watch& watch_;
  bool answered_ = false;
};

}  // namespace

Listed add_lists(ClusterSnapshot& snapshot, Reader& reader, const std::vector<metrics::Watch>& watches) {
  std::set<metrics::Symbol> namespaces;
  for (const auto& watch : watches) {
    if (watch.kind->namespaced) namespaces.insert(watch.scope.only_namespace);
  }
  Round round{snapshot, reader, watches.size()};
  Connections connections(reader.cluster().client(), watches, [&](metrics::WatchId id) {
    return std::make_unique<ListSink>(round, id, watches[id]);
  });
  for (metrics::WatchId id = 0; id < watches.size(); ++id) connections.start(id);
  reader.wait_until([&] { return round.unanswered == 0 || !round.failure.empty(); });
  if (!round.failure.empty())
    throw std::runtime_error(fmt::format("{}: {}", reader.cluster().server(), round.failure));
  for (const auto& [id, watch] : round.refused) {
    const bool says_where = namespaces.size() > 1 && !watch->is_evidence;
    snapshot.note_refused(fmt::format("{}{}{}", watch->kind->plural, says_where ? " in " : "",
                                      says_where ? *watch->scope.only_namespace : ""),
                          !watch->is_evidence);
  }
  return round.listed;
}

void add_histories(ClusterSnapshot& snapshot, Reader& reader, const std::set<std::string>& namespaces) {
  for (const auto& where : namespaces) {
    const auto reply = reader.read_value(where, std::string(history_name), history_key);
    if (reply.value) {
      snapshot.add_history(*reply.value, where);
    } else if (reply.response.status == 403) {
      snapshot.note_refused(fmt::format("ConfigMap {}/{}", where, history_name), true);
    } else if (!reply.response.ok() && reply.response.status != 404) {
      snapshot.add_note(About::history, fmt::format("the history in ConfigMap {}/{} cannot be read: {}",
                                                    where, history_name, reply.response.error));
    }
  }
}

void add_all_histories(ClusterSnapshot& snapshot, Reader& reader) {
  json::Parser parser;
  const auto path =
      fmt::format("/api/v1/configmaps?limit=8&fieldSelector=metadata.name%3D{}&continue=", history_name);
  for (std::string next;;) {
    const auto response = reader.get(path + kubeapi::url_encode(next));
    if (!response.ok()) break;
    const auto page = parser.parse(response.body);
    snapshot.add_document(page);
    next = page["metadata"]["continue"].string();
    if (next.empty()) return;
  }
  snapshot.note_refused("the histories of namespaces without a job", true);
  auto namespaces = snapshot.namespaces_with_jobs(false);
  namespaces.insert(reader.cluster().default_namespace());
  add_histories(snapshot, reader, namespaces);
}

void add_stored_ledger(ClusterSnapshot& snapshot, Reader& reader, const Options& options) {
  if (const auto bytes = options.read_only ? std::nullopt : find_ledger(reader, options).first.value)
    snapshot.add_ledger(*bytes);
}

}  // namespace exporter
