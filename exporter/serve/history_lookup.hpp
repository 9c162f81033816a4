#pragma once

#include "exporter/client/task_queue.hpp"
#include "metrics/ledger/ledger.hpp"

namespace exporter {

/// Completes the entries of the outbox that need the book's pages, all that wait at once.
class HistoryLookup {
 public:
  HistoryLookup(Cluster& cluster, metrics::Ledger& ledger, const Options& options)
      : cluster_(cluster), ledger_(ledger), options_(options), tasks_(cluster) {}

  /// Call it at each tick for as long as this process leads.
  void schedule();

 private:
  void look_up(Reader& reader, const std::vector<metrics::JobSummary>& asked);

  Cluster& cluster_;
  metrics::Ledger& ledger_;
  const Options& options_;
  metrics::Instant next_;
  TaskQueue tasks_;
};

}  // namespace exporter
