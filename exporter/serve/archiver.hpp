#pragma once

#include <deque>

#include "exporter/client/cluster.hpp"
#include "kubeapi/calls/config_map_editor.hpp"
#include "metrics/store/commit_machine.hpp"
#include "metrics/store/ring.hpp"

namespace exporter {

/// Copies closed pages to the ring, and adds them to their months' sums. A page is copied only once it is
/// committed as closed, and leaves the ledger only once the sums have it, so a crash at any step repeats that
/// step at worst.
class Archiver {
 public:
  Archiver(Cluster& cluster, metrics::Ledger& ledger, const ServeOptions& options);

  /// Tells a ledger that was just loaded which book it keeps, and which time the sums already cover.
  void open();
  /// Call it now and then, with the last commit.
  void schedule(const metrics::Committed& committed);
  /// The latest months of the sums, as they were last seen. Null if they have not been.
  [[nodiscard]] std::shared_ptr<const metrics::Volume> recent_sums() const { return recent_sums_; }

 private:
  [[nodiscard]] kubeapi::ConfigMapValue value_of(const std::string& suffix, std::string_view key) const;
  void read_sums();
  void keep_recent(metrics::Volume sums);
  void read_slot(std::size_t slot);
  void write_ring();
  void on_ring_failure(std::size_t slot, const kubeapi::Response& response);
  void write_sums();

  Cluster& cluster_;
  metrics::Ledger& ledger_;
  const ServeOptions& options_;
  kubeapi::ConfigMapValue sums_;
  kubeapi::ConfigMapValue sums_at_start_;
  /// A deque, since a value that has a call out must not move.
  std::deque<kubeapi::ConfigMapValue> slots_;
  kubeapi::ConfigMapEditor editor_;
  metrics::Ring ring_{options_.ring_size};
  /// The slots have been read since the last failure or change of leader.
  bool ring_is_known_ = false;
  int ring_failures_ = 0;
  /// The pages that are being archived.
  std::vector<metrics::Statement> pages_;
  std::vector<metrics::PackedStatement> for_ring_;
  std::shared_ptr<const metrics::Volume> recent_sums_;
  /// While no sums have been seen: those of the ring's pages, which new sums begin with if the old ones were
  /// deleted.
  metrics::Volume sums_of_ring_;
  metrics::Instant next_try_;
  /// When to ask again for the sums that `open` did not get.
  metrics::Instant next_read_ = metrics::Instant::max();
};

}  // namespace exporter
