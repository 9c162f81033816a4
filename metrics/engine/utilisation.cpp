#include "metrics/engine/utilisation.hpp"

#include <algorithm>

namespace metrics {
namespace {

std::int64_t amount_in(const Accelerators& accelerators, const Symbol& resource) {
  const auto found = std::ranges::find(accelerators, resource, &Accelerator::resource);
  return found == accelerators.end() ? 0 : found->amount;
}

}  // namespace

Utilisation utilisation(const Fleet& fleet, const Meter& meter, const Billing& billing,
                        const std::function<bool(const Machine&)>& counts) {
  struct OnNode {
    Accelerators by_jobs;
    Accelerators by_others;
  };
  std::unordered_map<std::uintptr_t, OnNode> held;
  for (const auto& [id, entry] : fleet.entries()) {
    if (!entry.machine.gone && !entry.machine.accelerators.empty() && counts(entry.machine)) held[id];
  }
  if (held.empty()) return {};
  // The answer for one pod of a job holds for the others.
  UidMap<bool> by_anchor;
  const auto is_of_a_job = [&](Uid pod, const Holder& holder) {
    const auto [known, fresh] = by_anchor.try_emplace(holder.anchor);
    if (fresh || holder.anchor == Uid()) known->second = billing.is_of_a_job(pod, holder);
    return known->second;
  };
  for (const auto& [uid, holder] : meter.holders()) {
    const auto node = holder.ended || holder.accelerators.empty() ? held.end() : held.find(holder.node.id());
    if (node != held.end())
      add(is_of_a_job(uid, holder) ? node->second.by_jobs : node->second.by_others, *holder.accelerators);
  }
  Utilisation all;
  for (const auto& [id, on_node] : held) {
    const auto& machine = fleet.entries().at(id).machine;
    for (const auto& [resource, total] : *machine.accelerators) {
      auto& uses = all[{resource, *machine.hardware}];
      auto left = total;
      const auto take = [&](Use use, std::int64_t amount) {
        amount = std::clamp<std::int64_t>(amount, 0, left);
        uses[use] += amount;
        left -= amount;
      };
      take(Use::jobs, amount_in(on_node.by_jobs, resource));
      take(Use::other, amount_in(on_node.by_others, resource));
      take(Use::down, machine.cordoned || !machine.fault.empty()
                          ? left
                          : total - amount_in(*machine.allocatable, resource));
      take(Use::idle, left);
    }
  }
  return all;
}

}  // namespace metrics
