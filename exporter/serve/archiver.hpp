#pragma once

#include <deque>

#include "exporter/client/cluster.hpp"
#include "kubeapi/calls/config_map_editor.hpp"
#include "metrics/store/commit_machine.hpp"
#include "metrics/store/ring.hpp"

namespace exporter {

/// Copies closed pages to the ring, and adds them to their months' sums. A page is copied only once it is
/// committed as closed, and leaves the ledger only once the sums have it, so a crash at any step repeats that
/// step at worst. Sums that were deleted, or restored from a backup, get back what the ring has of their
/// time.
class Archiver {
 public:
  Archiver(Cluster& cluster, metrics::Ledger& ledger, const ServeOptions& options);

  /// Tells a ledger that was just loaded which book it keeps, and which time the sums already cover.
  void open();
  /// Since when `open` has been waiting for an answer. Nothing once it has them all, or one has failed.
  [[nodiscard]] std::optional<metrics::Instant> opening_since() const { return opening_since_; }
  /// Call it now and then, with the last commit.
  void schedule(const metrics::Committed& committed);
  /// The latest months of the sums, as they were last seen. Null if they have not been.
  [[nodiscard]] std::shared_ptr<const metrics::Volume> recent_sums() const { return recent_sums_; }

 private:
  [[nodiscard]] kubeapi::ConfigMapValue value_of(const std::string& suffix, std::string_view key) const;
  void read_sums();
  /// Tells the ledger of sums that are not its own work.
  void adopt(const metrics::Volume& sums, metrics::Time since);
  void keep_recent(metrics::Volume sums);
  void archive(std::vector<metrics::Statement> pages);
  void read_slot(std::size_t slot);
  void note_slot(std::size_t slot, metrics::Volume pages);
  void prepare_for_ring();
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
  /// The end of the stored sums, as they were last seen.
  metrics::Stamp summed_until_;
  /// The sums of the ring's pages that reach past `summed_until_`, until the stored sums have them.
  metrics::Volume sums_of_ring_;
  /// The ring is to be compared with the sums, even if no page waits.
  bool checks_ring_ = false;
  std::optional<metrics::Instant> opening_since_;
  /// The time that was billed before the ledger was loaded.
  metrics::Spans covered_;
  /// The largest value while pages are being archived.
  metrics::Instant next_try_;
  /// When to ask again for the sums that `open` did not get.
  metrics::Instant next_read_ = metrics::Instant::max();
};

}  // namespace exporter
