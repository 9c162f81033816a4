#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "metrics/engine/job_reconciler.hpp"
#include "metrics/engine/metering.hpp"
#include "metrics/engine/workload_reconciler.hpp"
#include "metrics/rules/counting.hpp"
#include "metrics/store/commit_machine.hpp"

namespace metrics {

/// Folds lists and watch events into the ledger, which must see each change once, and into the
/// inventory, which must only be current. After a restart the two are fed jobs from different points. Pods
/// are listed as they were at their cursor, so for them there is only one.
class Engine {
 public:
  /// Between two rounds of expiry, and at least between two passes over all jobs for a change of their
  /// context.
  static constexpr std::chrono::seconds pass_interval{13};
  /// How long a kind must be absent before its jobs count as deleted.
  static constexpr std::chrono::seconds absence_to_confirm{60};

  Engine(std::vector<Watch> watches, const EngineOptions& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Forgets the cluster, but not the ledger. Every watch is to start. `written` is when the ledger last was.
  void reset(const Now& now, Time written = {});
  /// A `reset` for the ledger that `committer` has read, which may come from another cluster.
  void resume(const CommitMachine& committer, const Now& now);
  /// The watches that must now drop any request and list.
  [[nodiscard]] std::vector<WatchId> take_starts(const Now& now);
  /// Takes note of what happened to the ledger. Returns true if that was a `reset`, so that every watch must
  /// stop.
  bool on_commit_event(const CommitEvent& event, const CommitMachine& committer, const Now& now);

  /// The version as of which the watch's first list is wanted. Empty for the present.
  [[nodiscard]] Cursor first_version(WatchId id) const;
  /// Whether the watch is to ask for the current version now. One answer serves the meters of all namespaces.
  [[nodiscard]] bool wants_probe(WatchId id, const Now& now);
  /// Discards any list in progress.
  void begin_list(WatchId id, const Now& now);
  void add_to_list(WatchId id, Object object, std::string_view version, const Now& now);
  /// `complete` is false if an item had no UID, so that absence proves nothing. Returns where to watch from.
  Cursor end_list(WatchId id, const Cursor& version, bool complete, const Now& now);

  void apply(WatchId id, Change change, Object object, std::string_view version, const Now& now);
  /// Nothing has happened up to `version`, or, if that is empty, up to now.
  void note_progress(WatchId id, std::string_view version, const Now& now);
  /// A consistent list that was asked for at `asked` had this version.
  void note_probe(WatchId id, Instant asked, const Cursor& version, const Now& now);
  /// The cursor cannot be resumed, so the next list is compared with the records.
  void note_gap(WatchId id, const Now& now);
  void set_status(WatchId id, WatchStatus status, std::string error, const Now& now);
  /// The kind still exists, so none of its jobs counts as deleted.
  void note_unreadable(WatchId id, std::string error, const Now& now) {
    note_answer(id, WatchSignal::found_unreadable, std::move(error), now);
  }
  /// The server has just said, perhaps once more, that it does not serve the kind.
  void note_absent(WatchId id, const Now& now);
  WatchStates& states() { return states_; }

  /// Call it twice a second.
  void tick(const Now& now);
  /// Looks at every job, and brings the ledger up to date.
  void pass(const Now& now);

  /// Whether some watch that readiness waits for has had no answer yet.
  [[nodiscard]] bool starting() const;
  /// Whether each installed, permitted kind has been listed, and `stored` has its cursor.
  [[nodiscard]] bool caught_up(const std::map<Scope, Cursor>& stored) const;
  [[nodiscard]] std::vector<WatchReport> watch_reports() const;
  [[nodiscard]] LiveJobs live_jobs(bool with_archived = false) const;

  /// `suspects` are those of the last commit.
  [[nodiscard]] Surroundings surroundings(const std::vector<Suspect>& suspects) const;

  void await_book(std::optional<Instant> since) { metering_.await_book(since); }
  [[nodiscard]] std::optional<MeterLag> meter_lag(const Now& now) const { return metering_.lag(now); }

  /// Those that hold most come first.
  [[nodiscard]] std::vector<Orphan> orphans() const {
    return orphans_in(inventory_, workloads_.job_would_be_seen());
  }
  [[nodiscard]] const WorkloadReconciler& workloads() const { return workloads_; }

  /// Empty unless all pods and the Nodes are watched.
  [[nodiscard]] std::vector<NodeUses> node_uses() const {
    const auto* meter = metering_.meter_of_cluster();
    return meter != nullptr ? uses_by_node(inventory_.node_index(), *meter, billing_)
                            : std::vector<NodeUses>();
  }
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  Ledger& ledger() { return ledger_; }
  [[nodiscard]] const std::vector<Watch>& watches() const { return states_.watches(); }

 private:
  struct Listing {
    std::vector<JobPtr> jobs;
    /// The children that have restarted, or still can.
    std::vector<Child> children;
    bool complete = true;
    /// What it had shown was dropped when it was refused, so it has to list again.
    bool cleared = false;
    std::optional<Instant> absent_since;
    /// How often the server has said so since.
    int absences = 0;
  };

  /// Whether the ledger, with so many more records, has no room for those of finished jobs.
  [[nodiscard]] bool is_crowded(std::size_t more = 0) const {
    return ledger_.record_count() + more > 20'000 || stored_bytes_ > max_ledger_bytes / 4 * 3;
  }
  void note_answer(WatchId id, WatchSignal answer, std::string error, const Now& now);
  void compare_with_records(WatchId id, bool complete, bool adopts, const Now& now);
  void count(WatchId id, const Object& object, const Observation& observation);
  void remember_deleted(WatchId id, const Now& now);
  void note_node(const Object& object);
  void note_refusal(WatchId id, const Pod& pod, const Now& now);
  void review_nodes(const Now& now);
  /// Null unless Nodes are watched, and can be seen.
  [[nodiscard]] const WatchState* node_watch() const;
  void reconcile_before(const Pod& pod, bool deleted, const Now& now);
  void reconcile_listed(const Job& job, const Now& now, bool hurried = false);
  void reconcile_changes(const Now& now, bool at_once);
  void note_outage(WatchId id);
  void note_context_changed();
  void queue_all_jobs();
  void expire(const Now& now);
  void clear_inventory_of(WatchId id, const Now& now);
  void move_cursor(WatchId id, std::string_view version, Time now);

  WatchStates states_;
  std::vector<Listing> listings_;
  Ledger ledger_;
  Inventory inventory_;
  Billing billing_;
  Metering metering_;
  JobReconciler reconciler_;
  WorkloadReconciler workloads_;
  std::size_t jobs_at_once_;
  /// The jobs of which a pod has come to run since they were last looked at.
  std::set<Uid> just_started_;
  /// The jobs that are to be reconciled, and how many a tick takes while they are spread over several.
  std::deque<Uid> due_;
  std::size_t slice_ = 0;
  std::size_t stored_bytes_ = 0;
  bool pass_wanted_ = false;
  bool nodes_changed_ = false;
  Instant next_pass_;
  Instant next_probe_;
};

}  // namespace metrics
