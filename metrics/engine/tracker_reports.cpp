// What a tracker shows of the cluster.

#include <algorithm>

#include "metrics/engine/tracker.hpp"

namespace metrics {

Surroundings Tracker::surroundings(const std::vector<Suspect>& suspects) const {
  Surroundings found;
  if (const auto* meter = metering_.meter_of_fleet())
    found.utilisation =
        utilisation(inventory_.fleet(), *meter, billing_, [](const Machine&) { return true; });
  // A node that is gone cannot be taken out.
  const bool known = knows_nodes();
  std::ranges::copy_if(suspects, std::back_inserter(found.suspects), [&](const Suspect& one) {
    const auto* machine = inventory_.fleet().find(one.node);
    return !known || (machine != nullptr && !machine->gone);
  });
  return found;
}

bool Tracker::starting() const {
  return std::ranges::any_of(feeds(), [](const Feed& feed) { return !feed.status && !feed.is_evidence; });
}

bool Tracker::caught_up(const std::map<Scope, Cursor>& stored) const {
  return std::ranges::all_of(feeds(), [&](const Feed& feed) {
    return feed.is_evidence || feed.refused() ||
           (feed.listed && (!feed.counts() || stored.contains(feed.scope)));
  });
}

std::vector<Orphan> Tracker::orphans() const {
  std::vector<Orphan> found;
  for (const auto& [pod, root] : inventory_.pods_without_a_job()) {
    const auto feed =
        pod->job_kind.empty() ? std::nullopt : board_.feed_of({pod->job_kind, pod->job_namespace});
    if (!feed || !feeds()[*feed].visible() || !pod->holds() || !pod->has_accelerators() ||
        inventory_.has_known_parent(pod->uid))
      continue;
    pod->add_accelerators_to(
        found.emplace_back(Orphan{pod->job_namespace, pod->name, pod->node}).accelerators);
  }
  std::ranges::sort(found, {}, [](const Orphan& one) {
    return std::pair(-total(one.accelerators), std::string_view(one.name));
  });
  return found;
}

LiveJobs Tracker::live_jobs(bool with_archived) const {
  LiveJobs live;
  live.jobs.reserve(follower_.followed());
  const auto visible_feed = [this](const SeriesKey& key) {
    const auto id = board_.feed_of(key);
    return id && feeds()[*id].visible() ? id : std::nullopt;
  };
  for (const auto& entry : ledger_.state().series) {
    if (visible_feed(entry.first))
      live.current.emplace_hint(live.current.end(), entry.first, Per<JobState, std::uint64_t>());
  }
  // During a list every job has changed. Past a slice of them, a report is left until its job is followed.
  std::size_t renewed = 0;
  for (const auto& [key, of_series] : inventory_.by_series()) {
    const auto id = visible_feed(key);
    if (!id) continue;
    const bool pods_known = board_.pods_known(*id);
    auto& states = live.current[key] = of_series.archived;
    for (const auto* entry : of_series.current) {
      if (entry->gone) continue;
      ++states[entry->state];
      const bool renew = inventory_.has_changed(entry->job->uid) && renewed++ < jobs_at_once_;
      live.jobs.push_back(follower_.report(*entry, pods_known, renew));
    }
  }
  if (!with_archived) return live;
  for (const auto& [uid, entry] : inventory_.jobs()) {
    const auto id = entry.archived ? visible_feed(entry.job->series()) : std::nullopt;
    if (id) live.jobs.push_back(follower_.report(entry, board_.pods_known(*id), false));
  }
  return live;
}

}  // namespace metrics
