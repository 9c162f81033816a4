#include "metrics/cluster/jobless.hpp"

#include <algorithm>

#include "metrics/kinds/fields.hpp"

namespace metrics {
namespace {

bool is_orphan(const Pod& pod, const Inventory& inventory, const JobWouldBeSeen& job_would_be_seen) {
  return pod.has_owner() && !inventory.has_known_parent(pod.uid) && job_would_be_seen(pod);
}

/// The groups of a LeaderWorkerSet work without each other, so those that have no node yet are not counted,
/// as long as one is.
std::int32_t pods_under_way(const std::vector<const Pod*>& pods) {
  std::set<LabelCode> groups;
  for (const auto* pod : pods) {
    if (!pod->node.empty()) groups.insert(pod->step);
  }
  if (groups.empty()) groups.insert(std::ranges::min(pods, {}, &Pod::step)->step);
  return static_cast<std::int32_t>(
      std::ranges::count_if(pods, [&](const Pod* pod) { return groups.contains(pod->step); }));
}

/// One role for each that the pods name.
Shape shape_of_pods(Pods pods) {
  std::map<Symbol, std::vector<const Pod*>> by_role;
  for (const auto* pod : pods) by_role[pod->role].push_back(pod);
  Shape shape{.roles = {}, .any_role_decides = false};
  shape.independent = std::ranges::any_of(pods, [](const Pod* pod) { return pod->independent; });
  for (const auto& [role_name, members] : by_role) {
    const auto& first = *members.front();
    Role role{.name = role_name, .replicas = static_cast<std::int32_t>(members.size())};
    role.merged = std::ranges::count(members, first.accelerators, &Pod::accelerators) < role.replicas;
    for (const auto* pod : members) {
      if (role.merged || pod == &first) pod->add_accelerators_to(role.accelerators);
      // No index lies past the replicas, since nothing says how many are wanted.
      role.first_index = std::max(role.first_index, pod->index.value_or(0) - (role.replicas - 1));
    }
    const auto stated = std::ranges::max(members, {}, &Pod::group_size)->group_size;
    role.required = std::max(shape.independent ? role.replicas : pods_under_way(members), stated);
    role.successes_needed = role.replicas = std::max(role.replicas, stated);
    shape.roles.push_back(std::move(role));
  }
  return fields::bounded(std::move(shape));
}

/// `newest` is the newest pod of its step. A controller replaces an evicted pod while that still stops.
bool is_replaced(const Pod& pod, const PodFailure& failure, const Pod& newest) {
  const auto overlap = std::chrono::seconds(failure.cause == Cause::evicted ? 30 : 0);
  return !pod.alive() && newest.created > pod.created && *newest.created + overlap >= *failure.at;
}

/// A workload goes on while one of its pods does. It has failed if a pod has, and none of its step was
/// created after that.
Job job_of_pods(Pods pods, Stamp failed_at) {
  const auto [oldest, newest] =
      std::ranges::minmax(pods, {}, [](const Pod* pod) { return std::tie(pod->created, pod->name); });
  const auto& workload = *oldest->workload;
  Job job;
  static_cast<Identity&>(job) = {workload.uid, workload.kind, oldest->job_namespace, workload.name,
                                 oldest->created};
  job.is_workload = job.reconciled = true;
  job.tags = Tags{.queue = *workload.queue,
                  .runtime = {},
                  .labels = *oldest->labels,
                  .message = {},
                  .user = *workload.user};
  job.own_labels = oldest->own_labels;

  bool failed = failed_at > newest->created;
  bool under_way = false;
  Stamp ended = failed_at;
  std::vector<const Pod*> replicas;
  std::map<LabelCode, const Pod*> newest_by_step;
  for (const auto* pod : pods) {
    auto& known = newest_by_step[pod->step];
    if (known == nullptr || known->created < pod->created) known = pod;
  }
  for (const auto* pod : pods) {
    const auto* failure = own_failure(*pod);
    const bool replaced = failure != nullptr && is_replaced(*pod, *failure, *newest_by_step.at(pod->step));
    const bool is_lost = failure != nullptr && !replaced;
    if (is_lost || (pod->done && !pod->gone) || (pod->alive() && !pod->terminating)) replicas.push_back(pod);
    failed |= is_lost;
    under_way |= !pod->done && !replaced && (pod->started || pod->container_restarts > 0);
    if (pod->started) job.started = std::min(job.started.or_else(pod->started), pod->started);
    ended = std::max(ended, pod->ended);
  }
  job.shape = shape_of_pods(replicas);
  const auto stays = [](const Pod* pod) { return pod->alive() && !pod->terminating; };
  if (std::ranges::any_of(pods, &Pod::alive) || (!failed && !newest->done)) {
    job.state = under_way || newest->done ? JobState::running : JobState::created;
    job.deleting = std::ranges::none_of(pods, stays);
  } else {
    job.state = failed ? JobState::failed : JobState::succeeded;
    job.state_since = job.completed = ended;
  }
  return job;
}

}  // namespace

const PodFailure* own_failure(const Pod& pod) {
  const auto* failure = pod.problem && pod.problem->failure ? &*pod.problem->failure : nullptr;
  return failure != nullptr && failure->cause != Cause::pod_deleted ? failure : nullptr;
}

std::vector<Orphan> orphans_in(const Inventory& inventory, const JobWouldBeSeen& job_would_be_seen) {
  std::vector<Orphan> found;
  for (const auto& [owner_uid, pods] : inventory.pods().by_owner()) {
    if (const auto* job = inventory.find(inventory.root_of(owner_uid)); job != nullptr && !job->gone)
      continue;
    for (const auto* pod : pods) {
      if (!pod->holds() || !pod->has_accelerators() || !is_orphan(*pod, inventory, job_would_be_seen))
        continue;
      found.push_back({pod->uid,
                       pod->job_namespace,
                       pod->name,
                       pod->node,
                       pod->whole_devices(),
                       {},
                       pod->workload,
                       owner_uid});
      pod->add_accelerators_to(found.back().accelerators);
    }
  }
  std::ranges::sort(found, {}, [](const Orphan& one) {
    return std::tuple(-one.whole_devices, std::string_view(*one.job_namespace), std::string_view(one.name));
  });
  return found;
}

std::optional<WorkloadView> view_workload(const Inventory& inventory, const WorkloadKey& key,
                                          const JobWouldBeSeen& job_would_be_seen, Stamp failed_at) {
  auto pods = inventory.pods().jobless_of(key);
  std::erase_if(pods, [&](const Pod* pod) {
    return inventory.job_of(pod->uid) != nullptr || is_orphan(*pod, inventory, job_would_be_seen);
  });
  if (pods.empty()) return std::nullopt;
  // Kueue's Workload belongs to the pods of a group, and otherwise to their controller.
  std::set<Uid> owners;
  for (const auto* pod : pods) owners.insert({pod->uid, inventory.root_of(pod->parent)});
  owners.erase(Uid());
  auto job = std::make_shared<const Job>(job_of_pods(pods, failed_at));
  const bool gone = std::ranges::all_of(pods, [](const Pod* pod) { return pod->gone; });
  return WorkloadView{job, inventory.completed({.job = *job, .gone = gone, .pods = std::move(pods)},
                                               std::vector(owners.begin(), owners.end()))};
}

}  // namespace metrics
