#pragma once

#include <cstdint>
#include <map>
#include <unordered_set>
#include <vector>

#include "metrics/model/node.hpp"

namespace metrics {

class NodeIndex;

/// Why a node that is large enough does not take a pod. The later, the nearer the node is to taking it.
enum class Obstacle : std::uint8_t { none, selector, taint, out_of_service, lacks_devices };

/// How many pods with the same needs the Nodes hold when they are empty.
struct Room {
  /// On the nodes that take such pods now, within the best domain of their topology level.
  std::int64_t pods = 0;
  /// How many nodes take one.
  std::int64_t nodes = 0;
  /// If no node had an obstacle.
  std::int64_t pods_at_best = 0;
  /// Of the node that is nearest to taking one, and of several, the first by name.
  Obstacle obstacle = Obstacle::none;
  Symbol node{};
  /// The label, the taint or the resource that `obstacle` is about.
  Symbol subject{};
};

/// The Nodes' allocatable resources.
struct Offered {
  Amounts in_all{};
  Amounts by_one_node{};
  /// DRA may provide a resource that no Node lists.
  bool by_claims = false;
};

/// Keeps the answers about room until a Node changes, so that a thousand waiting jobs cost one look at the
/// Nodes. It also remembers which jobs have asked, since their verdicts depend on the answers.
class NodeRoom {
 public:
  [[nodiscard]] Room room_for(const Interned<PodNeeds>& needs, const NodeIndex& nodes, Uid job);
  [[nodiscard]] const Offered& offered(const NodeIndex& nodes, Uid job);

  void note_change();
  void forget(Uid job) { jobs_.erase(job); }
  /// Makes the jobs that have asked due if a Node has changed, but only every few seconds.
  void tick(Time now);
  [[nodiscard]] std::vector<Uid> take_due() { return std::exchange(due_, {}); }

 private:
  static constexpr std::size_t max_rooms = 4'096;

  /// By the `id` of the needs, which the entry keeps alive.
  std::map<std::uintptr_t, std::pair<Interned<PodNeeds>, Room>> rooms_;
  std::optional<Offered> offered_;
  std::unordered_set<Uid, UidHash> jobs_;
  std::vector<Uid> due_;
  bool changed_ = false;
  Time next_review_{};
};

}  // namespace metrics
