// The answers that the engine gives to scrapes and pages.

#include <algorithm>

#include "metrics/engine/engine.hpp"

namespace metrics {

bool Engine::starting() const {
  for (WatchId id = 0; id < watches().size(); ++id) {
    if (!states_[id].status() && !watches()[id].is_evidence) return true;
  }
  return false;
}

bool Engine::caught_up(const std::map<Scope, Cursor>& stored) const {
  for (WatchId id = 0; id < watches().size(); ++id) {
    const auto& watch = watches()[id];
    const bool ready = states_[id].listed &&
                       (!watch.counts() || (stored.contains(watch.scope) && !stored.at(watch.scope).empty()));
    if (!ready && !watch.is_evidence && !states_[id].refused()) return false;
  }
  return true;
}

std::vector<WatchReport> Engine::watch_reports() const {
  std::vector<WatchReport> reports;
  for (WatchId id = 0; id < watches().size(); ++id) {
    const auto& state = states_[id];
    reports.push_back({watches()[id], state.status(), state.error, state.synced, state.visible()});
  }
  return reports;
}

LiveJobs Engine::live_jobs(bool with_archived) const {
  LiveJobs live;
  live.jobs.reserve(reconciler_.reconciled_jobs());
  for (const auto& entry : ledger_.state().series) {
    if (states_.visible_watch_of(entry.first))
      live.current.emplace_hint(live.current.end(), entry.first, Per<JobState, std::uint64_t>());
  }
  // During a list every job has changed. Past a slice of them, a report is left until its job is reconciled.
  std::size_t renewed = 0;
  for (const auto& [key, of_series] : inventory_.by_series()) {
    const auto id = states_.visible_watch_of(key);
    if (!id) continue;
    const bool pods_known = states_.pods_known(*id);
    live.metered_until.emplace_hint(live.metered_until.end(), key,
                                    ledger_.state().position_in(key.job_namespace));
    auto& states = live.current[key] = of_series.archived;
    for (const auto* entry : of_series.current) {
      if (entry->gone) continue;
      ++states[entry->state];
      const bool renew = inventory_.has_changed(entry->job->uid) && renewed++ < jobs_at_once_;
      live.jobs.push_back(reconciler_.report(*entry, pods_known, renew));
    }
  }
  if (!with_archived) return live;
  for (const auto& [uid, entry] : inventory_.jobs()) {
    const auto id = entry.archived ? states_.visible_watch_of(entry.job->series()) : std::nullopt;
    if (id) live.jobs.push_back(reconciler_.report(entry, states_.pods_known(*id), false));
  }
  return live;
}

}  // namespace metrics
