#include "metrics/cluster/inventory.hpp"

#include <algorithm>

namespace metrics {
namespace {

Uid uid_for_name_of(const Identity& owner) {
  return uid_for_name(*owner.kind, *owner.job_namespace, owner.name);
}

}  // namespace

void Inventory::put(Object object, const Arrival& arrival) {
  std::visit([&](auto& one) { store(std::move(one), arrival); }, object);
}

void Inventory::remove(Object object, const Arrival& arrival) {
  if (const auto* warning = std::get_if<Warning>(&object)) {
    mark_changed(warning->subject);
    return warnings_.remove(*warning);
  }
  if (const auto* node = std::get_if<Node>(&object)) {
    store(*node, arrival);
    return node_index_.remove(node->name, node->uid, arrival);
  }
  const auto uid = uid_of(object);
  put(std::move(object), arrival);
  remove(uid, arrival);
}

void Inventory::remember(Object object, const Arrival& arrival) {
  const auto uid = uid_of(object);
  const auto* job = find(uid);
  const auto* child = children_.find(uid);
  if ((job == nullptr || job->gone) && (child == nullptr || child->gone)) remove(std::move(object), arrival);
}

void Inventory::store(Job job, const Arrival& arrival) {
  const auto [found, fresh] = jobs_.try_emplace(job.uid);
  auto& entry = found->second;
  if (fresh) warnings_.claim(job.uid);
  // A child that its owner has left is a job of its own from now on.
  if (children_.find(job.uid) != nullptr) {
    mark_changed(children_.root_of(job.uid));
    children_.erase(job.uid);
  }
  if (fresh && job.was_a_child) pods_.give_to_parent(job.uid);
  if (job.known_by_name && (fresh || entry.archived)) register_name(job);
  const bool shelved = !fresh && !entry.archived && entry.job->series() == job.series();
  if (!fresh && !shelved) unshelve(entry);
  entry.state = state_after(entry.state, job);
  entry.job = std::make_shared<Job>(std::move(job));
  entry.origin = arrival.origin;
  entry.gone = false;
  if (!shelved) shelve(entry);
  // Whoever lists looks at every job afterwards.
  if (arrival.live || !is_finished(entry.state)) changed_.insert(found->first);
}

void Inventory::store(Child child, const Arrival& arrival) {
  const auto uid = child.uid;
  // A job that another has adopted is no job any more.
  if (jobs_.contains(uid)) remove(uid, arrival);
  const auto* known = children_.find(uid);
  context_changed_ |= known != nullptr ? known->child.owner != child.owner
                                       : !pods_.owned_by(uid).empty() && find(child.owner) == nullptr;
  if (known == nullptr) {
    warnings_.claim(uid);
    if (child.known_by_name) register_name(child);
  }
  children_.put(std::move(child), arrival.origin);
  mark_changed(uid);
}

void Inventory::store(Pod pod, const Arrival& arrival) {
  if (!pod.has_owner() && !pod.asks) return remove(pod.uid, arrival);
  // Its labels go on naming an owner that has left it.
  if (const auto* job = pod.has_owner() && pod.parent != pod.owner_uid ? find(pod.parent) : nullptr;
      job != nullptr && !job->gone) {
    pod.owner_uid = pod.parent;
    pod.owned_by_name = false;
  }
  const auto* known = pods_.find(pod.uid);
  const bool fresh = known == nullptr;
  if (!fresh && known->owner_uid != pod.owner_uid) mark_changed(known->owner_uid);
  if (const auto owner = pod.owned_by_name ? names_.find(pod.owner_uid) : names_.end();
      owner != names_.end() && pod.created >= owner->second.created) {
    pod.owner_uid = owner->second.uid;
  }
  lose_with_node(pod);
  // The scheduler allocates the claim behind an extended resource before it names that in the pod's status.
  const bool claims_differ = fresh || known->request->claim != pod.request->claim;
  const auto& kept = pods_.put(std::move(pod), arrival);
  if (fresh) warnings_.claim(kept.uid);
  if (claims_differ) pods_.find(kept.uid)->claimed = claims_.held_by(kept);
  node_index_.equip(*pods_.find(kept.uid));
  // A replay may bring the deletion of a child before its pods.
  if (const auto* child = children_.find(kept.owner_uid); child != nullptr && child->gone)
    pods_.find(kept.uid)->disowned = true;
  evictions_.explain(*pods_.find(kept.uid));
  blame_node(*pods_.find(kept.uid));
  if (kept.runs && (!kept.problem || kept.problem->reason.empty())) warnings_.remove_about(kept.uid);
  mark_changed(kept);
}

void Inventory::store(Warning warning, const Arrival& arrival) {
  if (!warning.evicted_pod.empty()) return evictions_.put(std::move(warning));
  const auto subject = warning.subject;
  const auto* pod = pods_.find(subject);
  const auto* job = find(subject);
  const auto* child = children_.find(subject);
  const auto* where = pod != nullptr     ? &pod->job_namespace
                      : job != nullptr   ? &job->job->job_namespace
                      : child != nullptr ? &child->child.job_namespace
                                         : nullptr;
  const bool known = where != nullptr;
  // A tenant can write any UID into an Event of its own namespace.
  if (known && !warning.job_namespace.empty() && *where != warning.job_namespace) return;
  warnings_.put(std::move(warning), arrival.origin, known);
  if (known) mark_changed(pod != nullptr ? pod->owner_uid : subject);
}

/// A claim is only released once its pod has ended, so a pod keeps what it had.
void Inventory::store(Claim claim, const Arrival& arrival) {
  auto* pod = pods_.find(claim.pods.front());
  claims_.put(std::move(claim), arrival.origin);
  if (pod == nullptr) return;
  pod->claimed = claims_.held_by(*pod);
  mark_changed(*pod);
}

void Inventory::store(Namespace one, const Arrival& arrival) {
  const auto* known = namespaces_.find(one.name);
  context_changed_ |= known != nullptr ? known->labels != one.labels : !one.labels.empty();
  namespaces_.put(std::move(one), arrival.origin);
}

void Inventory::store(Queue one, const Arrival& arrival) {
  const auto* known = queues_.find(one.name);
  context_changed_ |= known == nullptr || known->closed != one.closed || known->on_hold != one.on_hold ||
                      known->capability != one.capability;
  queues_.put(std::move(one), arrival.origin);
}

void Inventory::store(const Unrelated& object, const Arrival& arrival) {
  if (!object.unreadable) return remove(object.uid, arrival);
  if (const auto found = jobs_.find(object.uid); found != jobs_.end()) found->second.origin = arrival.origin;
  children_.keep(object.uid, arrival.origin);
  pods_.keep(object.uid, arrival.origin);
}

void Inventory::remove(Uid uid, const Arrival& arrival) {
  claims_.remove(uid);
  node_index_.remove_slice(uid, arrival);
  namespaces_.remove(uid);
  queues_.remove(uid);
  if (const auto* pod = pods_.find(uid)) {
    pods_.remove(uid, arrival);
    evictions_.explain(*pods_.find(uid));
    blame_node(*pods_.find(uid));
    mark_changed(*pod);
  } else if (const auto found = jobs_.find(uid); found != jobs_.end()) {
    found->second.gone = true;
    mark_changed(uid);
  } else if (children_.find(uid) != nullptr) {
    children_.remove(uid, arrival.now);
    pods_.disown(uid);
    mark_changed(uid);
  } else {
    return;
  }
  warnings_.remove_about(uid);
}

void Inventory::remove_unlisted(const Arrival& arrival) {
  auto unlisted = pods_.unlisted(arrival.origin);
  std::ranges::copy(children_.unlisted(arrival.origin), std::back_inserter(unlisted));
  for (const auto& [uid, entry] : jobs_) {
    if (entry.origin.is_outdated_by(arrival.origin) && !entry.gone) unlisted.push_back(uid);
  }
  for (const auto uid : unlisted) remove(uid, arrival);
  warnings_.remove_unlisted(arrival.origin);
  claims_.remove_unlisted(arrival.origin);
  namespaces_.remove_unlisted(arrival.origin);
  queues_.remove_unlisted(arrival.origin);
  node_index_.remove_unlisted(arrival);
}

void Inventory::forget_expired(Time now, const std::function<bool(Origin)>& is_behind) {
  pods_.forget_expired(now, is_behind);
  node_index_.forget_expired(now);
  children_.forget_expired(now, [&](const OwnerGraph::Entry& node) {
    const auto& child = node.child;
    const bool needed = is_behind(node.origin) || !pods_.owned_by(child.uid).empty() ||
                        (!child.shape.empty() && jobs_.contains(child.owner));
    if (!needed) unregister_name(child);
    return needed;
  });
}

void Inventory::archive(Uid job) {
  auto& entry = jobs_.at(job);
  if (entry.archived) return;
  auto& of_series = by_series_.at(entry.job->series());
  of_series.current.erase(&entry);
  ++of_series.archived[entry.state];
  entry.archived = true;
  node_index_.room().forget(job);
  if (entry.job->own_labels != PackedLabels()) {
    auto lean = std::make_shared<Job>(*entry.job);
    lean->own_labels = {};
    entry.job = std::move(lean);
  }
  if (entry.job->known_by_name) unregister_name(*entry.job);
  // A hash table never shrinks by itself, and a first list may have held a million jobs.
  if (of_series.current.bucket_count() > 64 + 16 * of_series.current.size()) of_series.current.rehash(0);
}

void Inventory::forget(Uid job) {
  const auto& entry = jobs_.at(job);
  if (entry.job->known_by_name) unregister_name(*entry.job);
  unshelve(entry);
  node_index_.room().forget(job);
  jobs_.erase(job);
}

void Inventory::clear_warnings(Uid job) {
  warnings_.remove_about(job);
  for (const auto* node : children_.descendants_of(job)) warnings_.remove_about(node->child.uid);
}

void Inventory::shelve(JobEntry& entry) {
  entry.archived = false;
  by_series_[entry.job->series()].current.insert(&entry);
}

void Inventory::unshelve(const JobEntry& entry) {
  const auto found = by_series_.find(entry.job->series());
  auto& of_series = found->second;
  entry.archived ? --of_series.archived[entry.state] : of_series.current.erase(&entry);
  if (of_series.current.empty() && of_series.archived == SeriesJobs().archived) by_series_.erase(found);
}

/// A name can be reused, so a pod belongs to the newest owner that is no younger than itself. Within the same
/// second, it stays with the owner that it was first seen with.
void Inventory::register_name(const Identity& owner) {
  const auto owner_uid = uid_for_name_of(owner);
  const auto born_since = [](Stamp time) {
    return [time](const Pod& pod) { return pod.owned_by_name && pod.created >= time; };
  };
  if (const auto earlier = names_.find(owner_uid);
      earlier != names_.end() && earlier->second.uid != owner.uid) {
    if (earlier->second.created > owner.created) return;
    pods_.hand_over(earlier->second.uid, owner.uid, born_since(*owner.created + std::chrono::seconds(1)));
  }
  names_[owner_uid] = {owner.uid, owner.created};
  pods_.hand_over(owner_uid, owner.uid, born_since(owner.created));
}

void Inventory::unregister_name(const Identity& owner) {
  const auto found = names_.find(uid_for_name_of(owner));
  if (found != names_.end() && found->second.uid == owner.uid) names_.erase(found);
}

/// A pod may have come before its job did.
std::set<WorkloadKey> Inventory::take_changed_workloads() {
  for (const auto& workload : changed_workloads_) {
    for (const auto* pod : pods_.jobless_of(workload)) {
      if (job_of(pod->uid) != nullptr) pods_.set_jobless(*pod, false);
    }
  }
  return std::exchange(changed_workloads_, {});
}

bool Inventory::mark_changed(Uid uid) {
  const auto found = jobs_.find(jobs_.contains(uid) ? uid : children_.root_of(uid));
  if (found == jobs_.end()) return false;
  if (found->second.archived) {
    unshelve(found->second);
    shelve(found->second);
  }
  changed_.insert(found->first);
  return true;
}

void Inventory::mark_changed(const Pod& pod) {
  if (mark_changed(pod.owner_uid) || !pod.asks) return;
  pods_.set_jobless(pod, true);
  changed_workloads_.insert(pod.workload_key());
}

const Inventory::JobEntry* Inventory::find(Uid job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

const Shape* Inventory::shape_among(const std::vector<const OwnerGraph::Entry*>& children) {
  const OwnerGraph::Entry* shaping = nullptr;
  for (const auto* node : children) {
    if (!node->child.shape.empty() && (shaping == nullptr || shaping->gone)) shaping = node;
  }
  return shaping != nullptr ? &*shaping->child.shape : nullptr;
}

const Inventory::JobEntry* Inventory::job_of(Uid pod) const {
  const auto* found = pods_.find(pod);
  const auto* entry = found != nullptr ? find(children_.root_of(found->owner_uid)) : nullptr;
  return entry != nullptr && entry->job->job_namespace == found->job_namespace ? entry : nullptr;
}

bool Inventory::has_known_parent(Uid pod) const {
  const auto* found = pods_.find(pod);
  return found != nullptr && children_.find(found->owner_uid) != nullptr;
}

JobView Inventory::view(const JobEntry& entry) const {
  const auto& job = *entry.job;
  const auto own = pods_.owned_by(job.uid);
  return completed({.job = job, .state = entry.state, .gone = entry.gone, .pods = {own.begin(), own.end()}},
                   {&job.uid, 1});
}

JobView Inventory::completed(JobView view, std::span<const Uid> owners) const {
  const auto& job = view.job;
  view.warnings = &warnings_;
  view.evictions = &evictions_;
  view.node_index = &node_index_;
  view.warning = warnings_.about(job.uid);
  // Anyone can write an owner reference or a label, and Kubernetes honours none across namespaces.
  std::vector<const OwnerGraph::Entry*> children;
  for (const auto owner : owners)
    std::ranges::copy(children_.descendants_of(owner), std::back_inserter(children));
  std::erase_if(children, [&](const auto* node) { return node->child.job_namespace != job.job_namespace; });
  for (const auto* node : children) {
    const auto& child = node->child;
    if (!job.is_workload) std::ranges::copy(pods_.owned_by(child.uid), std::back_inserter(view.pods));
    view.past_deadline |= child.past_deadline && !node->gone;
    if (node->gone) continue;
    view.has_failing_child |= child.failing;
    view.has_suspended_child |= child.suspended;
    // An elastic job has a Workload for what it runs with, and another for what it waits for.
    if (const auto* admission = child.admission.get()) {
      auto& kept = admission->gang ? view.gang : view.queue;
      if (kept == nullptr || !admission->admitted) kept = admission;
    }
    for (const auto* warning : {warnings_.about(child.uid), child.complaint.get()}) {
      if (warning != nullptr && (view.warning == nullptr || std::tie(view.warning->rank, view.warning->at) <
                                                                std::tie(warning->rank, warning->at)))
        view.warning = warning;
    }
  }
  if (const auto* home = namespaces_.find(job.job_namespace)) view.namespace_terminates = home->terminating;
  if (view.gang != nullptr) view.gang_queue = queues_.find(view.gang->queue);
  if (view.gang != nullptr) view.default_gang_queue = queues_.find("default");
  if (view.queue != nullptr) view.inactive_queue = queues_.find(view.queue->inactive_queue);
  view.workloads_known = workloads_known_.contains({}) || workloads_known_.contains(job.job_namespace);
  std::erase_if(view.pods, [&](const Pod* pod) { return pod->job_namespace != job.job_namespace; });
  if (const auto* shape = job.is_workload ? nullptr : shape_among(children)) {
    view.shape = shape;
    view.shape_is_whole = true;
  }
  return view;
}

}  // namespace metrics
