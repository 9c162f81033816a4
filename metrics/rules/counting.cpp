#include "metrics/rules/counting.hpp"

#include <algorithm>

#include "metrics/kinds/registry.hpp"

#include "metrics/rules/interruptions.hpp"

namespace metrics {
namespace {

/// An empty one if the ledger has none.
const Series& series_in(const LedgerState& ledger, const SeriesKey& key) {
  static const Series none{};
  const auto found = ledger.series.find(key);
  return found == ledger.series.end() ? none : found->second;
}

bool has_ended(const JobRecord& record) { return record.counted.success || record.counted.failure; }

Identity nameless(const JobKey& job) { return {job.uid, job.series.kind, job.series.job_namespace, {}, {}}; }

}  // namespace

bool is_retired(const LedgerState& ledger, const Job& job) {
  return !job.dispatched && series_in(ledger, job.series()).jobs.is_retired(job.uid, job.created) &&
         (is_finished(job.state) || !find_kind(job.kind)->outcome_is_final);
}

Postings count_job(const LedgerState& ledger, const Job& job, const Observation& observation,
                   Accelerators unbilled) {
  if (!observation.is_new && is_retired(ledger, job)) {
    if (!observation.deleted || series_in(ledger, job.series()).jobs.retired == 0) return {};
    return {RetiredJobsDeleted{job},
            HistoryUpdated{entry_of(job, {.state = job.state, .gone = true}, observation.now)}};
  }
  const auto* record = ledger.record(job.series(), job.uid);
  if (job.dispatched && record == nullptr) return {};
  const auto step = advance(record != nullptr ? &record->counted : nullptr, job, observation);
  const bool adopted = record == nullptr && observation.adopted;
  Postings postings;
  if (record == nullptr || record->counted != step.counted)
    postings.emplace_back(JobAdvanced{job, step, adopted, std::move(unbilled), job.tags});
  const auto& before = record != nullptr ? record->recovery : Recovery();
  if (auto after = note_status(before, job, record != nullptr ? record->counted : Counted(), step,
                               !observation.not_before);
      after != before)
    postings.emplace_back(RecoveryChanged{key_of(job), std::move(after)});
  const auto ends =
      step.counts[Counter::successful] + step.counts[Counter::failed] + step.counts[Counter::deleted];
  if (ends > 0 && !adopted)
    postings.emplace_back(HistoryUpdated{entry_of(job, step.counted, observation.now),
                                         record == nullptr || !has_ended(*record)});
  return postings;
}

/// A child has a record from its first version on, so that one that finishes in a gap is not taken for
/// retired.
Postings count_child(const LedgerState& ledger, const Child& child, const Observation& observation) {
  const SeriesKey series{child.restarts_of, child.job_namespace};
  const auto& children = series_in(ledger, series).children;
  const auto key = child_key(child.uid);
  if (!observation.is_new && children.is_retired(key, child.created)) return {};
  const auto found = children.records.find(key);
  const auto before = found == children.records.end() ? std::nullopt : std::optional(found->second);
  const auto counted = before ? before->restarts : 0;
  std::optional after = ChildRecord{std::max(child.restarts, counted),
                                    child.finished ? child.created.or_else(observation.now) : Stamp()};
  const auto restarts = after->restarts - counted;
  if (observation.deleted || (child.finished && after->restarts == 0)) after.reset();
  if (after == before && restarts == 0) return {};
  return {ChildAdvanced{series, key, after, restarts, child.name, child.owner}};
}

Postings count_vanished(const LedgerState& ledger, const JobKey& job, Time now) {
  const auto* record = ledger.record(job.series, job.uid);
  if (record == nullptr || record->counted.gone) return {};
  const auto step = vanish(record->counted, now);
  if (record->cost.usage.empty()) return {JobAdvanced{nameless(job), step}};
  JobSummary update{.job = nameless(job), .state = step.counted.state, .deleted = true, .updated = now};
  return {JobAdvanced{nameless(job), step}, HistoryUpdated{std::move(update), !has_ended(*record)}};
}

Postings count_missing(const LedgerState& ledger, const Scope& scope, std::span<const JobPtr> listed,
                       Time now) {
  std::vector<Uid> recorded;
  std::map<SeriesKey, std::uint64_t> retired;
  for (const auto& job : listed) {
    if (ledger.record(job->series(), job->uid) != nullptr) recorded.push_back(job->uid);
    if (is_retired(ledger, *job)) ++retired[job->series()];
  }
  std::ranges::sort(recorded);
  Postings postings;
  for (const auto& [key, series] : ledger.series) {
    if (!scope.covers(key)) continue;
    for (const auto& entry : series.jobs.records) {
      if (!std::ranges::binary_search(recorded, entry.first))
        std::ranges::move(count_vanished(ledger, {key, entry.first}, now), std::back_inserter(postings));
    }
    if (series.jobs.retired > retired[key])
      postings.emplace_back(RetiredJobsDeleted{nameless({key}), series.jobs.retired - retired[key]});
  }
  return postings;
}

Postings enter_cluster(const LedgerState& ledger, Uid cluster, Time now) {
  if (cluster == Uid() || cluster == ledger.cluster) return {};
  if (!is_from_elsewhere(ledger, cluster)) return {ClusterIdentified{cluster}};
  Postings postings;
  for (const auto& [key, series] : ledger.series)
    std::ranges::move(count_missing(ledger, {key.kind, key.job_namespace}, {}, now),
                      std::back_inserter(postings));
  postings.emplace_back(ClusterIdentified{cluster});
  for (const auto& [scope, cursor] : ledger.cursors) {
    if (framework_of(scope.kind).empty()) continue;
    postings.emplace_back(CursorDropped{scope, true});
    postings.emplace_back(GapFound{scope.kind});
  }
  return postings;
}

Postings forget_missing_children(const LedgerState& ledger, const Scope& owners,
                                 const std::set<std::uint64_t>& listed) {
  Postings postings;
  for (const auto& [series, of_series] : ledger.series) {
    if (!owners.covers(series)) continue;
    for (const auto& entry : of_series.children.records) {
      if (!listed.contains(entry.first)) postings.emplace_back(ChildAdvanced{series, entry.first});
    }
  }
  return postings;
}

Postings retire_children(const LedgerState& ledger, const Scope& owners, Time seen_until) {
  Postings postings;
  for (const auto& [series, of_series] : ledger.series) {
    if (!owners.covers(series)) continue;
    for (const auto& [key, record] : of_series.children.records) {
      if (record.finished_and_created && *record.finished_and_created < seen_until)
        postings.emplace_back(ChildRetired{series, key});
    }
  }
  return postings;
}

}  // namespace metrics
