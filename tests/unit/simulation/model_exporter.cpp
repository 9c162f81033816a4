#include "tests/unit/simulation/model_exporter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace simulation {
namespace {

using Status = metrics::StoreReply::Status;

std::vector<metrics::Feed> modelled_feeds(const std::vector<std::string>& namespaces) {
  auto feeds = metrics::plan_feeds(namespaces, false);
  std::erase_if(feeds, [](const auto& feed) {
    return feed.scope.kind != metrics::Kind::pytorch && feed.scope.kind != metrics::Kind::jobset;
  });
  return feeds;
}

bool has(const std::string& path, std::string_view part) { return path.find(part) != std::string::npos; }

}  // namespace

ModelExporter::ModelExporter(World& world, const std::vector<std::string>& namespaces)
    : world_(world),
      tracker_(modelled_feeds(namespaces), std::chrono::seconds(1)),
      committer_(tracker_.ledger(), std::chrono::seconds(1), world.dice.below(SIZE_MAX)),
      context_{tracker_, {}, [&world] { return world.now; }, [] {}} {
  for (metrics::FeedId id = 0; id < tracker_.feeds().size(); ++id) {
    connections_.push_back(std::make_unique<Connection>(context_, decoder_, id));
  }
}

ModelExporter::~ModelExporter() {
  if (sent_) world_.stray_writes.push_back(*sent_);
}

void ModelExporter::step_feed(metrics::FeedId id) {
  if (!committer_.trusted()) return;
  auto& connection = *connections_[id];
  const auto& scope = tracker_.feeds()[id].scope;
  if (connection.path.empty()) return begin_request(connection, scope);
  if (world_.fault()) {
    connection.machine.on_data(
        connection.in_transit.substr(0, world_.dice.below(connection.in_transit.size() + 1)));
    constexpr std::array statuses{0, 0, 403, 404, 429, 500};
    return end_request(connection, statuses.at(world_.dice.below(statuses.size())));
  }
  if (has(connection.path, "watch=")) return step_watch(connection, scope);
  connection.machine.on_data(connection.in_transit);
  end_request(connection, 200);
}

void ModelExporter::begin_request(Connection& connection, const metrics::Scope& scope) const {
  connection.path = connection.machine.request("/", world_.now.steady).path;
  connection.in_transit.clear();
  if (constexpr std::string_view key = "resourceVersion="; has(connection.path, key)) {
    connection.version = std::stoull(connection.path.substr(connection.path.find(key) + key.size()));
    return;
  }
  if (!has(connection.path, "continue=")) {
    connection.items = world_.server.list(scope);
    connection.version = world_.server.version();
  }
  const auto rest = connection.items.size() - std::min<std::size_t>(connection.items.size(), 4);
  connection.in_transit = fmt::format(
      R"({{"items":[{}],"metadata":{{"continue":"{}","resourceVersion":"{}"}}}})",
      fmt::join(std::span(connection.items).subspan(rest), ","), rest > 0 ? "more" : "", connection.version);
  connection.items.resize(rest);
}

void ModelExporter::step_watch(Connection& connection, const metrics::Scope& scope) {
  const auto& server = world_.server;
  if (!connection.machine.on_data(std::exchange(connection.in_transit, {}))) {
    return end_request(connection, 0);
  }
  if (world_.dice.percent(3)) return end_request(connection, 200);
  if (!server.remembers(connection.version)) {
    connection.in_transit = "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n";
    return;
  }
  for (auto batch = 1 + world_.dice.below(4); batch > 0; --batch) {
    const auto change = server.next_change(scope, connection.version);
    if (!change && !world_.dice.percent(20)) return;
    connection.version = change ? change->version : server.version();
    connection.in_transit +=
        change ? change->line
               : fmt::format(
                     "{{\"type\":\"BOOKMARK\",\"object\":{{\"metadata\":{{\"resourceVersion\":\"{}\"}}}}}}\n",
                     connection.version);
  }
}

void ModelExporter::end_request(Connection& connection, int status) const {
  connection.path.clear();
  static_cast<void>(connection.machine.on_done({.status = status, .error = status == 200 ? "" : "fault"},
                                               world_.now.steady));
}

void ModelExporter::step_store() {
  if (answered_) {
    const auto event = committer_.on_reply(*answered_, world_.now);
    answered_.reset();
    for (const auto id : tracker_.follow(event, committer_)) {
      connections_[id] = std::make_unique<Connection>(context_, decoder_, id);
    }
  } else if (sent_) {
    const auto request = *sent_;
    sent_.reset();
    // A fault is a refusal, a request that is still on its way, or a reply that is lost.
    const auto fault = world_.dice.percent(3 * world_.fault_percent) ? 1 + world_.dice.below(3) : 0;
    if (fault == 2) world_.stray_writes.push_back(request);
    if (fault == 0 || fault == 3) answered_ = world_.server.execute(request);
    if (fault != 0) answered_ = {fault == 1 ? Status::refused : Status::unknown, {}, {}, {}, {}};
  } else {
    if (committer_.trusted()) tracker_.tick(world_.now);
    sent_ = committer_.poll(world_.now).request;
  }
}

}  // namespace simulation
