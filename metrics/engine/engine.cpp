// How the engine takes events, and reconciles the jobs that they change.

#include "metrics/engine/engine.hpp"

#include <algorithm>

#include "metrics/ledger/expiry.hpp"

namespace metrics {
namespace {

std::set<Scope> ledger_scopes(const std::vector<Watch>& watches) {
  std::set<Scope> scopes;
  for (const auto& watch : watches) {
    if (watch.has_cursor()) scopes.insert(watch.scope);
  }
  return scopes;
}

}  // namespace

Engine::Engine(std::vector<Watch> watches, const EngineOptions& options)
    : states_(std::move(watches)),
      listings_(states_.watches().size()),
      ledger_(ledger_scopes(states_.watches()), options.history),
      billing_(ledger_, inventory_, states_, options.cost_labels),
      metering_(ledger_, inventory_, states_, billing_),
      reconciler_(ledger_, inventory_, states_, billing_, metering_, options),
      workloads_(ledger_, inventory_, states_),
      jobs_at_once_(options.jobs_at_once) {}

void Engine::reset(const Now& now, Time written) {
  inventory_ = Inventory();
  reconciler_.forget_all();
  workloads_.reset();
  billing_.forget_all();
  due_.clear();
  slice_ = 0;
  listings_.assign(listings_.size(), {});
  // A process that ended before its meter had caught up has observed nothing since the meter's position.
  auto observed_at = written;
  for (const auto& [where, position] : ledger_.state().meters) {
    if (*position.until + Meter::usual_lag + CommitMachine::lazy_interval < written)
      observed_at = std::min(observed_at, *position.until);
  }
  states_.reset(now, written, observed_at);
  metering_.reset(now.wall);
}

void Engine::resume(const CommitMachine& committer, const Now& now) {
  ledger_.post(enter_cluster(ledger_.state(), committer.cluster(), now.wall), now.wall);
  reset(now, committer.shown() ? committer.shown()->stamp.written : Time());
}

std::vector<WatchId> Engine::take_starts(const Now& now) {
  return states_.take_starts(now,
                             [this](const Watch& watch) { return ledger_.cursor(watch.scope) != nullptr; });
}

bool Engine::on_commit_event(const CommitEvent& event, const CommitMachine& committer, const Now& now) {
  stored_bytes_ = committer.bytes();
  const bool restored = event.type == CommitEvent::Type::restored;
  if (!restored && event.type != CommitEvent::Type::loaded) return false;
  std::vector<WatchId> gaps;
  for (WatchId id = 0; restored && id < watches().size(); ++id) {
    if (states_[id].status() != WatchStatus::absent) gaps.push_back(id);
  }
  // Another ledger has another idea of what is paid for, so this is a restart in all but name.
  resume(committer, now);
  for (const auto id : gaps) note_gap(id, now);
  return true;
}

Cursor Engine::first_version(WatchId id) const {
  const auto& watch = watches()[id];
  if (watch.kind->metered) return metering_.first_version(id);
  // Nodes and most children have no cursor. As of the pods', they include those that have gone since.
  if (watch.counts() || states_[id].listed || (*watch.scope.kind != node_id && watch.kind->child_of.empty()))
    return {};
  const auto pods = std::ranges::find_if(
      watches(), [&](const Watch& one) { return one.watches_pods() && watch.is_beside(one); });
  const auto* cursor = pods != watches().end() ? ledger_.cursor(pods->scope) : nullptr;
  return cursor != nullptr ? *cursor : Cursor();
}

bool Engine::wants_probe(WatchId id, const Now& now) {
  if (!watches()[id].watches_pods() || now.steady < next_probe_) return false;
  next_probe_ = now.steady + std::chrono::seconds(2);
  return true;
}

void Engine::apply(WatchId id, Change change, Object object, std::string_view version, const Now& now) {
  const auto& watch = watches()[id];
  const bool deleted = change == Change::deleted;
  // No API server repeats an event, but one that did would have a deleted job counted again.
  if (const auto* cursor = ledger_.cursor(watch.scope);
      watch.counts() && (cursor == nullptr || !is_older(*cursor, version))) {
    return;
  }
  object = watch.admit(std::move(object));
  if (const auto* pod = std::get_if<Pod>(&object)) states_.note_time(id, std::min(*pod->created, now.wall));
  const auto arrival = states_.note_event(id, version, now);
  if (auto* other = std::get_if<Unrelated>(&object); other != nullptr && deleted) other->unreadable = false;
  if (watch.counts()) {
    count(id, object,
          {now.wall, arrival.live ? std::nullopt : std::optional(arrival.not_before), deleted,
           change == Change::added});
  }
  if (const auto* pod = std::get_if<Pod>(&object)) {
    reconcile_before(*pod, deleted, now);
    if (pod->turned_away) note_refusal(id, *pod, now);
  }
  if (watch.kind->metered) metering_.apply(id, object, change, version, arrival);
  move_cursor(id, version, now.wall);
  note_node(object);
  if (watch.counts() && !is_older(states_[id].listed_at, version)) {
    inventory_.mark_changed(uid_of(object));
    if (!std::holds_alternative<Unrelated>(object)) inventory_.remember(std::move(object), arrival);
  } else if (deleted) {
    inventory_.remove(std::move(object), arrival);
  } else {
    const auto uid = uid_of(object);
    const auto* pod = std::get_if<Pod>(&object);
    const bool runs = pod != nullptr && pod->runs && !pod->terminating;
    inventory_.put(std::move(object), arrival);
    if (watch.counts_jobs) inventory_.mark_changed(uid);
    if (const auto* entry = runs ? inventory_.job_of(uid) : nullptr) just_started_.insert(entry->job->uid);
  }
}

void Engine::count(WatchId id, const Object& object, const Observation& observation) {
  const auto uid = uid_of(object);
  const auto* known = inventory_.find(uid);
  if (const auto* job = std::get_if<Job>(&object)) {
    // The log line of a job's end says what it has held.
    const auto* meter = metering_.meter(watches()[id].scope.only_namespace);
    const bool ends =
        observation.deleted || (is_finished(job->state) && known != nullptr && !is_finished(known->state));
    const bool holds = ends && known != nullptr && meter != nullptr;
    auto unbilled =
        holds ? unpaid_time(*meter, inventory_.view(*known).pods, observation.now) : Accelerators();
    return ledger_.post(count_job(ledger_.state(), *job, observation, std::move(unbilled)), observation.now);
  }
  const auto* child = std::get_if<Child>(&object);
  if (child != nullptr && watches()[id].counts_children && !child->restarts_of.empty())
    ledger_.post(count_child(ledger_.state(), *child, observation), observation.now);
  // The job has been adopted by another, or is deleted and cannot be read.
  const auto* other = std::get_if<Unrelated>(&object);
  const auto* was = known != nullptr ? static_cast<const Identity*>(known->job.get()) : child;
  if (watches()[id].counts_jobs && was != nullptr && (other == nullptr || !other->unreadable))
    ledger_.post(count_vanished(ledger_.state(), key_of(*was), observation.now), observation.now);
}

void Engine::note_progress(WatchId id, std::string_view version, const Now& now) {
  static_cast<void>(states_.note_event(id, version, now));
  move_cursor(id, version, now.wall);
}

void Engine::note_probe(WatchId id, Instant asked, const Cursor& version, const Now& now) {
  if (watches()[id].watches_pods())
    metering_.note_probe(id, now.wall - std::chrono::ceil<std::chrono::seconds>(now.steady - asked), version);
}

void Engine::move_cursor(WatchId id, std::string_view version, Time now) {
  if (watches()[id].kind->metered) return metering_.move_cursor(id, version);
  const auto& scope = watches()[id].scope;
  if (const auto* cursor = watches()[id].counts() ? ledger_.cursor(scope) : nullptr;
      cursor != nullptr && is_older(*cursor, version)) {
    ledger_.post(CursorMoved{scope, Cursor(version)}, now);
  }
}

void Engine::note_gap(WatchId id, const Now& now) {
  const auto& watch = watches()[id];
  states_.signal(id, WatchSignal::interrupted, now);
  // The meter still needs its cursor, to tell which of the pods in the next list are paid for.
  if (!watch.counts()) return;
  ledger_.post({CursorDropped{watch.scope, true}, GapFound{watch.scope.kind}}, now.wall);
}

void Engine::set_status(WatchId id, WatchStatus status, std::string error, const Now& now) {
  constexpr Per<WatchStatus, WatchSignal> signals{
      {WatchSignal::recovered, WatchSignal::found_absent, WatchSignal::found_forbidden, WatchSignal::failed}};
  note_answer(id, signals[status], std::move(error), now);
}

void Engine::note_answer(WatchId id, WatchSignal answer, std::string error, const Now& now) {
  states_.note_answer(id, answer, std::move(error), now);
  note_context_changed();
  const auto& watch = watches()[id];
  auto& listing = listings_[id];
  if (*watch.scope.kind == workload_id)
    inventory_.know_workloads(watch.scope.only_namespace, states_[id].visible());
  if (answer != WatchSignal::found_absent) listing.absent_since.reset();
  if (answer == WatchSignal::recovered && listing.cleared) states_.restart(id, now);
  // Evidence that cannot be kept up to date would go on explaining what is long over.
  if (watch.is_evidence && states_[id].listed && states_[id].refused() &&
      !std::exchange(listing.cleared, true))
    clear_inventory_of(id, now);
}

/// Timestamps cannot show that a job was whole if it lost a replica within the same second, so it is looked
/// at between the two events.
void Engine::reconcile_before(const Pod& pod, bool deleted, const Now& now) {
  const auto* entry = deleted || (pod.problem && pod.problem->failure) ? inventory_.job_of(pod.uid) : nullptr;
  if (entry == nullptr || just_started_.erase(entry->job->uid) == 0) return;
  const auto* record = ledger_.record(key_of(*entry->job));
  if (record != nullptr && record->recovery.gang_state != GangState::whole)
    reconciler_.reconcile(entry->job->uid, now);
}

/// Jobs come first, so that the ledger has all that their pods have shown before the pods' cursor moves on.
/// Many of them are spread over a few calls unless `at_once`, and the meter waits for the last.
void Engine::reconcile_changes(const Now& now, bool at_once) {
  const auto take_changed = [this] {
    std::ranges::copy(inventory_.take_changed(), std::back_inserter(due_));
  };
  const auto reconcile_due = [&](std::size_t count) {
    for (; count > 0 && !due_.empty(); --count, due_.pop_front()) {
      // A job that has changed since will be reconciled for that.
      if (!inventory_.has_changed(due_.front())) reconciler_.reconcile(due_.front(), now);
    }
  };
  if (inventory_.take_context_changed()) note_context_changed();
  for (const auto job : reconciler_.take_due(now)) inventory_.mark_changed(job);
  const bool resumes = slice_ > 0;
  if (!resumes) take_changed();
  slice_ = std::max({slice_, jobs_at_once_, due_.size() / 4 + 1});
  // Billing many jobs takes as long as a slice does, and so gets a tick of its own.
  const bool full_slice = resumes && due_.size() > jobs_at_once_ / 2;
  reconcile_due(at_once ? SIZE_MAX : slice_);
  if (!due_.empty() || (full_slice && !at_once)) return;
  slice_ = 0;
  // The jobs that have changed meanwhile are only taken in one go if a meter waits for them. During a list,
  // that is all.
  if (resumes && !at_once && !metering_.can_collect(now)) return;
  if (resumes) take_changed();
  reconcile_due(SIZE_MAX);
  just_started_.clear();
  if (metering_.can_collect(now)) workloads_.reconcile(now.wall);
  metering_.collect(now);
}

void Engine::tick(const Now& now) {
  reconciler_.set_crowded(is_crowded());
  bool all_jobs = false;
  for (const auto id : states_.tick(now)) {
    metering_.review_all_rates();
    states_[id].in_outage ? note_outage(id) : void(all_jobs = true);
  }
  const bool round = now.steady >= next_pass_;
  if (all_jobs || (round && pass_wanted_)) queue_all_jobs();
  reconcile_changes(now, false);
  if (round) expire(now);
  if (nodes_changed_) review_nodes(now);
  if (ledger_.state().series.size() > max_empty_series) ledger_.post(TimePassed{}, now.wall);
  for (const auto id : metering_.take_stalled(now.wall)) states_.restart(id, now);
  inventory_.forget_expired(now.wall, [&](Origin origin) { return states_.is_behind(origin.watch, now); });
}

void Engine::note_outage(WatchId id) {
  for (const auto& [key, of_series] : inventory_.by_series()) {
    if (!watches()[id].scope.covers(key)) continue;
    for (const auto* entry : of_series.current)
      billing_.note_outage(entry->job->uid, states_[id].observed_at);
  }
}

void Engine::note_context_changed() {
  pass_wanted_ = true;
  metering_.review_all_rates();
}

void Engine::queue_all_jobs() {
  pass_wanted_ = false;
  for (const auto& [key, of_series] : inventory_.by_series()) {
    for (const auto* entry : of_series.current) inventory_.mark_changed(entry->job->uid);
  }
}

void Engine::pass(const Now& now) {
  queue_all_jobs();
  reconcile_changes(now, true);
  expire(now);
}

void Engine::expire(const Now& now) {
  next_pass_ = now.steady + pass_interval;
  for (WatchId id = 0; id < watches().size(); ++id) {
    if (!watches()[id].counts_children || states_[id].phase != WatchPhase::current) continue;
    ledger_.post(retire_children(ledger_.state(), watches()[id].owners(),
                                 *states_[id].synced - reconciler_.retirement_age()),
                 now.wall);
  }
  review_nodes(now);
  workloads_.expire(now.wall);
  ledger_.post(TimePassed{}, now.wall);
}

}  // namespace metrics
