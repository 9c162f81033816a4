#include "metrics/cluster/queue_order.hpp"

#include <algorithm>
#include <tuple>

namespace metrics {

QueueOrder::QueueOrder(std::span<const Child* const> children, const Inventory& inventory) {
  for (const auto* child : children) {
    if (!child->admission || !child->admission->queued_at) continue;
    const auto& admission = *child->admission;
    const auto* own = inventory.find_queue(admission.queue);
    const auto name = own != nullptr && !own->parent.empty() ? own->parent : admission.queue;
    // Only a strict queue lets a Workload that can never be admitted hold the others up.
    const auto* queue = inventory.find_queue(name);
    if (admission.refusal.empty() || !admission.inactive_queue.empty() || (queue != nullptr && queue->strict))
      queues_[name].push_back(child);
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
    QueuePlace place{0, {}, name, std::ssize(members)};
    for (const auto* member : members) {
      ++place.position;
      places_.emplace(member->admission.get(), place);
      add(place.ahead, member->admission->needs);
      if (place.blocked_by.empty() && !member->admission->refusal.empty() &&
          member->admission->inactive_queue.empty())
        place.blocked_by = *member->job_namespace + '/' + member->name;
    }
  }
}

std::optional<QueuePlace> QueueOrder::place_of(const Admission* admission) const {
  const auto found = places_.find(admission);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace metrics
