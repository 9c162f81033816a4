#include "metrics/ledger/history.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>

namespace metrics {
namespace {

/// An upper bound on the entry's size in the ledger.
std::size_t entry_bytes(const JobSummary& entry) {
  const auto of_failure = [](const PodFailure& failure) {
    return 26 + failure.pod.size() + failure.node->size() +
           (failure.message.empty() ? 0 : 4 + failure.message.size());
  };
  auto bytes = 76 + entry.user.size() + entry.job.kind->size() + entry.job.job_namespace->size() +
               entry.job.name.size() + entry.queue.size() + label_bytes(entry.labels);
  for (const auto& held : entry.time_held) bytes += 14 + held.resource->size();
  for (const auto& failure : entry.interruptions) bytes += of_failure(failure);
  return bytes + (entry.failure ? of_failure(*entry.failure) : 0);
}

std::size_t bytes_of(const std::vector<JobSummary>& entries) {
  return std::transform_reduce(entries.begin(), entries.end(), std::size_t{0}, std::plus(), entry_bytes);
}

/// Each namespace gets an equal share of the room, and leaves what it does not need to the others.
void fit(Outbox& outbox, std::size_t room) {
  auto& entries = outbox.entries;
  if (bytes_of(entries) <= room) return;
  std::vector<const JobSummary*> by_worth;
  by_worth.reserve(entries.size());
  for (const auto& entry : entries) by_worth.push_back(&entry);
  std::ranges::stable_sort(by_worth, [](const auto* a, const auto* b) {
    return a->follows_up != b->follows_up ? b->follows_up : matters_less(*b, *a);
  });
  std::unordered_map<std::uintptr_t, std::size_t> shares;
  std::multimap<std::size_t, const JobSummary*> by_share;
  for (const auto* entry : by_worth)
    by_share.emplace(shares[entry->job.job_namespace.id()] += entry_bytes(*entry), entry);
  std::set<const JobSummary*> kept;
  for (std::size_t bytes = 0; const auto& [share, entry] : by_share) {
    bytes += entry_bytes(*entry);
    bytes <= room ? void(kept.insert(entry)) : void(outbox.dropped += entry->follows_up ? 0 : 1);
  }
  std::vector<JobSummary> left;
  left.reserve(kept.size());
  for (const auto* entry : kept) left.push_back(*entry);
  entries = std::move(left);
}

/// Only the latest interruption keeps its message, which a failure of the same pod takes over.
void add_failures(JobSummary& entry, const JobSummary& update) {
  const auto replace = [](PodFailure& known, PodFailure later) {
    if (later.message.empty() && later.pod == known.pod && later.exit_code == known.exit_code)
      later.message = known.message;
    known = std::move(later);
  };
  auto& failures = entry.interruptions;
  for (const auto& failure : update.interruptions) {
    // A later update may have corrected the cause.
    const auto place = std::ranges::lower_bound(failures, failure.at, {}, &PodFailure::at);
    place != failures.end() && place->at == failure.at ? replace(*place, failure)
                                                       : void(failures.insert(place, failure));
  }
  if (failures.size() > max_kept_interruptions)
    failures.erase(failures.begin(), failures.end() - max_kept_interruptions);
  if (update.failure && !entry.failure) entry.failure = failures.empty() ? PodFailure() : failures.back();
  if (update.failure && entry.failure) replace(*entry.failure, *update.failure);
  for (auto& failure : failures) {
    if (&failure != &failures.back() || (entry.failure && entry.failure->message == failure.message))
      failure.message.clear();
  }
}

}  // namespace

JobSummary entry_of(const Job& job, const Counted& counted, Time now) {
  const auto completed = job.completed.or_else(is_finished(counted.state) ? job.state_since : Stamp());
  JobSummary entry{job,       counted.state, counted.gone,    job.started,
                   completed, now,           job.tags->queue, job.tags->labels};
  entry.labels.merge(job.own_labels.unpacked());
  entry.user = job.tags->user;
  entry.has_all_labels = job.own_labels.has_all();
  entry.is_workload = job.is_workload;
  return entry;
}

JobSummary updated(JobSummary entry, const JobSummary& update) {
  if (entry.job.name.empty() || (!update.job.name.empty() && update.updated >= entry.updated)) {
    // An update of a job that is gone may come from the ledger alone, which does not have the job's times.
    if (update.job.created || !entry.job.created) {
      entry.job = update.job;
      entry.started = update.started;
      entry.completed = update.completed;
    }
    entry.state = update.state;
    entry.is_workload = update.is_workload;
    if (!update.queue.empty()) entry.queue = update.queue;
    if (!update.user.empty()) entry.user = update.user;
    // The cost labels that the hours were billed to outlast the pods and the Namespace's labels.
    const bool billed = !entry.time_held.empty() && update.time_held.empty();
    for (const auto& [key, value] : update.labels)
      billed ? void(entry.labels.try_emplace(key, value)) : void(entry.labels[key] = value);
    entry.has_all_labels |= update.has_all_labels;
    // A workload that had no pod left may get another.
    if (update.is_workload) entry.deleted = update.deleted;
  }
  entry.deleted |= update.deleted && !update.is_workload;
  entry.updated = std::max(entry.updated, update.updated);
  for (const auto& [resource, time] : update.time_held) {
    auto& held = amount_of(entry.time_held, resource);
    held = std::max(held, time);
  }
  add_failures(entry, update);
  return entry;
}

void drop_past_failure(JobSummary& entry) {
  if (!entry.failure || entry.state == JobState::failed) return;
  if (auto& past = entry.interruptions;
      !past.empty() && past.back().pod == entry.failure->pod && past.back().message.empty())
    past.back().message = entry.failure->message;
  entry.failure.reset();
}

bool matters_less(const JobSummary& a, const JobSummary& b) {
  const auto worth = [](const JobSummary& entry) {
    const bool troubled = entry.state == JobState::failed || entry.failure || !entry.interruptions.empty();
    return std::tuple(entry.state != JobState::succeeded && troubled, troubled, entry.updated);
  };
  return worth(a) < worth(b);
}

bool predates_namespace(const JobSummary& entry, Stamp namespace_created) {
  // The clocks of API servers differ a little, and the deletion of a namespace takes five seconds.
  return *entry.job.created.or_else(entry.updated) + std::chrono::seconds(2) < *namespace_created;
}

void Outbox::add(const JobSummary& update) {
  if (const auto* found = find(update.job)) {
    auto& known = entries[static_cast<std::size_t>(found - entries.data())];
    known = updated(std::move(known), update);
    known.follows_up &= update.follows_up;
    known.needs_pages |= update.needs_pages;
    return;
  }
  entries.push_back(update);
  if (constexpr std::size_t between_checks = 64;
      entries.size() % between_checks == 0 && bytes_of(entries) > max_bytes)
    fit(*this, max_bytes - max_bytes / 8);
}

const JobSummary* Outbox::find(const Identity& job) const {
  const auto found = std::ranges::find_if(entries, [&](const JobSummary& entry) {
    return entry.job.uid == job.uid && entry.job.job_namespace == job.job_namespace;
  });
  return found == entries.end() ? nullptr : &*found;
}

std::uint64_t Outbox::remove(std::span<const JobSummary> done) {
  UidMap<const JobSummary*> by_uid;
  for (const auto& entry : done) by_uid.emplace(entry.job.uid, &entry);
  std::uint64_t jobs = 0;
  for (auto& entry : entries) {
    const auto found = by_uid.find(entry.job.uid);
    if (found == by_uid.end() || found->second->job.job_namespace != entry.job.job_namespace) continue;
    if (!found->second->follows_up && !std::exchange(entry.follows_up, true)) ++jobs;
    auto unchanged = *found->second;
    unchanged.follows_up = entry.follows_up;
    if (entry == unchanged) entry.job.job_namespace = {};
  }
  std::erase_if(entries, [](const JobSummary& entry) { return entry.job.job_namespace.empty(); });
  return jobs;
}

Outbox Outbox::stored() const {
  auto outbox = *this;
  if (bytes_of(entries) <= max_stored_bytes) return outbox;
  std::unordered_map<std::uintptr_t, std::size_t> shares;
  for (const auto& entry : entries) shares[entry.job.job_namespace.id()] += entry_bytes(entry);
  for (auto& entry : outbox.entries) {
    if (shares[entry.job.job_namespace.id()] <= max_stored_bytes / shares.size()) continue;
    entry.labels.clear();
    entry.has_all_labels = false;
    if (entry.failure) entry.failure->message.clear();
    for (auto& failure : entry.interruptions) failure.message.clear();
  }
  fit(outbox, max_stored_bytes);
  return outbox;
}

}  // namespace metrics
