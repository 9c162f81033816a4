#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include <boost/asio/io_context.hpp>

#include "exporter/client/cluster.hpp"
#include "exporter/client/connections.hpp"
#include "exporter/gather/gather.hpp"
#include "exporter/render/history_file.hpp"
#include "json/parser.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {
namespace {

using kubeapi::Health;

/// One round of lists.
struct Round {
  kubeapi::Loop& loop;
  ClusterSnapshot snapshot;
  std::size_t unanswered = 0;
  std::set<std::string> missing_evidence{};
  std::string failure{};
  std::string refusal{};
  bool listed_jobs = false;

  [[nodiscard]] bool refused() const { return !listed_jobs && !refusal.empty(); }
};

/// Takes a watch's first list, and nothing after it.
class ListSink final : public kubeapi::WatchSink {
 public:
  ListSink(Round& round, const metrics::Watch& watch) : round_(round), watch_(watch) {}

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
    if (watch_.is_evidence) {
      if (missing) round_.missing_evidence.emplace(watch_.kind->plural);
    } else if (health == Health::failing) {
      round_.failure = fmt::format("cannot list {}: {}", describe(watch_), error);
    } else if (missing) {
      round_.snapshot.add_note(About::jobs,
                               fmt::format("left out {}: {}", describe(watch_),
                                           health == Health::forbidden ? "it is forbidden" : error));
      if (watch_.counts_jobs) round_.refusal = error;
    }
    round_.listed_jobs |= watch_.counts_jobs && health == Health::ok;
    if (--round_.unanswered == 0 || !round_.failure.empty()) round_.loop.stop();
  }

 private:
  Round& round_;
  const metrics::Watch& watch_;
  bool answered_ = false;
};

void run(kubeapi::Loop& loop) {
  loop.restart();
  loop.run();
}

Round list_once(Cluster& cluster, const Options& options, const Request& request) {
  const auto watches = plan_watches(options.selection);
  Round round{cluster.client().loop(), ClusterSnapshot(options, request.sources), watches.size()};
  Connections connections(cluster.client(), watches, [&](metrics::WatchId watch) {
    return std::make_unique<ListSink>(round, watches[watch]);
  });
  for (metrics::WatchId watch = 0; watch < watches.size(); ++watch) connections.start(watch);
  run(round.loop);
  if (!round.failure.empty())
    throw std::runtime_error(fmt::format("{}: {}", cluster.server(), round.failure));
  return round;
}

kubeapi::ConfigMapValue::Reply read_value(kubeapi::ConfigMapValue& value, kubeapi::Loop& loop) {
  kubeapi::ConfigMapValue::Reply reply;
  value.read([&](kubeapi::ConfigMapValue::Reply answer) {
    reply = std::move(answer);
    loop.stop();
  });
  run(loop);
  return reply;
}

kubeapi::Response get(Cluster& cluster, std::string path) {
  kubeapi::Response answer;
  auto& loop = cluster.client().loop();
  const auto call = cluster.client().send({.path = std::move(path)}, {[&](kubeapi::Response response) {
                                            answer = std::move(response);
                                            loop.stop();
                                          }});
  run(loop);
  return answer;
}

/// Returns false if the reader may not list them all.
bool add_all_histories(ClusterSnapshot& snapshot, Cluster& cluster) {
  json::Parser parser;
  const auto path =
      fmt::format("/api/v1/configmaps?limit=10&fieldSelector=metadata.name%3D{}&continue=", history_name);
  for (std::string next;;) {
    const auto response = get(cluster, path + kubeapi::url_encode(next));
    if (!response.ok()) return false;
    const auto page = parser.parse(response.body);
    snapshot.add_document(page);
    next = page["metadata"]["continue"].string();
    if (next.empty()) return true;
  }
}

void add_histories(ClusterSnapshot& snapshot, Cluster& cluster, const metrics::Selection& selection) {
  std::set<std::string> namespaces(selection.namespaces.begin(), selection.namespaces.end());
  if (namespaces.empty()) {
    if (add_all_histories(snapshot, cluster)) return;
    namespaces = snapshot.namespaces_with_jobs();
    namespaces.insert(cluster.default_namespace());
    snapshot.add_note(About::history,
                      "you may not list all histories, so namespaces without a job are left out");
  }
  json::Parser parser;
  for (const auto& where : namespaces) {
    const auto response =
        get(cluster, fmt::format("/api/v1/namespaces/{}/configmaps/{}", where, history_name));
    if (response.ok()) {
      snapshot.add_document(parser.parse(response.body));
    } else if (response.status != 404) {
      snapshot.add_note(About::history, fmt::format("the history in ConfigMap {}/{} cannot be read: {}",
                                                    where, history_name, response.error));
    }
  }
}

}  // namespace

kubeapi::ConfigMapValue::Reply read_value(Cluster& cluster, const std::string& where, const std::string& name,
                                          std::string_view key) {
  kubeapi::ConfigMapValue value(cluster.client(), where, name, std::string(key), std::string(program_name));
  return read_value(value, cluster.client().loop());
}

std::pair<kubeapi::ConfigMapValue::Reply, std::string> find_ledger(Cluster& cluster, const Options& options) {
  auto reply = read_value(cluster.ledger(), cluster.client().loop());
  if (!reply.value && options.state_namespace.empty()) {
    const std::string usual(program_name);
    if (auto installed = read_value(cluster, usual, options.state_name, ledger_key);
        installed.value || (installed.response.status == 403 && reply.response.status == 404))
      return {std::move(installed), usual};
  }
  return {std::move(reply), cluster.state_namespace()};
}

Findings gather_from_cluster(Options options, const Request& request) {
  boost::asio::io_context loop(1);
  Cluster cluster(loop, options);
  auto& selection = options.selection;
  const bool unscoped = selection.namespaces.empty() && !request.all_namespaces;
  const auto own = cluster.default_namespace();
  if (unscoped && request.own_namespace) selection.namespaces = {own};
  std::optional round(list_once(cluster, options, request));
  if (round->refused() && unscoped && selection.namespaces.empty()) {
    selection.namespaces = {own};
    round.emplace(list_once(cluster, options, request));
    round->snapshot.add_note(About::input,
                             fmt::format("you may not list all namespaces, so only {} is shown", own));
  }
  if (round->refused()) {
    throw std::runtime_error(fmt::format(
        "no job kind may be listed; if your rights are per namespace, set --namespaces. {}", round->refusal));
  }

  auto& snapshot = round->snapshot;
  if (!round->missing_evidence.empty()) {
    snapshot.add_note(About::evidence, fmt::format("reasons may be less exact, as you may not list: {}",
                                                   fmt::join(round->missing_evidence, ", ")));
  }
  if (request.histories) add_histories(snapshot, cluster, selection);
  // Most readers may not see the ledger, and lose little by that.
  if (const auto bytes = options.read_only ? std::nullopt : find_ledger(cluster, options).first.value)
    snapshot.add_ledger(*bytes);
  for (const auto& name : snapshot.has_jobs() ? std::vector<std::string>() : selection.namespaces) {
    if (get(cluster, "/api/v1/namespaces/" + name).status == 404)
      snapshot.add_note(About::input, fmt::format("namespace {} does not exist", name));
  }
  auto findings = std::move(snapshot).conclude(cluster.now().wall);
  findings.source = selection.namespaces.empty()
                        ? "the cluster"
                        : fmt::format("namespace {}", fmt::join(selection.namespaces, ", "));
  return findings;
}

}  // namespace exporter
