#include "metrics/cluster/room.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace metrics {
namespace {

/// How many replicas of the role must run together with the rest of the job.
std::int64_t required_at_once(const Role& role, const JobView& view) {
  const auto& shape = *view.shape;
  if (role.waits_its_turn || role.merged) return 0;
  const auto in_all = std::max(shape.required_in_all, view.gang != nullptr ? view.gang->members : 0);
  const auto beyond_the_others = in_all - (shape.sum(&Role::replicas) - role.replicas);
  const auto left = std::max(role.completions, role.replicas) - role.succeeded;
  return std::min<std::int64_t>(
      {std::max<std::int64_t>(shape.works_in_turns() ? std::min(role.required, 1) : role.required,
                              beyond_the_others),
       role.replicas, left});
}

/// Of a pod of which nothing else is known, so that no taint counts against it.
PodNeeds needs_of(const Accelerators& accelerators) {
  PodNeeds needs{.tolerations = {Taint()}};
  for (const auto& [resource, amount] : accelerators) needs.amounts.emplace_back(resource, devices(amount));
  return needs;
}

/// The required replicas that have no node. A role without pods needs what its template says, if that was
/// read, and else only its accelerators.
std::vector<PodSet> unplaced_sets(const JobView& view, const Offered& offered) {
  std::vector<PodSet> sets;
  for (const auto& role : view.shape->roles) {
    PodSet set;
    auto wanted = required_at_once(role, view);
    bool has_pods = false;
    for (const auto* pod : view.pods) {
      if (pod->role != role.name || !pod->alive() || pod->terminating) continue;
      has_pods = true;
      wanted -= pod->node.empty() ? 0 : 1;
      if (!pod->problem || pod->problem->needs.empty()) continue;
      if (set.count == 0 || *pod->problem->needs < *set.needs) set = {pod->problem->needs};
      set.count += pod->problem->needs == set.needs ? 1 : 0;
    }
    if (!has_pods) {
      auto needs = role.needs.empty() ? needs_of(role.accelerators) : *role.needs;
      // A share may go by a name that no Node lists.
      std::erase_if(needs.amounts, [&](const auto& one) { return !find_amount(offered.in_all, one.first); });
      set = {needs, needs.amounts.empty() ? 0 : wanted};
    }
    set.count = std::min(set.count, wanted);
    if (set.count > 0) sets.push_back(std::move(set));
  }
  return sets;
}

std::string quantity_text(const Symbol& resource, double amount) {
  const bool in_bytes =
      *resource == "memory" || *resource == "ephemeral-storage" || resource->starts_with("hugepages-");
  return in_bytes ? fmt::format("{:.5g}Gi", amount / 0x1p30) : fmt::format("{:g}", amount);
}

/// `most` is what one node or all of them offer, and `sentence` takes the need and the offer.
std::optional<Shortage> excess(const Amounts& needs, const Amounts& most, const char* sentence) {
  for (const auto& [resource, amount] : needs) {
    if (const auto offer = find_amount(most, resource); offer && amount > *offer + 1e-6)
      return Shortage{
          "NoRoom",
          fmt::format(fmt::runtime(sentence), amount_text(resource, amount), quantity_text(resource, *offer)),
          true};
  }
  return std::nullopt;
}

std::optional<Shortage> excess_on_one_node(const Amounts& needs, const Offered& offered) {
  return excess(needs, offered.by_one_node, "One pod needs {}, and no node offers more than {}");
}

std::optional<Shortage> excess_in_all(const Amounts& needs, const Offered& offered) {
  return excess(needs, offered.in_all, "It needs {} at once, and all nodes together offer {}");
}

/// The first of `needs` that no Node offers. Empty if there is none.
Symbol not_offered(const Amounts& needs, const Offered& offered) {
  for (const auto& [resource, amount] : needs) {
    if (amount > 0 && !find_amount(offered.in_all, resource) && *resource != "cpu" && *resource != "memory")
      return resource;
  }
  return {};
}

Shortage lack_of(const Symbol& resource) { return {"NotOffered", "No node offers " + *resource, true}; }

Shortage obstacle_in(const Room& room, const PodSet& set, const JobView& view) {
  auto lead =
      room.pods == 0
          ? std::string()
          : fmt::format("It needs {} such pods at once, and the nodes that it may use hold {}{}", set.count,
                        room.pods,
                        set.needs->topology_level.empty() ? "" : " within one " + *set.needs->topology_level);
  const auto* node = view.node_index->find(room.node);
  if (node == nullptr) return {"NoRoom", lead};
  lead += fmt::format("{}Node {} ", lead.empty() ? "" : ". ", *room.node);
  if (room.obstacle == Obstacle::lacks_devices) {
    return {"NodeOutOfService",
            fmt::format("{}has {} {}, and offers only {}", lead,
                        devices(amount_in(node->hardware->devices->capacity(), room.subject)), *room.subject,
                        find_amount(*node->amounts, room.subject).value_or(0))};
  }
  lead += "is large enough, but ";
  if (room.obstacle == Obstacle::out_of_service)
    return {"NodeOutOfService", lead + (node->cordoned ? "is cordoned"
                                        : node->ready  ? "has the fault " + *node->fault->reason
                                                       : "is not ready")};
  return {"NodeExcluded",
          room.obstacle == Obstacle::taint
              ? fmt::format("{}the pod does not tolerate its taint {}", lead, *room.subject)
              : fmt::format("{}does not match the pod's selector or affinity for {}", lead, *room.subject)};
}

std::optional<Shortage> shortage_of_set(const PodSet& set, const Offered& offered, const JobView& view) {
  const auto room = view.node_index->room().room_for(set.needs, *view.node_index, view.job.uid);
  const auto unlisted = not_offered(set.needs->amounts, offered);
  if (room.pods >= set.count || (!unlisted.empty() && offered.by_claims)) return std::nullopt;
  if (room.pods_at_best >= set.count) return obstacle_in(room, set, view);
  if (!unlisted.empty()) return lack_of(unlisted);
  if (auto one = excess_on_one_node(set.needs->amounts, offered)) return one;
  if (auto all = excess_in_all(needed_at_once(view), offered)) return all;
  return Shortage{"NoRoom",
                  room.pods_at_best == 0
                      ? "No one node has all that a pod needs"
                      : fmt::format("It needs {} such pods at once, and all nodes together hold {}",
                                    set.count, room.pods),
                  true};
}

/// Whether a node that holds a pod with the `greater` needs could hold one with the `lesser` in its place.
bool includes(const PodNeeds& greater, const PodNeeds& lesser) {
  return greater.terms == lesser.terms && greater.tolerations == lesser.tolerations &&
         std::ranges::all_of(lesser.amounts, [&](const auto& one) {
           return find_amount(greater.amounts, one.first) >= one.second;
         });
}

PodNeeds only_accelerators(PodNeeds needs) {
  std::erase_if(needs.amounts, [](const auto& one) { return one.first->find('/') == std::string::npos; });
  return needs;
}

/// Null if no Node is known.
const Offered* offered_to(const JobView& view) {
  const auto* offered =
      view.node_index != nullptr ? &view.node_index->room().offered(*view.node_index, view.job.uid) : nullptr;
  return offered != nullptr && !offered->in_all.empty() ? offered : nullptr;
}

}  // namespace

Amounts needed_at_once(const JobView& view) {
  Amounts sum;
  for (const auto& role : view.shape->roles) {
    for (const auto& [resource, amount] : role.accelerators)
      entry_of(sum, resource) += devices(amount) * static_cast<double>(required_at_once(role, view));
  }
  Amounts of_pods;
  for (const auto& [needs, count] : unplaced_sets(view, {})) {
    for (const auto& [resource, amount] : needs->amounts)
      entry_of(of_pods, resource) += amount * static_cast<double>(count);
  }
  for (const auto& more : {of_pods, view.gang != nullptr ? view.gang->least : Amounts()}) {
    for (const auto& [resource, amount] : more) {
      auto& entry = entry_of(sum, resource);
      entry = std::max(entry, amount);
    }
  }
  return sum;
}

bool fits_an_empty_node(const Pod& pod, const JobView& view) {
  const auto& needs = pod.problem->needs;
  return view.node_index != nullptr &&
         view.node_index->room().room_for(needs, *view.node_index, view.job.uid).nodes >
             needs->refused_for_volumes;
}

std::optional<Shortage> shortage_of(std::span<const PodSet> sets, const JobView& view) {
  const auto* offered = offered_to(view);
  if (offered == nullptr) return std::nullopt;
  for (const auto& set : sets) {
    // Roles that differ in CPU or memory still compete for the same accelerators.
    for (const auto& needs : {set.needs, Interned(only_accelerators(*set.needs))}) {
      PodSet rivals{needs};
      // The pod sets of a topology may each have a domain of their own.
      for (const auto& other : sets)
        rivals.count += &other == &set || (needs->topology_level.empty() && includes(*other.needs, *needs))
                            ? other.count
                            : 0;
      if (auto shortage = shortage_of_set(rivals, *offered, view)) return shortage;
    }
  }
  return std::nullopt;
}

std::optional<Shortage> shortage_of(const JobView& view) {
  const auto* offered = offered_to(view);
  if (offered == nullptr) return std::nullopt;
  if (auto shortage = shortage_of(unplaced_sets(view, *offered), view)) return shortage;
  const auto unlisted =
      view.gang != nullptr && !offered->by_claims ? not_offered(view.gang->least, *offered) : Symbol();
  return unlisted.empty() ? excess_in_all(needed_at_once(view), *offered) : lack_of(unlisted);
}

std::optional<Shortage> oversized_pod(std::span<const PodSet> sets, const JobView& view) {
  const auto* offered = sets.empty() ? nullptr : offered_to(view);
  if (offered == nullptr) return std::nullopt;
  for (const auto& [needs, count] : sets) {
    if (count == 0 || !not_offered(needs->amounts, *offered).empty()) continue;
    if (auto shortage = excess_on_one_node(needs->amounts, *offered)) return shortage;
  }
  return std::nullopt;
}

std::string excess_over(const Queue& queue, const Amounts& needs) {
  for (const auto& [resource, amount] : needs) {
    if (const auto most = find_amount(queue.capability, resource); most && amount > *most + 1e-6) {
      return fmt::format("It needs {} at once, and its queue {} may have {}", amount_text(resource, amount),
                         queue.name->substr(queue.name->rfind('/') + 1), amount_text(resource, *most));
    }
  }
  return {};
}

std::string amount_text(const Symbol& resource, double amount) {
  const auto quantity = quantity_text(resource, amount);
  return quantity + (quantity.ends_with("Gi") ? " of " : " ") + *resource;
}

}  // namespace metrics
