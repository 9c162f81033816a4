#pragma once

#include <map>

#include "metrics/engine/watch_states.hpp"
#include "metrics/ledger/ledger.hpp"
#include "metrics/rules/workloads.hpp"

namespace metrics {

/// Gives a workload its entry in the history once one of its pods has failed, and keeps that up to date. A
/// workload has no record in the ledger, which only lists the entries that are open, and one that is well is
/// only judged when a page asks for it.
class WorkloadReconciler {
 public:
  WorkloadReconciler(Ledger& ledger, Inventory& inventory, const WatchStates& states)
      : ledger_(ledger), inventory_(inventory), states_(states) {}

  /// Looks at the workloads that have changed. The pods' jobs must have had the time to arrive.
  void reconcile(Time now);
  /// Forgets the workloads that have had no pod for as long as an incident is shown.
  void expire(Time now);
  /// Forgets all but the entries that the ledger lists as open.
  void reset();

  /// Those that have pods, or have had a failure lately.
  [[nodiscard]] std::vector<WorkloadKey> keys() const;
  [[nodiscard]] std::optional<JobSummary> summary(const WorkloadKey& key, Time now) const;
  [[nodiscard]] JobWouldBeSeen job_would_be_seen() const;

 private:
  /// Past this many, those without pods are forgotten at once.
  static constexpr std::size_t max_remembered = 2'000;

  /// Takes up the entries that an earlier process has left open. Returns the workloads that still have pods.
  std::set<WorkloadKey> recall(Time now);

  Ledger& ledger_;
  Inventory& inventory_;
  const WatchStates& states_;
  /// The latest entry of each workload of which a pod has failed.
  std::map<WorkloadKey, JobSummary> troubled_;
  /// The open entries of an earlier process, by the watch that has yet to show their pods.
  std::map<WatchId, std::vector<JobSummary>> to_recall_;
};

}  // namespace metrics
