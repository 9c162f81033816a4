#include "metrics/rules/failures.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/ledger/incidents.hpp"
#include "metrics/rules/verdicts.hpp"

namespace metrics {
namespace {

/// A job that fails faster than this has its oldest verdicts counted early.
constexpr std::size_t max_open_verdicts = 4;

struct Reviewer {
  const JobRecord& record;
  const JobView& view;
  const ReviewOptions& options;
  Time now;
  Recovery recovery = record.recovery;
  std::vector<OpenVerdict> verdicts = *recovery.verdicts;
  Postings postings{};
  /// For how long after a failure a node may explain it.
  std::chrono::seconds window = std::max(options.cause_delay, default_cause_delay);

  void show(const OpenVerdict& verdict) {
    const auto incident = incident_of(view.job, verdict.type, verdict.failure);
    auto update = update_of(incident);
    // A node's clock may be ahead.
    update.updated = now;
    (update.failure ? *update.failure : update.interruptions.front()).message = last_words(incident, view);
    postings.emplace_back(IncidentShown{incident});
    postings.emplace_back(
        HistoryUpdated{updated(std::move(update), entry_of(view.job, record.counted, now))});
  }

  /// Returns whether a node explains the verdict, and did not before.
  bool correct(OpenVerdict& verdict) {
    const auto explained = explained_by_a_node(verdict, view, window);
    if (!explained) return false;
    verdict.failure = *explained;
    if (verdict.type == IncidentType::interruption && !recovery.interruptions.empty() &&
        recovery.interruptions.back() == explained->at) {
      recovery.last_cause = Cause::node;
      if (recovery.first_failure->at == explained->at) recovery.first_failure = *explained;
    }
    return true;
  }

  void open(IncidentType type, const PodFailure& failure, Stamp struck, bool ends_run) {
    auto& verdict = verdicts.emplace_back(OpenVerdict{type, failure, std::min<Stamp>(struck, now)});
    auto at_the_end = failure;
    at_the_end.at = verdict.struck;
    if (auto run = ends_run ? run_ended_by(at_the_end, view) : std::nullopt) {
      verdict.nodes = static_cast<std::uint32_t>(run->nodes.size());
      postings.emplace_back(std::move(*run));
    }
    correct(verdict);
    show(verdict);
  }

  void note_recovery(const Recovery& before, std::chrono::seconds time) {
    const auto stalled = static_cast<std::uint64_t>(
        std::llround(whole_devices(view.shape->accelerators()) * one_device) * time.count());
    if (!verdicts.empty() && verdicts.back().failure.at == before.first_failure->at) {
      verdicts.back().stalled = stalled;
    } else {
      postings.emplace_back(NodeStalled{before.first_failure->node, stalled});
    }
  }

  /// Returns whether a pod has just failed, so that the job must be reviewed again soon.
  bool find_incidents(const ReplicaCounts& replicas) {
    bool undecided = false;
    for (bool again = true; again && (options.pods_current || recovery.pending_cause);) {
      const auto before = recovery;
      const auto found = before.pending_cause
                             ? review_failure(before, view, now, options.final, options.cause_delay)
                             : review(before, view, replicas, now, options.cause_delay);
      again = found.interruption || found.failure;
      undecided = found.undecided;
      recovery = found.recovery;
      if (found.recovered_after) {
        postings.emplace_back(RecoveryChanged{key_of(view.job), recovery, found.recovered_after});
        note_recovery(before, *found.recovered_after);
      }
      if (found.interruption)
        open(IncidentType::interruption, *found.interruption, found.interruption->at, true);
      // A job that fails of an interruption ends the same run.
      if (found.failure)
        open(IncidentType::failure, *found.failure, found.failure_struck,
             !found.interruption && before.gang_state != GangState::recovering);
    }
    return undecided;
  }

  void count_what_is_due() {
    auto left = verdicts.size();
    std::erase_if(verdicts, [&](const OpenVerdict& verdict) {
      const bool waits = a_node_could_explain(verdict, view) && now < *verdict.struck + options.cause_delay;
      if (waits && !options.hurried && left <= max_open_verdicts) return false;
      --left;
      postings.emplace_back(IncidentCounted{incident_of(view.job, verdict.type, verdict.failure)});
      std::ranges::move(blame_node(verdict, view, window), std::back_inserter(postings));
      return true;
    });
  }
};

}  // namespace

std::string last_words(const PodFailure& failure, const JobView& view) {
  std::string message;
  for (const auto* pod : view.pods) {
    if (pod->name != failure.pod || !pod->problem) continue;
    pod->problem->each_failure([&](const PodFailure& one) {
      if (one.exit_code == failure.exit_code && !one.message.empty()) message = one.message;
    });
  }
  return message;
}

FailureReview review_failures(const JobRecord& record, const JobView& view, const ReplicaCounts& replicas,
                              ReviewOptions options, Time now) {
  Reviewer reviewer{record, view, options, now};
  auto& recovery = reviewer.recovery;
  for (auto& verdict : reviewer.verdicts) {
    if (reviewer.correct(verdict)) reviewer.show(verdict);
  }
  const bool undecided = reviewer.find_incidents(replicas);
  reviewer.count_what_is_due();
  if (std::exchange(recovery.pending_success, false))
    std::ranges::move(count_success(view, now), std::back_inserter(reviewer.postings));
  if (reviewer.verdicts != *recovery.verdicts) recovery.verdicts = reviewer.verdicts;
  if (recovery != record.recovery || !reviewer.postings.empty())
    reviewer.postings.emplace_back(RecoveryChanged{key_of(view.job), recovery});
  return {std::move(reviewer.postings), undecided};
}

}  // namespace metrics
