#include "metrics/engine/utilisation.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// What the pods on one node hold.
struct NodeLoad {
  const Node* node = nullptr;
  Per<Use, Accelerators> held{};
  /// The cards that a scheduler has set aside to share out.
  std::int64_t reserved = 0;
};

/// The loads of the nodes for which `is_wanted` holds, by the `id` of their names.
template <class Predicate>
std::unordered_map<std::uintptr_t, NodeLoad> loads_of(const NodeIndex& node_index, const Meter& meter,
                                                      const Billing& billing, Predicate is_wanted) {
  std::unordered_map<std::uintptr_t, NodeLoad> loads;
  for (const auto& [id, entry] : node_index.entries()) {
    const auto& node = entry.node;
    if (!node.gone && is_wanted(node)) loads.emplace(id, NodeLoad{&node});
  }
  if (loads.empty()) return loads;
  const auto use_of = [&](Uid uid, const MeteredPod& pod) {
    return billing.is_of_a_job(uid, pod) ? Use::jobs : Use::other;
  };
  for (const auto& [uid, pod] : meter.pods()) {
    const auto found = pod.ended ? loads.end() : loads.find(pod.node.id());
    if (found == loads.end()) continue;
    auto& load = found->second;
    const auto held =
        pod.hardware == load.node->hardware ? pod.accelerators : pod.held_on(*load.node->hardware);
    if (!held.empty()) add(load.held[use_of(uid, pod)], *held);
    load.reserved += pod.request->reserved;
  }
  meter.each_claim_in_use([&](Uid uid, const MeteredPod& pod, const Accelerators& held) {
    if (const auto found = loads.find(pod.node.id()); found != loads.end())
      add(found->second.held[use_of(uid, pod)], held);
  });
  return loads;
}

/// Adds each of the node's devices to one use. A device that is held counts under the name that it is held
/// by, and the others under the name of the node's capacity.
void add_uses(Utilisation& all, const NodeLoad& load) {
  const auto& node = *load.node;
  const auto& devices = *node.hardware->devices;
  const auto capacity = devices.capacity();
  const auto uses_of = [&](const Symbol& resource) -> auto& {
    return all[{resource, node.hardware->of(resource)}];
  };
  auto left = capacity;
  const auto take = [&](const Accelerator& wanted) {
    auto& room = amount_of(left, wanted.resource);
    const auto taken = std::clamp<std::int64_t>(wanted.amount, 0, room);
    room -= taken;
    return taken;
  };
  Accelerators under_shares;
  for (const auto use : {Use::jobs, Use::other}) {
    for (auto held : load.held[use]) {
      const auto displaced = devices.displaced_by(held);
      if (!displaced) {
        if (amount_in(capacity, held.resource) > 0) held.amount = take(held);
      } else if (is_share(*held.resource)) {
        add(under_shares, {*displaced});
      } else if (const auto taken = take(*displaced); taken < displaced->amount) {
        held.amount = held.amount * taken / displaced->amount;
      }
      uses_of(held.resource)[use] += held.amount;
    }
  }
  // Shares of unknown size are on the cards that were set aside for them, or else on one card each.
  for (const auto& [resource, most] : under_shares)
    take({resource, load.reserved > 0 ? std::min(load.reserved, most) : most});
  for (const auto& [resource, amount] : capacity) {
    auto& uses = uses_of(resource);
    uses[Use::down] +=
        take({resource, amount - (node.is_down() ? 0 : amount_in(*node.allocatable, resource))});
    uses[Use::idle] += take({resource, amount});
  }
}

/// Since when the node's devices that are down now are known to have been. Unknown if nothing says.
Stamp down_since(const Node& node) {
  if (node.fault.empty()) return node.cordoned ? node.cordoned_since : node.short_since;
  return std::min(node.fault->since, node.cordoned_since.or_else(node.fault->since));
}

}  // namespace

void add_utilisation(Surroundings& cluster, const NodeIndex& node_index, const Meter& meter,
                     const Billing& billing) {
  for (const auto& [id, load] : loads_of(node_index, meter, billing, [](const Node&) { return true; })) {
    add_uses(cluster.utilisation, load);
    const auto& node = *load.node;
    const bool is_free = !node.is_down() && !node.short_since && load.held == NodeLoad().held &&
                         std::ranges::count(cluster.suspects, node.name, &Suspect::node) == 0;
    for (const auto& [resource, amount] : node.hardware->devices->capacity())
      cluster.free_nodes[{resource, node.hardware->of(resource).model}] += is_free ? 1 : 0;
  }
}

std::vector<NodeUses> uses_by_node(const NodeIndex& node_index, const Meter& meter, const Billing& billing) {
  std::vector<NodeUses> found;
  const auto has_devices = [](const Node& node) { return !node.hardware->devices->offers.empty(); };
  for (const auto& [id, load] : loads_of(node_index, meter, billing, has_devices)) {
    const auto& hardware = *load.node->hardware;
    auto& of_node = found.emplace_back(NodeUses{load.node->name, hardware.model});
    Utilisation utilisation;
    add_uses(utilisation, load);
    for (const auto& [device, uses] : utilisation) {
      for (const auto use : all<Use>)
        of_node.devices[use] += hardware.devices->whole_devices({{device.first, uses[use]}});
    }
  }
  return found;
}

Postings capacity_between(const NodeIndex& node_index, const Meter& meter, const Billing& billing, Time from,
                          Time until) {
  // Nodes that are alike and have existed for all of the time are added up first.
  std::map<std::pair<Time, std::uintptr_t>, std::pair<Interned<Hardware>, std::uint64_t>> alike;
  for (const auto& entry : node_index.entries()) {
    const auto& node = entry.second.node;
    if (node.gone || node.hardware->devices->offers.empty()) continue;
    auto& [hardware, count] = alike[{std::max(from, *node.created), node.hardware.id()}];
    hardware = node.hardware;
    ++count;
  }
  Postings postings;
  for (const auto& [since, group] : alike) {
    const auto& [hardware, count] = group;
    for (const auto& [resource, amount] : hardware->devices->capacity())
      postings.emplace_back(CapacitySeen{{resource, hardware->of(resource)},
                                         {static_cast<std::uint64_t>(amount) * count, 0},
                                         since.first,
                                         until});
  }
  const auto is_impaired = [](const Node& node) { return node.is_down() || node.short_since; };
  std::map<Time, Utilisation> by_start;
  for (const auto& [id, load] : loads_of(node_index, meter, billing, is_impaired)) {
    // After an outage, a node that does not say since when it has been down counts only for a moment.
    const auto since = down_since(*load.node).value_or(until - std::chrono::minutes(2));
    add_uses(by_start[std::max({from, since, *load.node->created})], load);
  }
  for (const auto& [since, uses_since] : by_start) {
    for (const auto& [device, uses] : uses_since) {
      if (uses[Use::down] > 0)
        postings.emplace_back(
            CapacitySeen{device, {0, static_cast<std::uint64_t>(uses[Use::down])}, since, until});
    }
  }
  return postings;
}

}  // namespace metrics
