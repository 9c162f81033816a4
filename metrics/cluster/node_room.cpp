#include "metrics/cluster/node_room.hpp"

#include <cmath>
#include <tuple>

#include "metrics/cluster/node_index.hpp"

namespace metrics {
namespace {

std::optional<LabelCode> label_of(const Node& node, std::string_view key) {
  if (key == hostname_label) return node.hostname;
  if (key == "metadata.name") return code_of(*node.name);
  const auto& labels = node.traits->labels;
  const auto code = code_of(key);
  const auto found = std::ranges::lower_bound(labels, std::pair(code, LabelCode{0}));
  return found != labels.end() && found->first == code ? std::optional(found->second) : std::nullopt;
}

/// The key of a label that fails the pod's selector or affinity. Empty if the node matches.
Symbol unmatched_label(const PodNeeds& needs, const Node& node) {
  Symbol key;
  for (const auto& term : needs.terms) {
    const auto failed = std::ranges::find_if(
        term, [&](const Requirement& one) { return !one.holds_for(label_of(node, *one.key)); });
    if (failed == term.end()) return {};
    if (key.empty()) key = failed->key;
  }
  return key;
}

struct NodeFit {
  std::int64_t pods = max_amount;
  /// If the node offered all the devices that it has.
  std::int64_t pods_at_best = max_amount;
  Symbol short_resource{};
};

NodeFit fit_of(const PodNeeds& needs, const Node& node) {
  NodeFit fit;
  for (const auto& one : needs.amounts) {
    const auto& resource = one.first;
    const auto offered = find_amount(*node.amounts, resource);
    // Only a Node that was written by hand states no CPU or no memory.
    if (!offered && (*resource == "cpu" || *resource == "memory")) continue;
    const auto pods_in = [&](double amount) {
      return static_cast<std::int64_t>(std::min<double>(amount / one.second + 1e-6, max_amount));
    };
    const auto pods = pods_in(offered.value_or(0));
    const auto at_best =
        node.short_since ? pods_in(devices(amount_in(node.hardware->devices->capacity(), resource))) : 0;
    if (at_best > pods) fit.short_resource = resource;
    fit.pods = std::min(fit.pods, pods);
    fit.pods_at_best = std::min(fit.pods_at_best, std::max(pods, at_best));
  }
  return fit;
}

std::pair<Obstacle, Symbol> obstacle_on(const Node& node, const PodNeeds& needs) {
  if (auto key = unmatched_label(needs, node); !key.empty()) return {Obstacle::selector, key};
  if (!needs.topology_level.empty() && !label_of(node, *needs.topology_level))
    return {Obstacle::selector, needs.topology_level};
  if (node.is_down()) return {Obstacle::out_of_service, {}};
  for (const auto& taint : node.traits->taints) {
    if (!needs.tolerates(taint)) return {Obstacle::taint, taint.key};
  }
  return {};
}

Room measure_room(const PodNeeds& needs, const NodeIndex& nodes) {
  Room room;
  std::map<std::optional<LabelCode>, std::int64_t> by_domain;
  for (const auto& entry : nodes.entries()) {
    const auto& node = entry.second.node;
    const auto fit = node.gone ? NodeFit{0, 0} : fit_of(needs, node);
    if (fit.pods_at_best == 0) continue;
    room.pods_at_best += fit.pods_at_best;
    auto [obstacle, subject] = obstacle_on(node, needs);
    if (obstacle == Obstacle::none) {
      room.nodes += fit.pods > 0 ? 1 : 0;
      room.pods = std::max(room.pods, by_domain[label_of(node, *needs.topology_level)] += fit.pods);
      if (fit.pods == fit.pods_at_best) continue;
      obstacle = Obstacle::lacks_devices;
      subject = fit.short_resource;
    }
    if (obstacle > room.obstacle || (obstacle == room.obstacle && *node.name < *room.node))
      std::tie(room.obstacle, room.node, room.subject) = std::tie(obstacle, node.name, subject);
  }
  return room;
}

}  // namespace

Room NodeRoom::room_for(const Interned<PodNeeds>& needs, const NodeIndex& nodes, Uid job) {
  jobs_.insert(job);
  if (rooms_.size() > max_rooms) rooms_.clear();
  const auto [found, fresh] = rooms_.try_emplace(needs.id());
  if (fresh) found->second = {needs, measure_room(*needs, nodes)};
  return found->second.second;
}

const Offered& NodeRoom::offered(const NodeIndex& nodes, Uid job) {
  jobs_.insert(job);
  if (offered_) return *offered_;
  auto& sum = offered_.emplace(Offered{.by_claims = nodes.has_slices()});
  for (const auto& entry : nodes.entries()) {
    if (entry.second.node.gone) continue;
    for (const auto& [resource, amount] : *entry.second.node.amounts) {
      entry_of(sum.in_all, resource) += amount;
      auto& most = entry_of(sum.by_one_node, resource);
      most = std::max(most, amount);
    }
  }
  return sum;
}

void NodeRoom::note_change() {
  rooms_.clear();
  offered_.reset();
  changed_ = !jobs_.empty();
}

void NodeRoom::tick(Time now) {
  if (!changed_ || now < next_review_) return;
  due_.insert(due_.end(), jobs_.begin(), jobs_.end());
  jobs_.clear();
  changed_ = false;
  next_review_ = now + std::chrono::seconds(10);
}

}  // namespace metrics
