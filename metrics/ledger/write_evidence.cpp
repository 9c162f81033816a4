// Writes the postings that explain the counts: causes and interruptions, the history, and what speaks against
// nodes.

#include "metrics/ledger/cost.hpp"
#include "metrics/ledger/draft.hpp"
#include "metrics/ledger/incidents.hpp"

namespace metrics {
namespace {

struct EvidenceWriter {
  Draft& draft;
  Time now;
  LedgerState& state = draft.state;

  Urgency operator()(const RecoveryChanged& posting) {
    draft.at(posting.job).recovery = posting.recovery;
    if (const auto time = posting.recovered_after)
      state.series.at(posting.job.series).totals.recovery.observe(recovery_bounds, *time);
    return Urgency::urgent;
  }

  Urgency operator()(const IncidentCounted& posting) {
    const auto& incident = posting.incident;
    auto& totals = state.series.at(incident.series).totals;
    const bool failed = incident.type == IncidentType::failure;
    invariant(!failed || totals.causes.sum() < totals.counts[Counter::failed],
              "there would be more causes than failures");
    ++(failed ? totals.causes : totals.interruptions)[incident.cause];
    draft.journal.add(incident);
    return Urgency::urgent;
  }

  Urgency operator()(const IncidentShown& posting) {
    const auto& incident = posting.incident;
    // Only the UID is known of a job that was deleted in a gap.
    if (!incident.job_name.empty() && *incident.at + incident_lifetime > now)
      state.incidents = with_incident(std::move(state.incidents), incident);
    return Urgency::urgent;
  }

  /// Without room, the namespace that has the most loses its oldest.
  void note_workload(const JobSummary& update) {
    auto& open = state.open_workloads;
    const auto& job = update.job;
    std::erase_if(open, [&](const JobSummary& one) {
      return one.job.uid == job.uid && one.job.job_namespace == job.job_namespace;
    });
    if (update.deleted || is_finished(update.state)) return;
    open.push_back({{job.uid, job.kind, job.job_namespace, {}, {}}, update.state});
    if (open.size() <= max_open_workloads) return;
    std::map<Symbol, int> counts;
    for (const auto& one : open) ++counts[one.job.job_namespace];
    open.erase(std::ranges::max_element(
        open, {}, [&](const JobSummary& one) { return counts[one.job.job_namespace]; }));
  }

  Urgency operator()(const HistoryUpdated& posting) {
    if (!draft.keeps_history) return Urgency::none;
    auto update = posting.update;
    invariant(!update.job.job_namespace.empty(), "an entry of the history has no namespace");
    if (const auto* record = update.is_workload ? nullptr : draft.find(key_of(update.job)))
      update.time_held = time_held(record->cost).at(state.position_in(update.job.job_namespace));
    update.follows_up = !posting.is_first;
    update.needs_pages = update.is_workload || (update.job.name.empty() && !update.time_held.empty());
    state.outbox.add(update);
    if (update.is_workload) note_workload(update);
    return Urgency::urgent;
  }

  Urgency operator()(const HistoryLookedUp& posting) {
    for (const auto& [asked, found] : posting.entries) {
      const auto known = std::ranges::find(state.outbox.entries, asked);
      if (known != state.outbox.entries.end()) *known = found;
    }
    return Urgency::lazy;
  }

  Urgency operator()(const HistoryWritten& posting) {
    state.outbox.remove(posting.entries);
    return Urgency::lazy;
  }

  Urgency operator()(const HistoryDropped& posting) {
    state.outbox.dropped += state.outbox.remove(posting.entries);
    return posting.entries.empty() ? Urgency::none : Urgency::lazy;
  }

  Urgency operator()(const RunEnded& run) {
    invariant(run.first_to_fail.empty() || std::ranges::count(run.nodes, run.first_to_fail) == 1,
              "a run blames a node that it was not on");
    state.nodes.add(run, now);
    return Urgency::none;
  }

  Urgency operator()(const NodeBlamed& blame) {
    state.nodes.add(blame, now);
    return Urgency::none;
  }

  Urgency operator()(const PodTurnedAway& refusal) {
    return state.nodes.add(refusal) ? Urgency::urgent : Urgency::none;
  }

  Urgency operator()(const NodeSeen& posting) {
    return state.nodes.observe(posting.node, now) ? Urgency::urgent : Urgency::none;
  }

  Urgency operator()(const NodesCounted& posting) {
    state.nodes.node_count = posting.count;
    return Urgency::none;
  }

  Urgency operator()(const NodeStalled& posting) {
    if (const auto found = state.nodes.nodes.find(posting.node); found != state.nodes.nodes.end())
      found->second.stalled += posting.amount;
    return Urgency::none;
  }
};

}  // namespace

Urgency write(Draft& draft, const FailurePosting& posting, Time now) {
  return std::visit(EvidenceWriter{draft, now}, posting);
}

Urgency write(Draft& draft, const HistoryPosting& posting, Time now) {
  return std::visit(EvidenceWriter{draft, now}, posting);
}

Urgency write(Draft& draft, const NodePosting& posting, Time now) {
  return std::visit(EvidenceWriter{draft, now}, posting);
}

}  // namespace metrics
