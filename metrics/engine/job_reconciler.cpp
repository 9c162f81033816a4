#include "metrics/engine/job_reconciler.hpp"

#include <algorithm>

#include "metrics/kinds/registry.hpp"
#include "metrics/ledger/cost.hpp"
#include "metrics/rules/failures.hpp"
#include "metrics/rules/lifecycle.hpp"

namespace metrics {

using namespace std::chrono_literals;

constexpr std::chrono::seconds wait_for_a_retry = 24h;
constexpr auto between_lingering_updates = 15min;

JobReconciler::JobReconciler(Ledger& ledger, Inventory& inventory, const WatchStates& states,
                             Billing& billing, Metering& metering, EngineOptions options)
    : ledger_(ledger),
      inventory_(inventory),
      states_(states),
      billing_(billing),
      metering_(metering),
      options_(std::move(options)),
      wait_for_pods_(std::clamp<Duration>(8s - options_.commit_interval, 4s, 7s)) {}

void JobReconciler::reconcile(Uid uid, const Now& now, bool hurried) {
  const auto* entry = inventory_.find(uid);
  if (entry == nullptr) return;
  const auto job = entry->job;
  const auto watch = entry->origin.watch;
  const auto& where = states_.watches()[watch].scope.only_namespace;
  auto freshness = states_.freshness(watch, now);
  freshness.caught_up |= hurried;
  const auto* meter = freshness.pods_known ? metering_.meter(where) : nullptr;
  const auto* record = ledger_.record(key_of(*job));
  if (record != nullptr) inventory_.set_state(uid, state_after(record->counted.state, *job));
  const auto view = inventory_.view(*entry);
  const auto replicas = count_replicas(view);
  auto& memory = memory_[uid];
  if (freshness.pods_current && !states_[watch].in_outage && meter != nullptr) {
    const auto activity = activity_of(record != nullptr ? record->recovery : Recovery(), view, replicas);
    billing_.note_activity(view, record, activity, states_[watch].outage, *meter->position().until, now.wall);
  }
  // A job that a list no longer shows is not counted as deleted until the replay, or a complete list, says
  // so.
  if (record != nullptr && freshness.caught_up && record->counted.gone == entry->gone) {
    const Visit visit{view, replicas, freshness, meter, now, *record, memory};
    if (update_record(visit)) inventory_.mark_changed(uid);
    memory.past.looping = looping_cause(record->recovery, now.wall);
    memory.past.time_held = time_held(record->cost);
    if (options_.history) update_history(visit);
    drop_record_if_done(visit);
    record = ledger_.record(key_of(*job));
  }
  metering_.review_rates(where, view.pods);

  const bool parked = !freshness.caught_up && (record != nullptr || !view.pods.empty());
  if (parked) {
    memory.pending_since.reset();
    parked_[watch].insert(uid);
  }
  const bool long_over = is_finished(view.state) && *finished_at(*job) + recent <= now.wall &&
                         std::ranges::none_of(view.pods, &Pod::alive);
  // A record that only waits for a retry needs no more than its deadline.
  const auto retires =
      record != nullptr && !entry->gone && !record->has_pending() ? retires_at(*job, *record) : Stamp();
  if ((record == nullptr || retires > Stamp(now.wall)) && !parked && (entry->gone || long_over) &&
      (meter == nullptr || !owes_time(*meter, view.pods))) {
    set_deadline(uid, memory, retires);
    retires ? void(memory = {.deadline = retires}) : void(memory_.erase(uid));
    billing_.forget(uid);
    return entry->gone ? inventory_.forget(uid) : inventory_.archive(uid);
  }
  if (entry->archived) inventory_.mark_changed(uid);
  set_deadline(uid, memory, parked ? Stamp() : next_deadline(view, record, now.wall));
  renew_report(job, view, freshness.pods_known ? &replicas : nullptr, memory);
  if (view.warning != nullptr && view.state == JobState::running && replicas.whole() &&
      replicas.running > 0 && memory.report->problems().empty())
    inventory_.clear_warnings(uid);
}

Stamp JobReconciler::next_deadline(const JobView& view, const JobRecord* record, Time now) const {
  // A deleted job and a run that has ended wait for the meter, which moves every few seconds.
  Stamp next = view.gone || (record != nullptr && !record->cost.ended.empty()) ? now + 2s : Stamp();
  const auto take = [&](Time time) { next = std::min<Stamp>(next.or_else(time), time); };
  // A time that has passed was not enough, and what else is needed may come without an event of the job's.
  const auto later = now + 13s;
  if (is_finished(view.state) && std::ranges::none_of(view.pods, &Pod::alive))
    take(std::max(*finished_at(view.job) + recent, later));
  if (record == nullptr) return next;
  if (const auto retires = retires_at(view.job, *record)) take(std::max(*retires + 1s, later));
  for (const auto& verdict : *record->recovery.verdicts) take(*verdict.struck + options_.cause_delay);
  for (const auto began : record->recovery.interruptions) {
    if (*began + looping_window >= now) take(*began + looping_window + 1s);
  }
  return next;
}

void JobReconciler::set_deadline(Uid job, Memory& memory, Stamp deadline) {
  if (memory.deadline == deadline) return;
  deadlines_.erase({std::exchange(memory.deadline, deadline), job});
  if (deadline) deadlines_.emplace(deadline, job);
}

std::vector<Uid> JobReconciler::take_due(const Now& now) {
  std::vector<Uid> due;
  const bool all = std::exchange(newly_crowded_, false);
  while (!deadlines_.empty() && (all || *deadlines_.begin()->first <= now.wall)) {
    due.push_back(deadlines_.begin()->second);
    set_deadline(due.back(), memory_.at(due.back()), {});
  }
  std::erase_if(parked_, [&](const auto& parked) {
    const bool caught_up = states_.freshness(parked.first, now).caught_up;
    if (caught_up) due.insert(due.end(), parked.second.begin(), parked.second.end());
    return caught_up;
  });
  return due;
}

void JobReconciler::forget_all() {
  memory_.clear();
  deadlines_.clear();
  parked_.clear();
}

bool JobReconciler::update_record(const Visit& visit) {
  const auto& record = visit.record;
  const auto& job = visit.view.job;
  const auto now = visit.now.wall;
  auto& since = visit.memory.pending_since;
  since = record.recovery.pending_cause ? std::optional(since.value_or(visit.now.steady)) : std::nullopt;
  // While the API server's cache of pods stalls, the pod that failed first may be yet to come.
  const bool stalled = visit.meter != nullptr &&
                       visit.meter->watermark() < std::min(*finished_at(job), now - Meter::usual_lag);
  const bool waited =
      !stalled && ((*finished_at(job) + 1min < now && (is_finished(job.state) || !job.readable)) ||
                   (since && visit.now.steady - *since >= wait_for_pods_));
  ledger_.post(billing_.update(visit.view, record, visit.meter, now), now);

  const bool pods_current = visit.freshness.pods_current;
  auto [postings, undecided] = review_failures(
      record, visit.view, visit.replicas,
      {pods_current && job.readable, waited || !pods_current, options_.cause_delay, crowded_}, now);
  for (auto& posting : postings) {
    if (auto* told = std::get_if<HistoryUpdated>(std::get_if<HistoryPosting>(&posting)))
      describe(told->update, visit);
    auto* shown = std::get_if<IncidentShown>(std::get_if<FailurePosting>(&posting));
    if (shown == nullptr) continue;
    auto& labels = shown->incident.labels = billing_.account_of(visit.view, record.cost)->labels;
    for (const auto& key : options_.job_labels)
      labels.try_emplace(label_name(key), value_of(job.tags->labels, key));
  }
  ledger_.post(postings, now);
  return confirm_restart(visit) || undecided || record.recovery.pending_cause;
}

bool JobReconciler::confirm_restart(const Visit& visit) {
  const auto& view = visit.view;
  auto& since = visit.memory.doubtful_since;
  if (!view.job.doubtful_restart || visit.record.counted.restarts > view.job.restarts || view.gone ||
      view.shape->roles.empty()) {
    since.reset();
    return false;
  }
  since = since.value_or(visit.now.steady);
  const auto leads = [&](const Pod* pod) { return pod->role == view.shape->roles.front().name; };
  const bool successor = std::ranges::any_of(view.pods, [&](const Pod* pod) {
    return leads(pod) && !pod->gone && !pod->terminating && pod->phase != Phase::failed;
  });
  // The wait lets the pods' watch catch up. Without pods, a status that lasts has to do.
  const auto lasted = visit.now.steady - *since;
  if (successor ? lasted >= 2s : std::ranges::none_of(view.pods, leads) && lasted >= 8s)
    ledger_.post(JobAdvanced{view.job, metrics::confirm_restart(visit.record.counted, view.job)},
                 visit.now.wall);
  return lasted < 8s;
}

Stamp JobReconciler::retires_at(const Job& job, const JobRecord& record) const {
  const bool done =
      job.readable && is_finished(job.state) && is_finished(record.counted.state) && !job.may_go_on;
  if (!done || !job.created) return {};
  if (crowded_) return *job.created + retirement_age();
  const bool may_be_retried = job.state == JobState::failed && find_kind(job.kind)->can_be_retried;
  return *std::max(finished_at(job), job.created) + (may_be_retried ? wait_for_a_retry : retirement_age());
}

void JobReconciler::describe(JobSummary& update, const Visit& visit) const {
  const auto account = billing_.account_of(visit.view, visit.record.cost);
  for (const auto& key : options_.cost_labels) {
    const auto value = value_of(account->labels, label_name(key));
    if (!value.empty() && value != folded) update.labels[key] = value;
  }
  if (update.queue.empty() && account->queue != folded) update.queue = account->queue;
  if (update.user.empty()) update.user = *visit.view.user_of_pods();
}

void JobReconciler::update_history(const Visit& visit) {
  const auto& [view, replicas, freshness, meter, now, record, memory] = visit;
  const bool paid = meter == nullptr || !owes_time(*meter, view.pods);
  const auto ending = !is_finished(record.counted.state) && !record.counted.gone ? Ending::none
                      : !record.cost.ended.empty()                               ? Ending::begun
                      : paid                                                     ? Ending::paid
                                                                                 : Ending::run_closed;
  const auto position = ledger_.state().position_in(view.job.job_namespace);
  const bool lingers_on =
      ending == Ending::run_closed && position >= *memory.told_until + between_lingering_updates;
  if ((std::exchange(memory.told, ending) == ending && !lingers_on) || ending == Ending::none) return;
  memory.told_until = position;
  // A job that had ended before the ledger began, and has held nothing, has no entry.
  if (record.cost.usage.empty() && !record.counted.gone && ledger_.state().outbox.find(view.job) == nullptr)
    return;
  auto update = entry_of(view.job, record.counted, now.wall);
  describe(update, visit);
  ledger_.post(HistoryUpdated{std::move(update)}, now.wall);
}

void JobReconciler::drop_record_if_done(const Visit& visit) {
  const auto& record = visit.record;
  const auto& job = visit.view.job;
  const auto now = visit.now.wall;
  if (record.has_pending() || (visit.meter != nullptr && owes_time(*visit.meter, visit.view.pods))) return;
  if (record.counted.gone) return ledger_.post(JobForgotten{key_of(job)}, now);
  if (const auto retires = retires_at(job, record); retires && retires < visit.freshness.seen_until)
    ledger_.post(JobRetired{key_of(job), job.created}, now);
}

/// Scrapes in progress hold on to reports, so one is only replaced if it differs.
void JobReconciler::renew_report(const JobPtr& job, const JobView& view, const ReplicaCounts* replicas,
                                 Memory& memory) const {
  if (const auto* record = ledger_.record(key_of(*job))) memory.past.time_held = time_held(record->cost);
  auto fresh = report_on(job, view, replicas, memory.past, options_.pod_metrics);
  memory.past.experiment = fresh.past.experiment;
  memory.pods_known = replicas != nullptr;
  if (!memory.report || *memory.report != fresh)
    memory.report = std::make_shared<JobReport>(std::move(fresh));
}

ReportPtr JobReconciler::report(const Inventory::JobEntry& entry, bool pods_known, bool renew) const {
  Memory passing;
  auto& memory = entry.archived ? passing : memory_[entry.job->uid];
  if (!memory.report || memory.pods_known != pods_known || renew) {
    const auto view = inventory_.view(entry);
    const auto replicas = count_replicas(view);
    renew_report(entry.job, view, pods_known ? &replicas : nullptr, memory);
  }
  return memory.report;
}

}  // namespace metrics
