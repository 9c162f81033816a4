#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "exporter/client/connections.hpp"
#include "exporter/serve/archiver.hpp"
#include "exporter/serve/commit_driver.hpp"
#include "exporter/serve/engine_sink.hpp"
#include "exporter/serve/history_lookup.hpp"
#include "exporter/serve/history_writer.hpp"
#include "kubeapi/calls/lease_driver.hpp"
#include "metrics/engine/service_machine.hpp"

namespace exporter {

/// Carries out a `ServiceMachine`, and takes the snapshots that are served.
class Service {
 public:
  /// `on_exit` gets the exit status, once there is nothing left to do.
  Service(Cluster& cluster, const ServeOptions& options, std::function<void(int)> on_exit);

  /// Commits, releases the Lease and exits with 0, in a few seconds whatever the API server does.
  void stop();

  [[nodiscard]] bool ready();
  [[nodiscard]] std::shared_ptr<const metrics::Snapshot> snapshot();
  metrics::Engine& engine() { return engine_; }
  /// Null without --leader-elect.
  [[nodiscard]] kubeapi::LeaseDriver* lease() { return lease_ ? &*lease_ : nullptr; }

 private:
  [[nodiscard]] bool leading() const { return !lease_ || lease_->leading(); }
  [[nodiscard]] std::shared_ptr<const metrics::Committed> committed();
  [[nodiscard]] metrics::SelfReport self_report();

  void run(const metrics::ServiceMachine::Commands& commands);
  void start_watching();
  void flush();
  void on_lease_change();
  void on_commit_event(const metrics::CommitEvent& event);
  void on_change();
  void start_watches();
  void tick();

  Cluster& cluster_;
  const ServeOptions& options_;
  std::function<void(int)> on_exit_;
  metrics::ServiceMachine machine_;
  metrics::Engine engine_;
  SinkContext watches_;
  /// Nothing with --read-only.
  std::optional<CommitDriver> commits_;
  Archiver archiver_;
  HistoryLookup history_lookup_;
  HistoryWriter history_writer_;
  std::optional<Connections> connections_;
  std::optional<kubeapi::LeaseDriver> lease_;
  kubeapi::Timer ticker_;
  kubeapi::Timer starter_;
  kubeapi::Timer stop_deadline_;

  bool holding_first_commit_ = false;
  bool was_leading_ = false;
  bool ready_ = false;
  unsigned ticks_ = 0;
  std::string lease_logged_;
  std::shared_ptr<const metrics::Snapshot> shared_snapshot_;
};

}  // namespace exporter
