#include "metrics/engine/workload_reconciler.hpp"

#include <algorithm>

#include "metrics/ledger/incidents.hpp"

namespace metrics {

JobWouldBeSeen WorkloadReconciler::job_would_be_seen() const {
  return [this](const Pod& pod) {
    return states_.visible_watch_of({pod.job_kind, pod.job_namespace}).has_value();
  };
}

void WorkloadReconciler::reset() {
  troubled_.clear();
  to_recall_.clear();
  const auto& watches = states_.watches();
  for (const auto& entry : ledger_.state().open_workloads) {
    const auto pods = std::ranges::find_if(watches, [&](const Watch& one) {
      return one.watches_pods() && one.scope.covers(entry.job.job_namespace);
    });
    if (pods != watches.end()) to_recall_[static_cast<WatchId>(pods - watches.begin())].push_back(entry);
  }
}

std::set<WorkloadKey> WorkloadReconciler::recall(Time now) {
  std::set<WorkloadKey> alive;
  for (auto& [watch, entries] : to_recall_) {
    if (states_[watch].phase != WatchPhase::current) continue;
    for (auto& entry : std::exchange(entries, {})) {
      const WorkloadKey key{entry.job.uid, entry.job.job_namespace};
      entry.is_workload = true;
      entry.updated = now;
      entry.deleted = inventory_.pods().jobless_of(key).empty();
      if (entry.deleted) {
        ledger_.post(HistoryUpdated{entry}, now);
      } else {
        troubled_.try_emplace(key, entry);
        alive.insert(key);
      }
    }
  }
  return alive;
}

void WorkloadReconciler::reconcile(Time now) {
  const auto shows_failure = [](const Pod* pod) {
    return own_failure(*pod) != nullptr || (pod->problem && pod->problem->earlier);
  };
  auto changed = inventory_.take_changed_workloads();
  changed.merge(recall(now));
  for (const auto& key : changed) {
    const auto known = troubled_.find(key);
    const bool is_first = known == troubled_.end();
    if (is_first && std::ranges::none_of(inventory_.pods().jobless_of(key), shows_failure)) continue;
    auto entry = summary(key, now);
    if (!entry || (is_first && !entry->failure && entry->interruptions.empty())) continue;
    entry->report = nullptr;
    if (!is_first && *entry == known->second) continue;
    entry->updated = now;
    troubled_[key] = *entry;
    // Only an administrator can set a Namespace's cost labels, so they come first, as on the bill.
    if (const auto* home = inventory_.find_namespace(key.second)) {
      for (const auto& [label, cost_key] : ledger_.state().book.identity.label_keys) {
        if (const auto value = value_of(home->labels, cost_key); !value.empty())
          entry->labels[cost_key] = value;
      }
    }
    ledger_.post(HistoryUpdated{std::move(*entry), is_first}, now);
  }
}

void WorkloadReconciler::expire(Time now) {
  const bool crowded = troubled_.size() > max_remembered;
  std::erase_if(troubled_, [&](const auto& entry) {
    return (crowded || *entry.second.updated + incident_lifetime < now) &&
           inventory_.pods().jobless_of(entry.first).empty();
  });
}

std::vector<WorkloadKey> WorkloadReconciler::keys() const {
  auto found = inventory_.pods().workloads();
  for (const auto& [key, entry] : troubled_) {
    if (inventory_.pods().jobless_of(key).empty()) found.push_back(key);
  }
  return found;
}

std::optional<JobSummary> WorkloadReconciler::summary(const WorkloadKey& key, Time now) const {
  const auto known = troubled_.find(key);
  const auto* earlier = known != troubled_.end() ? &known->second : nullptr;
  auto found = summary_of_workload(inventory_, key, job_would_be_seen(), earlier, now);
  return found || earlier == nullptr ? found : *earlier;
}

}  // namespace metrics
