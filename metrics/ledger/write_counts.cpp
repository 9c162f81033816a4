// Writes the postings of the five counters and their cursors.

#include "metrics/kinds/registry.hpp"
#include "metrics/ledger/cost.hpp"
#include "metrics/ledger/draft.hpp"
#include "metrics/ledger/expiry.hpp"

namespace metrics {
namespace {

struct CountWriter {
  Draft& draft;
  Time now;
  LedgerState& state = draft.state;

  void count(Totals& totals, JournalEntry entry) {
    const auto& counts = entry.counts;
    if (counts == Counts{}) return;
    for (const auto counter : all<Counter>) totals.counts[counter] += counts[counter];
    auto& in_a_row = totals.consecutive_failures;
    in_a_row = counts[Counter::successful] > 0 ? 0 : in_a_row + counts[Counter::failed];
    draft.journal.add(std::move(entry));
  }

  /// A job past the limit loses its name and labels in a crash.
  void remember(Uid uid, DeletedJob job) {
    const auto bytes_of = [](const DeletedJob& one) {
      return 34 + one.name.size() + one.queue.size() + label_bytes(one.labels);
    };
    auto bytes = bytes_of(job);
    for (const auto& entry : state.deleted_jobs) bytes += bytes_of(entry.second);
    if (bytes <= max_deleted_job_bytes) state.deleted_jobs[uid] = std::move(job);
  }

  Urgency operator()(const JobAdvanced& posting) {
    const auto& [job, step, adopted, unbilled, tags] = posting;
    auto& series = state.series[job.series()];
    auto& totals = series.totals;
    auto& record = series.jobs.records[job.uid];
    invariant(
        step.counted.success >= record.counted.success && step.counted.failure >= record.counted.failure,
        "an outcome that has been counted is forgotten");
    const auto position = state.position_in(job.job_namespace);
    settle(record, totals, position);
    record.counted = step.counted;
    if (adopted) record.cost.backlog = Backlog::before_ledger;
    if (job.created) totals.first_created = std::min(job.created, totals.first_created.or_else(job.created));
    series.empty_since = {};
    if (step.transition) ++totals.transitions[step.transition->first][step.transition->second];
    if (step.wait) totals.wait.observe(wait_bounds, *step.wait);
    auto& runs = step.counted.state == JobState::succeeded ? totals.succeeded_runs : totals.failed_runs;
    if (step.run) runs.observe(run_bounds, *step.run);
    if (step.ended) end_run(record.cost, totals, *step.ended);
    if (step.counted.gone && !job.name.empty())
      remember(job.uid, {job.name, tags->queue, tags->labels, job.created});
    if (!step.counted.gone) state.deleted_jobs.erase(job.uid);
    auto held = unbilled;
    for (const auto& [resource, time] : time_held(record.cost).at(position))
      amount_of(held, resource) += time;
    count(totals, {job.series(), job.name, job.uid, step.counts, std::move(held)});
    return Urgency::urgent;
  }

  Urgency operator()(const RetiredJobsDeleted& posting) {
    auto& series = state.series.at(posting.job.series());
    invariant(posting.count <= series.jobs.retired, "more retired jobs are deleted than there are");
    series.jobs.delete_retired(posting.count);
    count(series.totals,
          {posting.job.series(), posting.job.name, posting.job.uid, only(Counter::deleted, posting.count)});
    return Urgency::urgent;
  }

  Urgency operator()(const JobRetired& posting) {
    state.series.at(posting.job.series).jobs.retire(posting.job.uid, posting.created);
    return Urgency::lazy;
  }

  Urgency operator()(const JobForgotten& posting) {
    invariant(draft.at(posting.job).counted.gone, "only a job that is counted as deleted can be forgotten");
    state.series.at(posting.job.series).jobs.records.erase(posting.job.uid);
    state.deleted_jobs.erase(posting.job.uid);
    return Urgency::lazy;
  }

  Urgency operator()(const ChildAdvanced& posting) {
    auto& series = state.series[posting.series];
    auto& records = series.children.records;
    posting.record ? void(records[posting.key] = *posting.record) : void(records.erase(posting.key));
    count(series.totals,
          {posting.series, posting.name, posting.owner, only(Counter::restarted, posting.restarts)});
    return posting.restarts > 0 ? Urgency::urgent : Urgency::lazy;
  }

  Urgency operator()(const ChildRetired& posting) {
    auto& children = state.series.at(posting.series).children;
    children.retire(posting.key, children.records.at(posting.key).finished_and_created);
    children.delete_retired(1);
    return Urgency::lazy;
  }

  Urgency operator()(const CursorMoved& posting) {
    auto& stored = state.cursors[posting.scope];
    invariant(!is_older(posting.cursor, stored), "a cursor goes back");
    // Readiness waits for a watch's first cursor.
    return std::exchange(stored, posting.cursor).empty() ? Urgency::urgent : Urgency::lazy;
  }

  Urgency operator()(const CursorDropped& posting) {
    posting.lost ? state.cursors[posting.scope].clear() : void(state.cursors.erase(posting.scope));
    return Urgency::none;
  }

  Urgency operator()(const GapFound& posting) {
    auto& gaps = state.gaps[posting.kind];
    gaps = {gaps.count + 1, now};
    return Urgency::urgent;
  }

  Urgency operator()(const ClusterIdentified& posting) {
    if (std::exchange(state.cluster, posting.cluster) == Uid()) return Urgency::lazy;
    state.cursors.clear();
    state.nodes = {};
    for (auto& [key, series] : state.series) {
      invariant(series.jobs.retired == 0, "a retired job of another cluster is left");
      series.jobs.horizon = {};
      series.children = {};
    }
    return Urgency::urgent;
  }

  /// The cursors and meters of other scopes are dropped, since this process's commits would outdate them.
  Urgency operator()(const LedgerLoaded& posting) {
    state = std::move(*posting.state);
    // Versions are those of the whole cluster, so a watch of one namespace goes on where that of all stopped.
    for (const auto& scope : draft.scopes) {
      const auto wide = state.cursors.find({scope.kind, {}, scope.purpose});
      if (wide != state.cursors.end() && !framework_of(scope.kind).empty())
        state.cursors.emplace(scope, wide->second);
    }
    std::erase_if(state.cursors, [this](const auto& entry) { return !draft.scopes.contains(entry.first); });
    std::erase_if(state.meters, [this](const auto& meter) {
      if (draft.scopes.contains({pods_of_no_job, meter.first})) return false;
      state.metered_until = std::max({state.metered_until, meter.second.until, meter.second.last_end});
      return true;
    });
    if (!draft.keeps_history) state.outbox.entries.clear();
    draft.slots = Slots(state);
    draft.journal = {};
    draft.rates.clear();
    return Urgency::none;
  }

  Urgency operator()(const TimePassed& /*posting*/) {
    if (!draft.keeps_history) draft.state.history_since = now;
    return expire(draft, now);
  }
};

}  // namespace

Urgency write(Draft& draft, const CountPosting& posting, Time now) {
  return std::visit(CountWriter{draft, now}, posting);
}

}  // namespace metrics
