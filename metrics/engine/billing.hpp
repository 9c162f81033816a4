#pragma once

#include <string>
#include <utility>
#include <vector>

#include "metrics/engine/watch_states.hpp"
#include "metrics/ledger/ledger.hpp"
#include "metrics/meter/meter.hpp"
#include "metrics/rules/activity.hpp"

namespace metrics {

/// Decides which job, account and activity the meter's time is billed to, and returns the postings for that.
class Billing {
 public:
  /// `cost_labels` are Kubernetes label keys.
  Billing(const Ledger& ledger, const Inventory& inventory, const WatchStates& states,
          const std::vector<std::string>& cost_labels);

  /// The job and the account that a pod's time is billed to.
  struct Payer {
    Usage usage;
    /// Null if the activity of `usage` holds for all time.
    const ActivityLog* log = nullptr;

    /// Adds a posting for each activity between the two times.
    void bill(Postings& postings, Time from, Time until, std::int64_t pods, bool before_ledger = false) const;
    /// Empty if the activity changes after `position`.
    [[nodiscard]] Interned<Usage> rate_from(Time position) const;
  };

  [[nodiscard]] Payer payer_of(Uid pod, const MeteredPod& metered_pod,
                               const Interned<Accelerators>& accelerators) const;

  /// Notes the job's activity from `now` on. `record` is as it was before this reconcile, and may be null.
  void note_activity(const JobView& view, const JobRecord* record, Activity activity,
                     const Outage& last_outage, Time metered_until, Time now);
  /// The job has not been observed since `since`.
  void note_outage(Uid job, Time since) {
    if (const auto log = activities_.find(job); log != activities_.end())
      log->second.note(Activity::unobserved, since);
  }
  /// Fixes the job's account, pays its backlog, and closes the runs that the meter has passed. `meter` is
  /// null while the job's pods are not known.
  [[nodiscard]] Postings update(const JobView& view, const JobRecord& record, const Meter* meter, Time now);
  /// Whether the pod's time is billed to a job, even one that is gone.
  [[nodiscard]] bool is_of_a_job(Uid pod, const MeteredPod& metered_pod) const {
    if (!metered_pod.rate.empty()) return *metered_pod.rate->job.series.kind != pods_of_no_job;
    return inventory_.job_of(pod) != nullptr || has_lost_its_job(pod, metered_pod);
  }
  void forget(Uid job) { activities_.erase(job); }
  void forget_all() { activities_.clear(); }

  /// The job's queue and cost labels: those that are fixed, else those that it would get now.
  [[nodiscard]] Interned<Account> account_of(const JobView& view, const Cost& cost) const;

 private:
  [[nodiscard]] bool has_lost_its_job(Uid pod, const MeteredPod& metered_pod) const;
  [[nodiscard]] Interned<Account> complete(const Interned<Account>& account, const Labels& of_job,
                                           const Labels& of_pod, const Symbol& job_namespace) const;
  void pay_backlog(Postings& postings, const JobView& view, const Cost& cost, Time until, Time now);

  const Ledger& ledger_;
  const Inventory& inventory_;
  const WatchStates& states_;
  /// The key of each cost label, with its Prometheus name.
  std::vector<std::pair<std::string, std::string>> cost_labels_;
  /// By job, for the jobs that have pods with accelerators.
  UidMap<ActivityLog> activities_;
};

/// Whether the meter has yet to bill some of the time of `pods`.
[[nodiscard]] bool owes_time(const Meter& meter, Pods pods);
/// The accelerator time of `pods` up to `now` that the meter has not billed yet.
[[nodiscard]] Accelerators unpaid_time(const Meter& meter, Pods pods, Time now);

}  // namespace metrics
