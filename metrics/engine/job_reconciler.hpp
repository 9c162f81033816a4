#pragma once

#include <optional>
#include <set>

#include "metrics/cluster/report.hpp"
#include "metrics/engine/engine_options.hpp"
#include "metrics/engine/metering.hpp"

namespace metrics {

/// Takes one job at a time through all that needs more than the job's own object: it has its failures counted
/// and its bill brought up to date, keeps its report, and in the end retires it. A job that does not change
/// is only looked at when one of its own deadlines has come.
class JobReconciler {
 public:
  /// A finished job is served for this long, and then archived.
  static constexpr std::chrono::hours recent{1};

  JobReconciler(Ledger& ledger, Inventory& inventory, const WatchStates& states, Billing& billing,
                Metering& metering, EngineOptions options);

  /// A job that needs another look at the next tick marks itself as changed. One that is `hurried` is
  /// judged by what is known now, although its watches have yet to catch up.
  void reconcile(Uid uid, const Now& now, bool hurried = false);
  /// The jobs whose deadline has come, and those whose watches have caught up.
  [[nodiscard]] std::vector<Uid> take_due(const Now& now);
  /// While the ledger is crowded, jobs are retired as soon as they can be.
  void set_crowded(bool crowded) { newly_crowded_ |= !std::exchange(crowded_, crowded) && crowded; }
  void forget_all();
  [[nodiscard]] std::size_t reconciled_jobs() const { return memory_.size(); }

  /// The last report. It is made again if there is none, or if `renew`.
  [[nodiscard]] ReportPtr report(const Inventory::JobEntry& entry, bool pods_known, bool renew) const;
  /// How long after its end a job is retired, or after its creation while the ledger is crowded. API servers'
  /// clocks differ, and a creation is stamped before it is stored, so jobs are not quite seen in the order of
  /// their creation times.
  [[nodiscard]] std::chrono::seconds retirement_age() const {
    return std::chrono::seconds(crowded_ ? 10 : 300);
  }

 private:
  /// How far the end of a job has got, each step of which its entry in the history follows.
  enum class Ending : std::uint8_t { none, begun, run_closed, paid };

  /// What need not survive a restart.
  struct Memory {
    ReportPtr report{};
    bool pods_known = false;
    Ending told = Ending::none;
    Stamp deadline{};
    /// The meter's position when the history was last told.
    Stamp told_until{};
    Past past{};
    std::optional<Instant> pending_since{};
    std::optional<Instant> doubtful_since{};
  };

  struct Visit {
    const JobView& view;
    const ReplicaCounts& replicas;
    const Freshness& freshness;
    /// Null while its pods are not known.
    const Meter* meter;
    const Now& now;
    const JobRecord& record;
    Memory& memory;
  };

  // Each returns whether the job needs another look at the next tick.
  bool update_record(const Visit& visit);
  bool confirm_restart(const Visit& visit);

  void update_history(const Visit& visit);
  /// Adds the cost labels, and the user whom only the pods name.
  void describe(JobSummary& update, const Visit& visit) const;
  void drop_record_if_done(const Visit& visit);
  /// When a finished job may lose its record. Unknown if it never may, as it is.
  [[nodiscard]] Stamp retires_at(const Job& job, const JobRecord& record) const;
  [[nodiscard]] Stamp next_deadline(const JobView& view, const JobRecord* record, Time now) const;
  void set_deadline(Uid job, Memory& memory, Stamp deadline);
  void renew_report(const JobPtr& job, const JobView& view, const ReplicaCounts* replicas,
                    Memory& memory) const;

  Ledger& ledger_;
  Inventory& inventory_;
  const WatchStates& states_;
  Billing& billing_;
  Metering& metering_;
  EngineOptions options_;
  /// How long a failure waits for its pods to report: as long as it can, if its cause is to show within 10 s.
  Duration wait_for_pods_;
  bool crowded_ = false;
  /// Every deadline is due.
  bool newly_crowded_ = false;
  /// A scrape may need a report before its job is reconciled, and leaves it here for the next.
  mutable UidMap<Memory> memory_;
  std::set<std::pair<Stamp, Uid>> deadlines_;
  /// The jobs that wait for their watches to catch up, by the watch that counts them.
  std::map<WatchId, std::unordered_set<Uid, UidHash>> parked_;
};

}  // namespace metrics
