#pragma once

#include <map>

#include "exporter/client/cluster.hpp"
#include "kubeapi/calls/config_map_editor.hpp"
#include "metrics/engine/history_pace.hpp"
#include "metrics/ledger/ledger.hpp"

namespace exporter {

/// Empties the ledger's outbox into the namespaces' histories, one namespace at a time. An entry leaves the
/// outbox only once it is written, and writing it again changes nothing.
class HistoryWriter {
 public:
  HistoryWriter(Cluster& cluster, metrics::Ledger& ledger)
      : cluster_(cluster), ledger_(ledger), next_(cluster.client().loop()) {}

  /// Starts the writes that are due. Call it at each tick for as long as this process leads.
  void schedule();
  /// By whether they succeeded.
  [[nodiscard]] const std::map<bool, std::uint64_t>& writes() const { return writes_; }

 private:
  [[nodiscard]] bool is_ready(const metrics::JobSummary& entry) const;
  void start_next();
  void write(metrics::Stamp namespace_created);
  /// Gives up the entries of `sent_` that are `hopeless`.
  void drop(const std::function<bool(const metrics::JobSummary&)>& hopeless);
  void on_reply(const kubeapi::Response& response);
  void finish();

  Cluster& cluster_;
  metrics::Ledger& ledger_;
  metrics::HistoryPace pace_;
  kubeapi::Timer next_;
  kubeapi::Call namespace_read_;
  std::optional<kubeapi::ConfigMapValue> file_;
  kubeapi::ConfigMapEditor editor_;
  /// The entries that are being written, and how many bytes that takes.
  std::vector<metrics::JobSummary> sent_;
  std::size_t sent_bytes_ = 0;
  metrics::Instant scheduled_;
  metrics::Instant next_warning_;
  std::map<bool, std::uint64_t> writes_{{false, 0}, {true, 0}};
};

}  // namespace exporter
