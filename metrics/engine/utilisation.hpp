#pragma once

#include <map>

#include "metrics/cluster/report.hpp"
#include "metrics/engine/billing.hpp"

namespace metrics {

enum class Use : std::uint8_t { jobs, other, down, idle };
template <>
inline constexpr auto names<Use> = name_list("jobs", "other", "down", "idle");

/// What the nodes' accelerators are used for, in thousandths of a device. The uses add up to what the nodes
/// have.
using Utilisation = std::map<Statement::Device, Per<Use, std::int64_t>>;

/// The state of the cluster apart from its jobs, for the metrics and the status page.
struct Surroundings {
  /// Empty unless all pods and the nodes are watched.
  Utilisation utilisation{};
  std::vector<Suspect> suspects{};
  /// By the name of the node.
  std::map<Symbol, Interned<Fault>> faults{};
  /// How many sound nodes nothing is held on, by resource and model.
  std::map<std::pair<Symbol, Symbol>, std::int64_t> free_nodes{};
};

/// Fills in `utilisation` and `free_nodes`. `meter` must be of all pods.
void add_utilisation(Surroundings& cluster, const NodeIndex& node_index, const Meter& meter,
                     const Billing& billing);
/// The uses of one node's accelerators, in whole devices.
struct NodeUses {
  Symbol node;
  Symbol model;
  Per<Use, double> devices{};
};

/// Of the nodes that have accelerators. `meter` must be of all pods.
[[nodiscard]] std::vector<NodeUses> uses_by_node(const NodeIndex& node_index, const Meter& meter,
                                                 const Billing& billing);

/// What the nodes had in the time that `meter` is about to pass over.
[[nodiscard]] Postings capacity_between(const NodeIndex& node_index, const Meter& meter,
                                        const Billing& billing, Time from, Time until);

}  // namespace metrics
