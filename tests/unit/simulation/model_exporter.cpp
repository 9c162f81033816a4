#include "tests/unit/simulation/model_exporter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace simulation {
namespace {

bool has(const std::string& path, std::string_view part) { return path.find(part) != std::string::npos; }

}  // namespace

std::vector<metrics::Watch> modelled_watches(const std::vector<std::string>& namespaces,
                                             bool with_namespaces) {
  auto watches = metrics::plan_watches(
      {.namespaces = namespaces, .families = {"kubeflow"}, .namespace_objects = with_namespaces});
  std::erase_if(watches, [](const auto& watch) {
    const auto& kind = *watch.scope.kind;
    return kind != "PyTorchJob" && kind != "TrainJob" && kind != "JobSet" && kind != "Node" &&
           kind != "Namespace" && !watch.kind->metered;
  });
  return watches;
}

ModelExporter::ModelExporter(World& world, std::vector<metrics::Watch> watches)
    : world_(world),
      clock_(world.now.wall + world.now.steady.time_since_epoch() % std::chrono::seconds(1),
             world.now.steady),
      engine_(
          std::move(watches),
          {.cost_labels = {"team"}, .history = true, .jobs_at_once = world.dice.percent(50) ? 1 : SIZE_MAX}),
      committer_(engine_.ledger(), std::chrono::seconds(1), world.dice.below(SIZE_MAX)),
      context_{engine_, {.labels = {"team"}}, [this] { return now(); }, [] {}},
      connections_(engine_.watches().size()) {
  hear_date();
}

ModelExporter::~ModelExporter() {
  if (sent_) world_.stray_writes.push_back(*sent_);
}

metrics::Now ModelExporter::now() const {
  return {std::chrono::floor<std::chrono::seconds>(clock_.at(world_.now.steady)), world_.now.steady};
}

void ModelExporter::hear_date(std::chrono::seconds error) {
  clock_.observe(world_.now.wall + error, world_.now.steady, world_.now.steady);
}

void ModelExporter::step_request(metrics::WatchId id) {
  if (!connections_[id]) return;
  auto& connection = *connections_[id];
  const auto& scope = engine_.watches()[id].scope;
  if (scope.kind == world_.unreadable) {
    if (!connection.path.empty()) end_request(connection, 404);
    return connection.machine.report(kubeapi::Health::unreadable, "it serves v2");
  }
  if (connection.path.empty()) return begin_request(connection, scope);
  if (world_.broken.contains(scope.kind)) return end_request(connection, world_.broken.at(scope.kind));
  if (world_.fault()) {
    connection.machine.on_data(
        connection.in_transit.substr(0, world_.dice.below(connection.in_transit.size() + 1)));
    constexpr std::array statuses{0, 0, 429, 500, 403, 404};
    return end_request(connection,
                       statuses.at(world_.dice.below(statuses.size() - (world_.refuses ? 0 : 2))));
  }
  if (connection.watching) return step_watch(connection, scope, false);
  if (connection.in_transit.empty()) return end_request(connection, 410);
  connection.machine.on_data(connection.in_transit);
  end_request(connection, 200);
}

void ModelExporter::begin_request(Connection& connection, const metrics::Scope& scope) {
  hear_date();
  const auto& path = connection.path = connection.machine.request("/", world_.now.steady).path;
  const auto number = [&](std::string_view key) {
    return std::stoull(path.substr(path.find(key) + key.size()));
  };
  connection.in_transit.clear();
  connection.watching = has(path, "watch=true");
  if (!has(path, "continue=")) {
    connection.version = has(path, "resourceVersion=") ? number("resourceVersion=") : world_.server.version();
    if (connection.watching) {
      connection.timeout = world_.now.steady + std::chrono::seconds(number("timeoutSeconds="));
      return;
    }
    if (!world_.server.remembers(connection.version)) return;
    connection.items = connection.machine.probes() ? std::vector<std::string>()
                                                   : world_.server.list(scope, connection.version);
  }
  const auto left = std::span(connection.items).subspan(has(path, "continue=") ? number("continue=") : 0);
  const auto page = left.first(std::min<std::size_t>(left.size(), 4));
  const auto next =
      page.size() < left.size() ? std::to_string(connection.items.size() - left.size() + 4) : "";
  connection.in_transit =
      fmt::format(R"({{"items":[{}],"metadata":{{"continue":"{}","resourceVersion":"{}"}}}})",
                  fmt::join(page, ","), next, connection.version);
}

bool ModelExporter::send_next(Connection& connection, const metrics::Scope& scope) const {
  // A watch from a version that the server has not reached gets no error, and no events.
  if (connection.version <= world_.server.version() && !world_.server.remembers(connection.version)) {
    connection.in_transit += "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n";
    return false;
  }
  const auto* change = world_.server.next_change(scope, connection.version);
  if (change == nullptr) return false;
  connection.version = change->version;
  connection.in_transit += fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", change->type, change->json);
  return true;
}

bool ModelExporter::receive(Connection& connection) const {
  const bool goes_on = connection.machine.on_data(std::exchange(connection.in_transit, {}));
  if (!goes_on) end_request(connection, 0);
  return goes_on;
}

void ModelExporter::step_watch(Connection& connection, const metrics::Scope& scope, bool prompt) {
  if (world_.broken.contains(scope.kind) || scope.kind == world_.unreadable)
    return end_request(connection, 0);
  if (!receive(connection)) return;
  const bool ends = world_.now.steady >= connection.timeout || (!prompt && world_.dice.percent(3));
  bool more = true;
  for (auto batch = static_cast<int>(1 + world_.dice.below(4)); more && (batch > 0 || ends || prompt);
       --batch)
    more = send_next(connection, scope);
  if (!more && world_.server.remembers(connection.version) && (ends || world_.dice.percent(20))) {
    connection.version = std::max(connection.version, world_.server.cached_version(scope.kind));
    connection.in_transit +=
        fmt::format("{{\"type\":\"BOOKMARK\",\"object\":{{\"metadata\":{{\"resourceVersion\":\"{}\"}}}}}}\n",
                    connection.version);
  }
  if (!(ends || prompt) || !receive(connection) || !ends) return;
  end_request(connection, 200);
  if (connection.machine.probes()) {
    begin_request(connection, scope);
    connection.machine.on_data(connection.in_transit);
    end_request(connection, 200);
  }
  begin_request(connection, scope);
}

void ModelExporter::drain(bool pods_too) {
  for (metrics::WatchId id = 0; id < watches(); ++id) {
    const auto& watch = engine_.watches()[id];
    if (connections_[id] && connections_[id]->watching && (pods_too || !watch.watches_pods()))
      step_watch(*connections_[id], watch.scope, true);
  }
}

void ModelExporter::run_smoothly() {
  step_store();
  step_archive();
  step_history();
  for (metrics::WatchId id = 0; id < watches(); ++id) {
    if (connections_[id] && !connections_[id]->watching) step_request(id);
  }
  drain(true);
  tick();
}

void ModelExporter::tick() {
  if (!watching_ || world_.now.steady - ticked_at_ < std::chrono::milliseconds(500)) return;
  ticked_at_ = world_.now.steady;
  engine_.tick(now());
  start_watches();
}

void ModelExporter::start_watches() {
  for (const auto id : engine_.take_starts(now()))
    connections_[id] = std::make_unique<Connection>(context_, decoder_, id);
}

void ModelExporter::lose_server() {
  for (metrics::WatchId id = 0; id < watches(); ++id) {
    if (!connections_[id]) continue;
    if (connections_[id]->path.empty()) begin_request(*connections_[id], engine_.watches()[id].scope);
    end_request(*connections_[id], 0);
  }
  if (std::exchange(sent_, std::nullopt) || answered_) answered_ = {Status::unknown, {}, {}, {}, {}};
}

void ModelExporter::end_request(Connection& connection, int status) const {
  connection.path.clear();
  connection.watching = false;
  static_cast<void>(connection.machine.on_done({.status = status, .error = status == 200 ? "" : "fault"},
                                               world_.now.steady));
}

void ModelExporter::open_book() {
  const auto since = engine_.ledger().state().book.until.value_or(now().wall);
  engine_.ledger().post(metrics::BookOpened{{}, 2, covered_by(world_.archive.sums, since)}, now().wall);
}

void ModelExporter::step_archive() {
  if (std::exchange(summed_, false)) {
    metrics::PagesArchived archived;
    for (const auto& page : std::exchange(archiving_, {})) archived.pages.insert(page.id());
    engine_.ledger().post(archived, now().wall);
  } else if (!archiving_.empty()) {
    summed_ = !world_.fault();
    if (summed_) add_to_sums(world_.archive.sums, archiving_);
  } else if (shown() && !engine_.ledger().state().book.closed.empty()) {
    archiving_ = shown()->book.closed;
    if (!archiving_.empty() && !world_.fault()) world_.archive.copy_to_ring(archiving_);
  }
}

void ModelExporter::step_history() {
  if (!written_.empty()) {
    engine_.ledger().post(metrics::HistoryWritten{std::exchange(written_, {})}, now().wall);
  } else if (shown() && !world_.fault()) {
    written_ = engine_.ledger().state().outbox.entries;
    for (const auto& entry : written_)
      world_.history[entry.job.uid] = updated(world_.history[entry.job.uid], entry);
  }
}

void ModelExporter::step_store() {
  if (answered_) {
    hear_date(std::chrono::minutes(world_.skewed ? 10 : 0));
    const auto event = committer_.on_reply(*answered_, now());
    answered_.reset();
    if (watching_) {
      if (engine_.on_commit_event(event, committer_, now())) {
        std::ranges::fill(connections_, nullptr);
        open_book();
      }
    } else if (committer_.trusted()) {
      watching_ = true;
      engine_.resume(committer_, now());
      open_book();
    }
    start_watches();
  } else if (sent_) {
    const auto request = *sent_;
    sent_.reset();
    // A fault is a refusal, a request that is still on its way, or a reply that is lost.
    const auto fault = world_.dice.percent(3 * world_.fault_percent) ? 1 + world_.dice.below(3) : 0;
    if (fault == 2) world_.stray_writes.push_back(request);
    if (fault == 0 || fault == 3) answered_ = world_.server.execute(request);
    if (fault != 0) answered_ = {fault == 1 ? Status::refused : Status::unknown, {}, {}, {}, {}};
  } else {
    sent_ = committer_.poll(now()).request;
  }
}

}  // namespace simulation
