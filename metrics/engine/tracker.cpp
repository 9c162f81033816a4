#include "metrics/engine/tracker.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// Half of what the ledger is meant to hold.
constexpr std::size_t crowded_records = 20'000;
/// Two answers with a freeze between them do not show that a kind was absent all along.
constexpr int answers_to_confirm = 6;

std::set<Scope> ledger_scopes(const std::vector<Feed>& feeds) {
  std::set<Scope> scopes;
  for (const auto& feed : feeds) {
    if (feed.has_cursor()) scopes.insert(feed.scope);
  }
  return scopes;
}

/// Its name, if `object` is a node.
Symbol node_in(const Object& object) {
  const auto* machine = std::get_if<Machine>(&object);
  return machine != nullptr ? machine->name : Symbol();
}

}  // namespace

Tracker::Tracker(std::vector<Feed> feeds, const TrackerOptions& options)
    : board_(std::move(feeds)),
      listings_(board_.feeds().size()),
      ledger_(ledger_scopes(board_.feeds()), options.history),
      billing_(ledger_, inventory_, board_, options.cost_labels),
      metering_(ledger_, inventory_, board_, billing_),
      follower_(ledger_, inventory_, billing_, options) {}

void Tracker::reset(const Now& now, Time written) {
  inventory_ = Inventory();
  follower_.forget_all();
  billing_.forget_all();
  listings_.assign(listings_.size(), {});
  board_.reset(now, written);
  metering_.reset(now.wall);
}

std::vector<FeedId> Tracker::take_starts(const Now& now) {
  return board_.take_starts(now, [this](const Feed& feed) { return ledger_.cursor(feed.scope) != nullptr; });
}

bool Tracker::on_commit_event(const CommitEvent& event, const CommitMachine& committer, const Now& now) {
  const bool restored = event.type == CommitEvent::Type::restored;
  if (!restored && event.type != CommitEvent::Type::loaded) return false;
  std::vector<FeedId> gaps;
  for (FeedId id = 0; restored && id < feeds().size(); ++id) {
    if (feeds()[id].status != WatchStatus::absent) gaps.push_back(id);
  }
  // Another ledger has another idea of what is paid for, so this is a restart in all but name.
  reset(now, committer.shown()->stamp.written);
  for (const auto id : gaps) note_gap(id, now);
  return true;
}

Cursor Tracker::first_version(FeedId id) const {
  // Nodes have no cursor. As of the pods', they include those that have gone since, and faults that have
  // cleared.
  const auto pods = std::ranges::find_if(feeds(), &Feed::watches_pods);
  const auto* cursor = pods != feeds().end() ? ledger_.cursor(pods->scope) : nullptr;
  if (*feeds()[id].scope.kind == node_id && !feeds()[id].listed && cursor != nullptr) return *cursor;
  return feeds()[id].kind->metered ? metering_.first_version(id) : Cursor();
}

std::optional<std::chrono::seconds> Tracker::proof_interval(FeedId id, const Now& now) const {
  const auto* meter =
      feeds()[id].watches_pods() ? metering_.meter(feeds()[id].scope.only_namespace) : nullptr;
  return meter != nullptr ? meter->next_proof(now.wall) : std::nullopt;
}

void Tracker::begin_list(FeedId id, const Now& now) {
  if (feeds()[id].kind->metered) metering_.begin_list(id);
  board_.begin_list(id, now.wall);
  auto& listing = listings_[id];
  listing.jobs = std::vector<JobPtr>();
  listing.children = std::vector<Child>();
  listing.complete = true;
}

void Tracker::add_to_list(FeedId id, Object object, std::string_view version, const Now& now) {
  const auto& feed = feeds()[id];
  auto& listing = listings_[id];
  object = feed.admit(std::move(object));
  const auto uid = uid_of(object);
  const bool is_job = std::holds_alternative<Job>(object);
  if (const auto* other = std::get_if<Unrelated>(&object)) listing.complete &= !other->unreadable;
  if (const auto* child = std::get_if<Child>(&object); child != nullptr && feed.counts_children &&
                                                       !child->restarts_of.empty() &&
                                                       (child->restarts > 0 || !child->finished)) {
    listing.children.push_back(*child);
    // The ledger has this version already, but perhaps from a release that read less of it.
    const auto* cursor = ledger_.cursor(feed.scope);
    if (cursor != nullptr && !version.empty() && !is_older(*cursor, version))
      ledger_.apply(*child, {.now = now.wall, .is_new = child->restarts == 0});
  }
  auto arrival = board_.listing(id, now.wall);
  if (feed.kind->metered) arrival.before_cursor = metering_.add_to_list(id, object, version, now.wall);
  const auto node = node_in(object);
  inventory_.put(std::move(object), arrival);
  observe_node(node, version, now);
  if (!is_job) return;
  const auto& entry = *inventory_.find(uid);
  listing.jobs.push_back(entry.job);
  // Most of a long list is old, and would take twice the memory until its end.
  if (is_finished(entry.state) && *finished_at(*entry.job) + Follower::recent <= now.wall)
    inventory_.archive(uid);
}

Cursor Tracker::end_list(FeedId id, const Cursor& version, bool complete, const Now& now) {
  const auto& feed = feeds()[id];
  auto& listing = listings_[id];
  listing.cleared = false;
  listing.absent_since.reset();
  if (feed.listed || board_.listing(id, now.wall).origin.list > 1)
    inventory_.remove_unlisted(board_.listing(id, now.wall));
  if (!feed.counts()) {
    board_.end_list(id, version, feed.kind->metered && metering_.end_list(id, version, now.wall), now);
    return version;
  }
  // A cursor from the future is one from before an etcd restore, and a watch from it would be blind.
  if (const auto* cursor = ledger_.cursor(feed.scope); cursor != nullptr && is_older(version, *cursor)) {
    note_gap(id, now);
  }
  if (const auto* cursor = ledger_.cursor(feed.scope)) {
    board_.end_list(id, version, *cursor != version, now);
    for (const auto& job : listing.jobs) follow(job->uid, now);
  } else {
    ledger_.set_cursor(feed.scope, version);
    compare_with_records(id, complete && listing.complete, now);
  }
  remember_deleted(id, now);
  listing.jobs = std::vector<JobPtr>();
  listing.children = std::vector<Child>();
  return *ledger_.cursor(feed.scope);
}

void Tracker::compare_with_records(FeedId id, bool complete, const Now& now) {
  const auto& feed = feeds()[id];
  auto& listing = listings_[id];
  const auto not_before = board_.listing(id, now.wall).not_before;
  board_.end_list(id, *ledger_.cursor(feed.scope), false, now);
  if (feed.counts_children) {
    std::set<std::uint64_t> listed;
    for (const auto& child : listing.children) {
      ledger_.apply(child, {now.wall});
      listed.insert(child_key(child.uid));
    }
    if (complete) ledger_.forget_missing_children(feed.scope, feed.kind->child_of, listed);
  }
  if (!feed.counts_jobs) return;

  // Jobs are retired as the list is gone through, so those that were retired before must be known first.
  std::vector<bool> was_retired;
  was_retired.reserve(listing.jobs.size());
  for (const auto& job : listing.jobs) was_retired.push_back(ledger_.is_retired(*job));
  if (complete) ledger_.delete_missing(feed.scope, listing.jobs, now.wall);
  follower_.set_crowded(ledger_.record_count() + listing.jobs.size() > crowded_records);
  for (std::size_t i = 0; i < listing.jobs.size(); ++i) {
    const auto& job = *listing.jobs[i];
    const Observation observation{now.wall, not_before, false, !was_retired[i], !listing.after_gap};
    ledger_.apply(job, observation);
    follow(job.uid, now);
  }
  listing.after_gap = false;
}

/// A deleted job that still has a record needs an entry in the inventory, for its pods to be found by.
void Tracker::remember_deleted(FeedId id, const Now& now) {
  const auto& scope = feeds()[id].scope;
  for (const auto& [key, series] : ledger_.state().series) {
    if (!feeds()[id].counts_jobs || key.kind != scope.kind || !scope.covers(key.job_namespace)) continue;
    for (const auto& [uid, record] : series.jobs.records) {
      if (!record.counted.gone) continue;
      Job job;
      static_cast<Identity&>(job) = {uid, key.kind, key.job_namespace, {}, {}};
      job.readable = false;
      if (inventory_.find(uid) == nullptr) inventory_.remember(std::move(job), board_.listing(id, now.wall));
      inventory_.mark_changed(uid);
    }
  }
}

void Tracker::apply(FeedId id, Change change, Object object, std::string_view version, const Now& now) {
  const auto& feed = feeds()[id];
  const bool deleted = change == Change::deleted;
  // No API server repeats an event, but one that did would have a deleted job counted again.
  if (const auto* cursor = ledger_.cursor(feed.scope);
      feed.counts() && (cursor == nullptr || !is_older(*cursor, version))) {
    return;
  }
  object = feed.admit(std::move(object));
  const auto arrival = board_.note_event(id, version, now);
  if (auto* other = std::get_if<Unrelated>(&object); other != nullptr && deleted) other->unreadable = false;
  if (feed.counts()) {
    count(id, object,
          {now.wall, arrival.live ? std::nullopt : std::optional(arrival.not_before), deleted,
           change == Change::added});
  }
  if (const auto* pod = std::get_if<Pod>(&object)) follow_before(*pod, deleted, now);
  if (feed.kind->metered) metering_.apply(id, object, change, arrival);
  move_cursor(id, version);
  const auto node = node_in(object);
  if (feed.counts() && board_.is_replayed(id, version)) {
    inventory_.mark_changed(uid_of(object));
    if (!std::holds_alternative<Unrelated>(object)) inventory_.remember(std::move(object), arrival);
  } else if (deleted) {
    inventory_.remove(std::move(object), arrival);
  } else {
    const auto uid = uid_of(object);
    const auto* pod = std::get_if<Pod>(&object);
    const bool runs = pod != nullptr && pod->runs && !pod->terminating;
    inventory_.put(std::move(object), arrival);
    if (feed.counts_jobs) inventory_.mark_changed(uid);
    if (const auto* entry = runs ? inventory_.job_of(uid) : nullptr) just_started_.insert(entry->job->uid);
  }
  observe_node(node, version, now);
}

void Tracker::observe_node(const Symbol& name, std::string_view version, const Now& now) {
  const auto* machine = name.empty() ? nullptr : inventory_.fleet().find(name);
  if (machine != nullptr && ledger_.nodes().observe(*machine, version, now.wall)) ledger_.touch();
}

/// Takes note of the size of the fleet, and of the nodes that went without an event.
void Tracker::review_fleet(const Now& now) {
  if (!knows_nodes()) return;
  auto& book = ledger_.nodes();
  book.fleet = static_cast<std::uint32_t>(inventory_.fleet().entries().size());
  for (const auto& entry : book.nodes) {
    if (inventory_.fleet().find(entry.first) == nullptr)
      book.observe({.uid = {}, .name = entry.first, .gone = true}, {}, now.wall);
  }
}

bool Tracker::knows_nodes() const {
  return std::ranges::any_of(feeds(),
                             [](const Feed& feed) { return *feed.scope.kind == node_id && feed.visible(); });
}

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

void Tracker::count(FeedId id, const Object& object, const Observation& observation) {
  const auto uid = uid_of(object);
  const auto* known = inventory_.find(uid);
  if (const auto* job = std::get_if<Job>(&object)) {
    // The log line of a job's end says what it has held.
    const auto* meter = metering_.meter(feeds()[id].scope.only_namespace);
    const bool ends =
        observation.deleted || (is_finished(job->state) && known != nullptr && !is_finished(known->state));
    if (!ends || known == nullptr || meter == nullptr) return ledger_.apply(*job, observation);
    return ledger_.apply(*job, observation,
                         unpaid_time(*meter, inventory_.view(*known).pods, observation.now));
  }
  const auto* child = std::get_if<Child>(&object);
  if (child != nullptr && feeds()[id].counts_children && !child->restarts_of.empty())
    ledger_.apply(*child, observation);
  // What was a job has been adopted by another, or is deleted and cannot be read.
  const auto* other = std::get_if<Unrelated>(&object);
  if (!feeds()[id].counts_jobs || (other != nullptr && other->unreadable)) return;
  if (known != nullptr) {
    ledger_.remove(known->job->series(), uid, observation.now);
  } else if (child != nullptr) {
    ledger_.remove(child->series(), uid, observation.now);
  }
}

void Tracker::note_progress(FeedId id, std::string_view version, const Now& now) {
  static_cast<void>(board_.note_event(id, version, now));
  move_cursor(id, version);
}

void Tracker::note_proof(FeedId id, Instant until, const Now& now) {
  if (feeds()[id].kind->metered && board_.is_current(id, now))
    metering_.prove(id, now.wall - std::chrono::ceil<std::chrono::seconds>(now.steady - until));
}

void Tracker::move_cursor(FeedId id, std::string_view version) {
  if (feeds()[id].kind->metered) return metering_.move_cursor(id, version);
  const auto& scope = feeds()[id].scope;
  if (const auto* cursor = feeds()[id].counts() ? ledger_.cursor(scope) : nullptr;
      cursor != nullptr && is_older(*cursor, version)) {
    ledger_.set_cursor(scope, version);
  }
}

void Tracker::note_gap(FeedId id, const Now& now) {
  const auto& feed = feeds()[id];
  board_.note_interrupted(id, now);
  // The meter still needs its cursor, to tell which of the pods in the next list are paid for.
  if (!feed.counts()) return;
  ledger_.drop_cursor(feed.scope);
  ledger_.add_gap(feed.scope.kind, now.wall);
  listings_[id].after_gap = true;
}

void Tracker::set_status(FeedId id, WatchStatus status, std::string error, const Now& now) {
  board_.set_status(id, status, std::move(error), now);
  const auto& feed = feeds()[id];
  auto& listing = listings_[id];
  if (*feed.scope.kind == workload_id) inventory_.know_workloads(feed.scope.only_namespace, feed.visible());
  if (status != WatchStatus::absent) listing.absent_since.reset();
  if (status == WatchStatus::ok && listing.cleared) board_.restart(id, now);
  // Evidence that cannot be kept up to date would go on explaining what is long over.
  if (feed.is_evidence && feed.listed && feed.refused() && !std::exchange(listing.cleared, true))
    clear_inventory_of(id, now);
}

void Tracker::clear_inventory_of(FeedId id, const Now& now) {
  board_.begin_list(id, now.wall);
  inventory_.remove_unlisted(board_.listing(id, now.wall));
}

void Tracker::note_absent(FeedId id, const Now& now) {
  const auto& feed = feeds()[id];
  auto& since = listings_[id].absent_since;
  auto& absences = listings_[id].absences;
  absences = since ? std::min(absences + 1, answers_to_confirm) : 1;
  since = since.value_or(now.steady);
  if (!feed.counts() || now.steady - *since < absence_to_confirm || absences < answers_to_confirm) return;
  since = now.steady;
  // A kind that does not exist has no objects. If it comes back, it is listed as a new one.
  if (feed.counts_children) ledger_.forget_missing_children(feed.scope, feed.kind->child_of, {});
  if (feed.counts_jobs) ledger_.delete_missing(feed.scope, {}, now.wall);
  if (ledger_.cursor(feed.scope) != nullptr) {
    ledger_.drop_cursor(feed.scope);
    board_.restart(id, now);
  }
  if (feed.listed) clear_inventory_of(id, now);
  remember_deleted(id, now);
}

void Tracker::follow(Uid job, const Now& now, Follower::Occasion occasion) {
  const auto* entry = inventory_.find(job);
  if (entry == nullptr) return;
  const auto id = entry->origin.feed;
  const auto& where = feeds()[id].scope.only_namespace;
  if (!follower_.follow(job, board_.freshness(id, now), metering_.meter(where), now, occasion))
    waiting_.insert(where);
}

/// Timestamps cannot show that a job was whole if it lost a replica within the same second, so it is looked
/// at between the two events.
void Tracker::follow_before(const Pod& pod, bool deleted, const Now& now) {
  const auto* entry = deleted || (pod.trouble && pod.trouble->loss) ? inventory_.job_of(pod.uid) : nullptr;
  if (entry == nullptr || just_started_.erase(entry->job->uid) == 0) return;
  const auto stored = ledger_.find(entry->job->series(), entry->job->uid);
  if (stored && stored.record->recovery.wholeness != Wholeness::whole) follow(entry->job->uid, now);
}

/// Jobs come first, so that the ledger has all that their pods have shown before the pods' cursor moves on.
void Tracker::follow_changes(const Now& now) {
  waiting_.clear();
  just_started_.clear();
  for (const auto job : inventory_.take_changed()) follow(job, now);
  metering_.collect(waiting_, now);
}

void Tracker::tick(const Now& now) {
  const bool regained = board_.tick(now);
  follower_.set_crowded(ledger_.record_count() > crowded_records);
  if (regained || now.steady >= next_pass_) {
    pass(now);
  } else {
    follow_changes(now);
    if (ledger_.state().series.size() > Ledger::max_empty_series) ledger_.drop_empty_series(now.wall);
  }
  inventory_.forget_expired(now.wall, [&](Origin origin) { return board_.is_behind(origin.feed, now); });
}

void Tracker::pass(const Now& now) {
  next_pass_ = now.steady + pass_interval;
  const auto before = ledger_.lazy_revision();
  std::vector<Uid> jobs;
  for (const auto& [key, of_series] : inventory_.by_series()) {
    for (const auto* entry : of_series.current) jobs.push_back(entry->job->uid);
  }
  for (const auto job : jobs) {
    if (!inventory_.has_changed(job)) follow(job, now, Follower::Occasion::pass);
  }
  follow_changes(now);
  for (FeedId id = 0; id < feeds().size(); ++id) {
    const auto& feed = feeds()[id];
    if (feed.counts_children && board_.is_current(id, now)) {
      ledger_.retire_children(feed.scope, feed.kind->child_of, follower_.horizon(*feed.synced));
    }
  }
  review_fleet(now);
  ledger_.expire(now.wall);
  if (ledger_.lazy_revision() != before) ledger_.touch();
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
  for (const auto& [key, of_series] : inventory_.by_series()) {
    const auto id = visible_feed(key);
    if (!id) continue;
    const bool pods_known = board_.pods_known(*id);
    auto& states = live.current[key] = of_series.archived;
    for (const auto* entry : of_series.current) {
      if (entry->gone) continue;
      ++states[entry->state];
      live.jobs.push_back(follower_.report(*entry, pods_known));
    }
  }
  if (!with_archived) return live;
  for (const auto& [uid, entry] : inventory_.jobs()) {
    const auto id = entry.archived ? visible_feed(entry.job->series()) : std::nullopt;
    if (id) live.jobs.push_back(follower_.report(entry, board_.pods_known(*id)));
  }
  return live;
}

}  // namespace metrics
