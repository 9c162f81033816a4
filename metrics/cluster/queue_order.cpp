#include "metrics/cluster/queue_order.hpp"

#include <algorithm>
#include <tuple>

#include "metrics/cluster/room.hpp"

namespace metrics {

namespace {

/// Why `queue` will refuse a Workload or PodGroup that it has not weighed yet. Empty if that is not known.
std::string foreseen_refusal(const Admission& admission, const Queue* queue) {
  if (queue == nullptr || (admission.understood && !admission.gang)) return {};
  auto needed = admission.least;
  for (const auto& [needs, count] : admission.pod_sets) {
    for (const auto& [resource, amount] : needs->amounts)
      entry_of(needed, resource) += amount * static_cast<double>(count);
  }
  return excess_over(*queue, needed);
}

bool is_refused(const Admission& admission, const Inventory& inventory) {
  const Job none{};
  return (!admission.refusal.empty() && admission.inactive_queue.empty()) ||
         (admission.seeks_nodes &&
          shortage_of(admission.pod_sets, {.job = none, .node_index = &inventory.node_index()}));
}

}  // namespace

QueueOrder::QueueOrder(std::span<const Child* const> children, const Inventory& inventory) {
  for (const auto* child : children) {
    if (!child->admission || !child->admission->queued_at) continue;
    const auto* own = inventory.find_queue(child->admission->queue);
    queues_[own != nullptr && !own->parent.empty() ? own->parent : child->admission->queue].push_back(child);
  }
  for (auto& [name, members] : queues_) {
    // The values of Volcano's priority classes are not known.
    const auto differ = [](const Child* a, const Child* b) {
      return a->admission->priority_class != b->admission->priority_class;
    };
    if (std::ranges::adjacent_find(members, differ) != members.end()) continue;
    std::ranges::sort(members, [](const Child* a, const Child* b) {
      return std::tie(b->admission->priority, a->admission->queued_at, a->name) <
             std::tie(a->admission->priority, b->admission->queued_at, b->name);
    });
    const auto* queue = inventory.find_queue(name);
    QueuePlace next{1, {}, name};
    for (const auto* member : members) {
      const auto& admission = *member->admission;
      auto& place = places_[&admission] = next;
      place.excess = foreseen_refusal(admission, queue);
      const bool hopeless = !place.excess.empty() || is_refused(admission, inventory);
      // Only a strict queue lets a Workload that can never be admitted hold the others up.
      if (hopeless && (queue == nullptr || !queue->strict)) continue;
      ++next.position;
      add(next.ahead, admission.needs);
      if (hopeless && next.blocked_by.empty()) next.blocked_by = *member->job_namespace + '/' + member->name;
    }
    for (const auto* member : members) {
      auto& place = places_[member->admission.get()];
      place.seen = std::max(next.position - 1, place.position);
    }
  }
}

std::optional<QueuePlace> QueueOrder::place_of(const Admission* admission) const {
  const auto found = places_.find(admission);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace metrics
