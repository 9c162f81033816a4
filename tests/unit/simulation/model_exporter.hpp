#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exporter/serve/engine_sink.hpp"
#include "kubeapi/http/server_clock.hpp"
#include "metrics/store/volume.hpp"
#include "tests/unit/simulation/model_archive.hpp"
#include "tests/unit/simulation/model_server.hpp"

namespace simulation {

/// What lies outside an exporter, and outlives it.
struct World {
  Dice dice;
  ModelServer server;
  /// Writes that their sender has given up on, and that may still land.
  std::vector<metrics::StoreRequest> stray_writes{};
  metrics::Now now{metrics::Time(std::chrono::hours(500'000)), metrics::Instant(std::chrono::hours(1))};
  /// The chance that a step of the network goes wrong.
  std::size_t fault_percent = 0;
  /// Whether a fault may be a 403 or 404. After a run of those, jobs are judged without their pods.
  bool refuses = true;

  /// Whether a second API server, whose clock is ten minutes ahead, answers the requests for the ledger.
  bool skewed = false;
  /// The kinds whose every request fails, with the HTTP status.
  std::map<metrics::Kind, int> broken{};
  /// The kind whose CRD serves only a later version.
  metrics::Kind unreadable{};
  ModelArchive archive{};
  /// The histories of all namespaces.
  std::map<metrics::Uid, metrics::JobSummary> history{};

  void pass(std::chrono::milliseconds time) {
    const auto before = std::chrono::floor<std::chrono::seconds>(now.steady);
    now.steady += time;
    now.wall += std::chrono::floor<std::chrono::seconds>(now.steady) - before;
  }
  bool fault() { return dice.percent(fault_percent); }
};

/// The watches of the kinds that `ModelServer` makes.
[[nodiscard]] std::vector<metrics::Watch> modelled_watches(const std::vector<std::string>& namespaces = {},
                                                           bool with_namespaces = false);

/// One process: the real watch machines, engine and commit machine, with each step of their I/O left to the
/// schedule.
class ModelExporter {
 public:
  ModelExporter(World& world, std::vector<metrics::Watch> watches);
  /// A crash. A write that is on its way stays on its way.
  ~ModelExporter();

  /// Moves one request on by one step.
  void step_request(metrics::WatchId id);
  void step_store();
  /// Copies the closed pages to the ring, adds them to the sums, or takes the reply to that.
  void step_archive();
  /// The same for the outbox and the histories.
  void step_history();
  /// Delivers all that the open watches have, but for those of pods unless `pods_too`.
  void drain(bool pods_too);
  /// Takes every step that is due, promptly.
  void run_smoothly();
  /// The timer, which fires if half a second has passed.
  void tick();
  /// The API server is down for long enough that each watch has a request fail.
  void lose_server();

  [[nodiscard]] std::size_t watches() const { return connections_.size(); }
  [[nodiscard]] std::shared_ptr<const metrics::Committed> shown() const { return committer_.shown(); }
  [[nodiscard]] metrics::LiveJobs live_jobs() const { return engine_.live_jobs(); }

 private:
  struct Connection {
    Connection(exporter::SinkContext& context, kubeapi::Decoder& decoder, metrics::WatchId id)
        : sink(context, id),
          machine(sink, decoder,
                  {.longest_watch = context.engine.watches()[id].watches_pods() ? metrics::pod_watch_length
                                                                                : std::chrono::seconds(80),
                   .namespaced = context.engine.watches()[id].kind->namespaced},
                  1) {}

    exporter::EngineSink sink;
    kubeapi::WatchMachine machine;
    /// Of the request in flight; empty if there is none.
    std::string path;
    bool watching = false;
    /// When the server ends the watch.
    metrics::Instant timeout;
    /// Sent by the server, and not yet received.
    std::string in_transit;
    /// The list whose pages are being served.
    std::vector<std::string> items;
    std::uint64_t version = 0;
  };

  [[nodiscard]] metrics::Now now() const;
  void hear_date(std::chrono::seconds error = {});
  void open_book();
  void start_watches();
  void begin_request(Connection& connection, const metrics::Scope& scope);
  void step_watch(Connection& connection, const metrics::Scope& scope, bool prompt);
  /// Returns whether there was anything to send.
  bool send_next(Connection& connection, const metrics::Scope& scope) const;
  bool receive(Connection& connection) const;
  void end_request(Connection& connection, int status) const;

  World& world_;
  kubeapi::ServerClock clock_;
  metrics::Engine engine_;
  metrics::CommitMachine committer_;
  exporter::SinkContext context_;
  kubeapi::Decoder decoder_;
  /// Null until the watch has been started.
  std::vector<std::unique_ptr<Connection>> connections_;
  bool watching_ = false;
  metrics::Instant ticked_at_;
  std::optional<metrics::StoreRequest> sent_;
  std::optional<metrics::StoreReply> answered_;
  /// The pages that are being archived, and whether the sums have them yet.
  std::vector<metrics::Statement> archiving_;
  bool summed_ = false;
  std::vector<metrics::JobSummary> written_;
};

}  // namespace simulation
