// How the engine takes lists, and the absence of a kind.

#include <algorithm>

#include "metrics/engine/engine.hpp"

namespace metrics {
namespace {

/// Two answers with a freeze between them do not show that a kind was absent all along.
constexpr int answers_to_confirm = 6;

}  // namespace

void Engine::begin_list(WatchId id, const Now& now) {
  if (watches()[id].kind->metered) metering_.begin_list(id);
  states_.begin_list(id, now);
  auto& listing = listings_[id];
  listing.jobs = std::vector<JobPtr>();
  listing.children = std::vector<Child>();
  listing.complete = true;
}

void Engine::add_to_list(WatchId id, Object object, std::string_view version, const Now& now) {
  const auto& watch = watches()[id];
  auto& listing = listings_[id];
  object = watch.admit(std::move(object));
  const auto uid = uid_of(object);
  const bool is_job = std::holds_alternative<Job>(object);
  if (const auto* other = std::get_if<Unrelated>(&object)) listing.complete &= !other->unreadable;
  // The ledger is past this version, but may have read less of it, as before --accelerators got a new name.
  const auto* cursor = watch.counts() ? ledger_.cursor(watch.scope) : nullptr;
  const bool is_counted = cursor != nullptr && !version.empty() && !is_older(*cursor, version);
  if (const auto* child = std::get_if<Child>(&object); child != nullptr && watch.counts_children &&
                                                       !child->restarts_of.empty() &&
                                                       (child->restarts > 0 || !child->finished)) {
    listing.children.push_back(*child);
    if (is_counted)
      ledger_.post(count_child(ledger_.state(), *child, {.now = now.wall, .is_new = child->restarts == 0}),
                   now.wall);
  }
  if (const auto* job = std::get_if<Job>(&object);
      job != nullptr && is_counted && watch.kind->outcome_is_final && ledger_.record(key_of(*job)) == nullptr)
    ledger_.post(count_job(ledger_.state(), *job,
                           {.now = now.wall, .not_before = Time(), .adopted = true, .listed = true}),
                 now.wall);
  auto arrival = states_.listing(id, now.wall);
  if (watch.kind->metered) arrival.before_cursor = metering_.add_to_list(id, object, version, now.wall);
  note_node(object);
  inventory_.put(std::move(object), arrival);
  if (!is_job) return;
  const auto& entry = *inventory_.find(uid);
  // Most of a long list is old, and would take twice the memory until its end.
  if (is_finished(entry.state) && *finished_at(*entry.job) + JobReconciler::recent <= now.wall)
    inventory_.archive(uid);
  // Only now, since archiving puts a smaller job in its place.
  listing.jobs.push_back(entry.job);
}

Cursor Engine::end_list(WatchId id, const Cursor& version, bool complete, const Now& now) {
  const auto& watch = watches()[id];
  auto& listing = listings_[id];
  listing.cleared = false;
  listing.absent_since.reset();
  if (states_[id].listed || states_.listing(id, now.wall).origin.list > 1)
    inventory_.remove_unlisted(states_.listing(id, now.wall));
  if (!watch.counts()) {
    states_.end_list(id, version, watch.kind->metered && metering_.end_list(id, version, now.wall), now);
    return version;
  }
  // A cursor from the future is one from before an etcd restore, and a watch from it would be blind.
  if (const auto* cursor = ledger_.cursor(watch.scope); cursor != nullptr && is_older(version, *cursor)) {
    note_gap(id, now);
  }
  if (const auto* cursor = ledger_.cursor(watch.scope)) {
    states_.end_list(id, version, *cursor != version, now);
    for (const auto& job : listing.jobs) reconcile_listed(*job, now);
  } else {
    const bool adopts = !ledger_.state().cursors.contains(watch.scope);
    ledger_.post(CursorMoved{watch.scope, version}, now.wall);
    compare_with_records(id, complete && listing.complete, adopts, now);
  }
  remember_deleted(id, now);
  listing.jobs = std::vector<JobPtr>();
  listing.children = std::vector<Child>();
  return *ledger_.cursor(watch.scope);
}

/// A finished job may be retired at once, before a commit has to find room for its record.
void Engine::reconcile_listed(const Job& job, const Now& now, bool hurried) {
  is_finished(job.state) ? reconciler_.reconcile(job.uid, now, hurried)
                         : void(inventory_.mark_changed(job.uid));
}

void Engine::compare_with_records(WatchId id, bool complete, bool adopts, const Now& now) {
  const auto& watch = watches()[id];
  auto& listing = listings_[id];
  const auto not_before = states_.listing(id, now.wall).not_before;
  states_.end_list(id, *ledger_.cursor(watch.scope), false, now);
  if (watch.counts_children) {
    std::set<std::uint64_t> listed;
    for (const auto& child : listing.children) {
      ledger_.post(count_child(ledger_.state(), child, {now.wall}), now.wall);
      listed.insert(child_key(child.uid));
    }
    if (complete) ledger_.post(forget_missing_children(ledger_.state(), watch.owners(), listed), now.wall);
  }
  if (!watch.counts_jobs) return;

  // Failures in a row depend on the order in which the jobs ended.
  std::ranges::stable_sort(listing.jobs, {}, [](const JobPtr& job) { return finished_at(*job); });
  // Jobs are retired as the list is gone through, so those that were retired before must be known first.
  std::vector<bool> was_retired;
  was_retired.reserve(listing.jobs.size());
  for (const auto& job : listing.jobs) was_retired.push_back(is_retired(ledger_.state(), *job));
  if (complete) ledger_.post(count_missing(ledger_.state(), watch.scope, listing.jobs, now.wall), now.wall);
  const bool crowded = is_crowded(listing.jobs.size());
  reconciler_.set_crowded(crowded);
  for (std::size_t i = 0; i < listing.jobs.size(); ++i) {
    const auto& job = *listing.jobs[i];
    const Observation observation{now.wall, not_before, false, !was_retired[i], adopts, true};
    ledger_.post(count_job(ledger_.state(), job, observation), now.wall);
    // Old jobs that all waited for their pods would fit neither into the ledger nor into memory.
    const auto* entry = inventory_.find(job.uid);
    reconcile_listed(job, now, adopts && crowded && entry != nullptr && entry->archived);
  }
}

/// A deleted job that still has a record needs an entry in the inventory, for its pods to be found by.
void Engine::remember_deleted(WatchId id, const Now& now) {
  const auto& scope = watches()[id].scope;
  for (const auto& [key, series] : ledger_.state().series) {
    if (!watches()[id].counts_jobs || !scope.covers(key)) continue;
    for (const auto& [uid, record] : series.jobs.records) {
      if (!record.counted.gone) continue;
      Job job;
      static_cast<Identity&>(job) = {uid, key.kind, key.job_namespace, {}, {}};
      job.readable = false;
      if (const auto said = ledger_.state().deleted_jobs.find(uid);
          said != ledger_.state().deleted_jobs.end()) {
        job.name = said->second.name;
        job.created = said->second.created;
        job.tags = Tags{said->second.queue, {}, said->second.labels, {}};
        job.state = record.counted.state;
        job.known_by_name = true;
      }
      if (inventory_.find(uid) == nullptr) inventory_.remember(std::move(job), states_.listing(id, now.wall));
      inventory_.mark_changed(uid);
    }
  }
}

void Engine::clear_inventory_of(WatchId id, const Now& now) {
  states_.begin_list(id, now);
  inventory_.remove_unlisted(states_.listing(id, now.wall));
}

void Engine::note_absent(WatchId id, const Now& now) {
  const auto& watch = watches()[id];
  auto& since = listings_[id].absent_since;
  auto& absences = listings_[id].absences;
  absences = since ? std::min(absences + 1, answers_to_confirm) : 1;
  since = since.value_or(now.steady);
  if (!watch.counts() || now.steady - *since < absence_to_confirm || absences < answers_to_confirm) return;
  since = now.steady;
  // A kind that does not exist has no objects. If it comes back, it is listed as a new one.
  if (watch.counts_children)
    ledger_.post(forget_missing_children(ledger_.state(), watch.owners(), {}), now.wall);
  if (watch.counts_jobs) ledger_.post(count_missing(ledger_.state(), watch.scope, {}, now.wall), now.wall);
  if (ledger_.state().cursors.contains(watch.scope)) {
    ledger_.post(CursorDropped{watch.scope}, now.wall);
    states_.restart(id, now);
  }
  if (states_[id].listed) clear_inventory_of(id, now);
  remember_deleted(id, now);
}

}  // namespace metrics
