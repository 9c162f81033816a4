// Judges the objects of a snapshot, by the rules that the server uses.

#include <fmt/core.h>

#include <algorithm>

#include "exporter/gather/cluster_snapshot.hpp"
#include "exporter/render/text.hpp"
#include "metrics/ledger/cost.hpp"
#include "metrics/rules/failures.hpp"
#include "metrics/rules/workloads.hpp"

namespace exporter {
namespace {

using namespace metrics;

/// The ledger's record of the job's failures, else as much of one as its history gives.
Recovery recovery_of(const JobSummary& summary, const JobView& view, const JobRecord* record) {
  const bool lacks_cause = view.state == JobState::failed && !summary.failure;
  Recovery recovery;
  for (const auto& failure : summary.interruptions) {
    recovery.interruptions.push_back(failure.at);
    recovery.last_cause = failure.cause;
  }
  // A record whose cause has been counted has forgotten the failure, so the pods must tell it again.
  if (record != nullptr && (!lacks_cause || !record->counted.failure || record->recovery.pending_cause))
    recovery = record->recovery;
  recovery.pending_cause =
      lacks_cause ? std::optional(recovery.pending_cause.value_or(view.job.stated_cause)) : std::nullopt;
  return recovery;
}

/// Adds the interruptions and the failure that the server would count next. Returns the record after them.
Recovery add_failures(JobSummary& summary, const JobView& view, const ReplicaCounts& replicas,
                      const JobRecord* stored, bool pods_known, Time now) {
  JobRecord record{.counted = {view.state}, .recovery = recovery_of(summary, view, stored)};
  const auto found = review_failures(record, view, replicas, {pods_known && view.job.readable}, now);
  for (const auto& posting : found.postings) {
    const auto* of_failure = std::get_if<FailurePosting>(&posting);
    if (const auto* changed = std::get_if<RecoveryChanged>(of_failure)) record.recovery = changed->recovery;
    const auto* counted = std::get_if<IncidentShown>(of_failure);
    if (counted == nullptr) continue;
    if (counted->incident.type == IncidentType::interruption) {
      summary.interruptions.push_back(counted->incident);
    } else {
      summary.failure = counted->incident;
      // The server dates such a failure by when it sees it, which says nothing here.
      if (!summary.completed) summary.failure->at = {};
    }
  }
  return record.recovery;
}

/// Only the commands read where a job stands in its queue.
ReportPtr with_place(JobReport report, const JobView& view, const QueueOrder& order) {
  if (report.diagnosis && report.diagnosis->waiting) {
    auto& waiting = *report.diagnosis->waiting;
    waiting.place = order.place_of(waiting.reason == WaitReason::gang ? view.gang : view.queue);
    // Kueue says nothing of a Workload that it has not come to yet.
    waiting.understood |= waiting.place && waiting.place->position > 1 && waiting.message.empty() &&
                          waiting.place->excess.empty();
  }
  return std::make_shared<JobReport>(std::move(report));
}

/// The Workloads or PodGroups of each queue, with the queues through which they come.
std::map<Symbol, std::set<Uid>> members_by_queue(const QueueOrder& order, const Inventory& inventory) {
  std::map<Symbol, std::set<Uid>> found;
  for (const auto& [name, members] : order.queues()) {
    for (const auto* member : members) {
      found[name].insert(member->uid);
      for (const auto* queue : {inventory.find_queue(name), inventory.find_queue(member->admission->queue)}) {
        if (queue != nullptr) found[name].insert(queue->uid);
      }
    }
  }
  return found;
}

}  // namespace

bool ClusterSnapshot::is_counted(const Kind& kind) const {
  return std::ranges::count(options_.selection.families, find_kind(kind)->family) > 0;
}

bool ClusterSnapshot::has_jobs() const {
  return std::ranges::any_of(objects_, [this](const auto& entry) {
    const auto* job = std::get_if<Job>(&entry.second.object);
    return job != nullptr && is_counted(job->kind);
  });
}

std::set<std::string> ClusterSnapshot::namespaces_with_jobs(bool with_a_past) const {
  std::set<std::string> found;
  for (const auto* job : all_of_type<Job>()) {
    // The ledger has the interruptions of a job that goes on.
    if (!with_a_past || job->state == JobState::failed || (!ledger_ && !is_finished(job->state)))
      found.insert(*job->job_namespace);
  }
  for (const auto* pod : all_of_type<Pod>()) {
    if (pod->asks && !pod->has_owner() && (!with_a_past || pod->finished()))
      found.insert(*pod->job_namespace);
  }
  return found;
}

bool ClusterSnapshot::knows(const Kind& kind, const Symbol& job_namespace) const {
  return seen_kinds_.contains(kind) && !unlisted_.contains({kind}) &&
         !unlisted_.contains({kind, job_namespace});
}

bool ClusterSnapshot::knows_pods_of(const SeriesKey& job) const {
  return options_.selection.pods && std::ranges::all_of(kind_specs(), [&](const KindSpec& kind) {
           return (kind.role != KindRole::pod && kind.child_of != job.kind) ||
                  knows(kind.id, job.job_namespace);
         });
}

/// A job that was merely not looked at is not gone. A file without any job is taken to have been saved for
/// its orphans.
bool ClusterSnapshot::would_show_job_of(const Pod& pod, bool has_jobs) const {
  if (pod.orphaned || (!live_ && (!has_jobs || pod.terminating))) return true;
  return !pod.job_kind.empty() && is_counted(pod.job_kind) && knows(pod.job_kind, pod.job_namespace) &&
         knows_pods_of({pod.job_kind, pod.job_namespace});
}

JobSummary ClusterSnapshot::judge(const Inventory::JobEntry& entry, Inventory& inventory,
                                  const QueueOrder& order, Time now) const {
  const auto& job = *entry.job;
  const auto* record = ledger_ ? ledger_->record(job.series(), job.uid) : nullptr;
  if (record != nullptr) inventory.set_state(job.uid, state_after(record->counted.state, job));
  inventory.know_workloads(job.job_namespace,
                           knows(workload_id, job.job_namespace) && !absent_.contains(Kind(workload_id)));
  const auto view = inventory.view(entry);
  const auto replicas = count_replicas(view);
  const bool pods_known = knows_pods_of(job.series());

  auto summary = entry_of(job, {view.state}, {});
  if (const auto kept = history_.find({job.job_namespace, job.uid}); kept != history_.end()) {
    const auto& stored = kept->second;
    summary.updated = stored.updated;
    // The cost labels and the user may have come from the Namespace or the pods.
    for (const auto& [key, value] : stored.labels) {
      is_finished(stored.state) ? void(summary.labels[key] = value)
                                : void(summary.labels.try_emplace(key, value));
    }
    // Only the exporter knows its --user-keys.
    if (!stored.user.empty()) summary.user = stored.user;
    summary.interruptions = stored.interruptions;
    // The exporter saw the pods as they failed, and they may be gone by now.
    if (view.state == JobState::failed) summary.failure = stored.failure;
    // The hours of an unfinished job have risen since its entry was written.
    if (is_finished(stored.state)) summary.time_held = stored.time_held;
  }
  if (summary.user.empty()) summary.user = *view.user_of_pods();
  if (record != nullptr)
    summary.time_held = time_held(record->cost).at(ledger_->position_in(job.job_namespace));
  Past past;
  past.looping = looping_cause(record, add_failures(summary, view, replicas, record, pods_known, now), now);
  if (auto& failure = summary.failure) {
    if (auto told = last_words(*failure, view); !told.empty()) failure->message = std::move(told);
    if (failure->message.empty()) failure->message = job.tags->message;
  }
  for (const auto& [resource, time] : summary.time_held) past.time_held.resources.push_back({resource, time});

  // The job's own status says that none of its pods runs, so a file need not have them.
  const bool idle = !live_ && options_.selection.pods && !is_finished(view.state) && !job.shows_active;
  auto report = report_on(entry.job, view, pods_known || idle ? &replicas : nullptr, std::move(past),
                          options_.exposition.pod_metrics);
  if (!pods_known && report.diagnosis) {
    for (auto& problem : report.diagnosis->problems) {
      if (*problem.reason == "Missing") problem.reason = "Unknown";
    }
  }
  summary.report = with_place(std::move(report), view, order);
  return summary;
}

void ClusterSnapshot::judge_workloads(Findings& findings, const QueueOrder& order) const {
  const auto& inventory = *findings.inventory;
  const JobWouldBeSeen would_show = [this, any = has_jobs()](const Pod& pod) {
    return would_show_job_of(pod, any);
  };
  findings.orphans = orphans_in(inventory, would_show);
  for (const auto& key : inventory.pods().workloads()) {
    const auto kept = history_.find({key.second, key.first});
    auto summary = summary_of_workload(inventory, key, would_show,
                                       kept != history_.end() ? &kept->second : nullptr, findings.now);
    auto found =
        summary ? view_workload(inventory, key, would_show, summary->failure ? summary->completed : Stamp())
                : std::nullopt;
    if (!summary || !found) continue;
    if (!is_finished(summary->state)) summary->time_held.clear();
    if (kept != history_.end() && !kept->second.user.empty() && kept->second.updated >= found->job->created)
      summary->user = kept->second.user;
    summary->report = with_place(summary->present(), found->view, order);
    findings.workloads.emplace(key, std::move(*found));
    findings.jobs.push_back(std::move(*summary));
  }
}

void ClusterSnapshot::add_past_jobs(Findings& findings) {
  for (auto& [key, entry] : history_) {
    const auto& job = entry.job;
    const auto* live = findings.inventory->find(job.uid);
    if ((live != nullptr && live->job->job_namespace == job.job_namespace) || job.name.empty() ||
        findings.workloads.contains({job.uid, job.job_namespace}) ||
        (!entry.is_workload && !is_counted(job.kind)) ||
        (live_ && *entry.updated + history_lifetime < findings.now))
      continue;
    entry.deleted |= live_ && knows(entry.is_workload ? pod_kind().id : job.kind, job.job_namespace);
    drop_past_failure(entry);
    if (entry.state == JobState::failed && !entry.failure) entry.failure.emplace();
    findings.jobs.push_back(std::move(entry));
  }
  const auto turned_on = ledger_ ? ledger_->history_since.or_else(ledger_->created) : history_since_;
  findings.history_since = std::min(history_since_.or_else(turned_on), turned_on);
  findings.full_histories = std::move(full_histories_);
}

void ClusterSnapshot::write_notes(Findings& findings) {
  findings.is_partial = hiding_jobs_ > 0;
  if (constexpr std::size_t most = 5; !refused_.empty()) {
    add_note(About::rights,
             fmt::format("{}, as you may not list: {}",
                         findings.is_partial ? "this may be incomplete" : "reasons may be less exact",
                         first_few(refused_, most)));
  }
  if (!skipped_.empty()) {
    const auto counted = [](const auto& kind) { return fmt::format("{} {}", kind.second, kind.first); };
    add_note(About::input, "skipped unrelated kinds: " + joined(skipped_, ", ", counted));
  }
  for (const auto& [key, count] : manifests_) {
    const auto& [kind, where, name] = key;
    if (count > 1 && !objects_.contains({kind, where, name + "(2)"})) {
      add_note(About::input, fmt::format("{} manifests of {} {}/{} have no UID; the last is shown", count,
                                         *kind, *where, name));
    }
  }
  // From the cluster, a kind that is missing was refused, or was not asked for.
  if (findings.jobs.empty() || (live_ && options_.selection.pods)) return;
  if (!options_.selection.pods || !seen_kinds_.contains(pod_kind().id)) {
    return add_note(
        About::jobs,
        "there are no pods to judge by, so problems and accelerators are not shown for jobs that have active "
        "replicas; include them as in kubectl get pytorchjobs,pods -A -o json");
  }
  for (const auto& kind : kind_specs()) {
    const auto needs_it = [&](const JobSummary& one) {
      return !one.is_workload && one.job.kind == kind.child_of;
    };
    if (seen_kinds_.contains(kind.id) || std::ranges::none_of(findings.jobs, needs_it)) continue;
    add_note(About::jobs,
             fmt::format("there are no {}s to find the pods of {}s by; include them as in kubectl get "
                         "{},{},pods -A -o json",
                         kind.kind, *kind.child_of, find_kind(kind.child_of)->plural, kind.plural));
  }
}

void ClusterSnapshot::hand_over_evidence(Findings& findings) {
  for (auto& [key, entry] : objects_) {
    auto about = *std::get<0>(key) == metrics::event_id && !entry.events.empty()
                     ? entry.events.front().subject
                     : uid_of(entry.object);
    if (const auto* claim = std::get_if<Claim>(&entry.object)) about = claim->pods.front();
    if (!entry.source.empty())
      findings.sources.emplace(about, SourceText{find_kind(std::get<0>(key)), std::move(entry.source)});
    std::ranges::move(entry.events, std::back_inserter(findings.events));
  }
  for (const auto& kind : kind_specs()) {
    const auto unlisted = [&](const Scope& scope) { return scope.kind == kind.id; };
    // A job's pods are only known with its children, of which there are none if their kind is not installed.
    const bool telling = !absent_.contains(kind.id) || !kind.child_of.empty();
    if (seen_kinds_.contains(kind.id) && telling && std::ranges::none_of(unlisted_, unlisted))
      findings.known_kinds.push_back(&kind);
  }
}

Findings ClusterSnapshot::conclude(Time now) && {
  Findings findings{now, std::make_unique<Inventory>(std::move(nodes_))};
  findings.as_of = std::min(saved_at_.value_or(now), now);
  auto& inventory = *findings.inventory;
  if (ledger_) inventory.remember_short_nodes(ledger_->short_nodes);
  std::map<std::string_view, std::size_t> uncounted;
  // Owners first, and Events last, as the server lists them.
  for (std::size_t type = 1; type < std::variant_size_v<Object>; ++type) {
    for (const auto& [key, entry] : objects_) {
      const auto& object = entry.object;
      if (object.index() != type || (!options_.selection.pods && std::holds_alternative<Pod>(object)))
        continue;
      if (const auto* job = std::get_if<Job>(&object); job != nullptr && !is_counted(job->kind)) {
        ++uncounted[find_kind(job->kind)->family];
      } else {
        // A fault does not go stale while its file lies on a disk.
        inventory.put(object, {.now = std::holds_alternative<metrics::Node>(object)
                                          ? std::min(saved_at_.value_or(now), now)
                                          : now});
      }
    }
  }
  static_cast<void>(inventory.take_changed());
  const QueueOrder order(all_of_type<Child>(), inventory);
  for (const auto& [uid, entry] : inventory.jobs())
    findings.jobs.push_back(judge(entry, inventory, order, now));
  judge_workloads(findings, order);
  if (keeps_sources_) findings.queue_members = members_by_queue(order, inventory);
  std::ranges::sort(findings.jobs, [now](const JobSummary& a, const JobSummary& b) {
    return is_worse(*a.report, *b.report, now);
  });
  for (const auto& [family, count] : live_ ? decltype(uncounted)() : uncounted) {
    add_note(About::jobs, fmt::format("left out {} of the kind that --kinds={} turns on", count, family));
  }
  write_notes(findings);
  findings.notes = std::move(notes_);
  add_past_jobs(findings);
  hand_over_evidence(findings);
  if (ledger_) findings.node_book = std::move(ledger_->nodes);
  return findings;
}

}  // namespace exporter
