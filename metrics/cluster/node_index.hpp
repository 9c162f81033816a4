#pragma once

#include <array>
#include <deque>
#include <unordered_map>
#include <vector>

#include "metrics/cluster/arrival.hpp"
#include "metrics/cluster/node_room.hpp"
#include "metrics/model/node.hpp"
#include "metrics/model/pod.hpp"

namespace metrics {

/// Kubernetes notices a dead node after 50 s, and health agents take 15 s or more.
inline constexpr std::chrono::seconds default_cause_delay{90};

/// The Nodes, each with the devices of its ResourceSlices and those that it has had. A deleted Node is
/// remembered for a while, since its pods are reported after it.
class NodeIndex {
 public:
  struct Entry {
    Node node;
    Origin origin;
    /// The faults that the node has, or had last, stale or not, and when those were seen to have cleared.
    std::array<Interned<Fault>, 2> last_faults{};
    Stamp cleared{};
    /// Work was seen to be planned while the node was still ready.
    bool planned_first = false;
    Stamp deleted{};
    /// As the Node object itself gives them.
    Interned<Hardware> own_hardware{};
    Interned<Accelerators> own_allocatable{};
    /// Until then, the node's labels and capacity may disagree about how its devices are partitioned.
    Stamp settles{};
    /// Of the machine that had this name before.
    Interned<Hardware> earlier_hardware{};
    Stamp earlier_created{};
  };

  static constexpr std::size_t max_short_nodes = 100;

  void put(Node node, const Arrival& arrival);
  void put(ResourceSlice slice, const Arrival& arrival);
  void remove(const Symbol& name, Uid uid, const Arrival& arrival);
  /// Does nothing if `uid` is no ResourceSlice.
  void remove_slice(Uid uid, const Arrival& arrival);
  void remove_unlisted(const Arrival& arrival);
  /// Also lets conditions go stale.
  void forget_expired(Time now);

  /// Takes what `short_nodes` gave in an earlier process. It must precede the first list.
  void remember(ShortNodes nodes) { remembered_ = std::move(nodes); }
  /// At most `max_short_nodes`.
  [[nodiscard]] ShortNodes short_nodes() const;
  /// Rises whenever `short_nodes` may have changed.
  [[nodiscard]] std::uint64_t short_revision() const { return short_revision_; }

  /// Null if the node is not known. It may be `gone`.
  [[nodiscard]] const Node* find(const Symbol& name) const;
  /// The hardware of the machine that had this name when a pod was `scheduled`. Empty if that is not known.
  [[nodiscard]] Interned<Hardware> hardware_of(const Symbol& name, Stamp scheduled) const;
  /// Works out what the pod's request means on its node. Returns whether the node's devices were news to it.
  bool equip(Pod& pod) const;
  /// The fault that explains a failure on that node, if one does. A fault behind a plain exit may be noticed
  /// up to `window` after it.
  [[nodiscard]] const Fault* fault_behind(const Symbol& name, const PodFailure& failure,
                                          std::chrono::seconds window = default_cause_delay) const;
  /// When the Node that a pod is on was deleted. Unknown if it has not been.
  [[nodiscard]] Stamp deleted_under(const Pod& pod) const;
  /// Rises whenever a Node is deleted, or its fault changes.
  [[nodiscard]] std::uint64_t fault_revision() const { return fault_revision_; }
  /// Rises whenever a node comes, or its hardware changes.
  [[nodiscard]] std::uint64_t hardware_revision() const { return hardware_revision_; }
  [[nodiscard]] bool has_slices() const { return !slices_.empty(); }
  /// A cache, which is why a const index gives it out.
  [[nodiscard]] NodeRoom& room() const { return room_; }
  /// By the `id` of the name.
  [[nodiscard]] const std::unordered_map<std::uintptr_t, Entry>& entries() const { return entries_; }

 private:
  struct SliceEntry {
    ResourceSlice slice;
    Origin origin;
  };

  void add_slices(const Symbol& name, Hardware& hardware, NodeDevices& devices,
                  Accelerators& allocatable) const;
  void update_fault(Entry& entry, Node& node, Time now);
  void let_go_stale(Node& node, Time now);
  void update_devices(Entry& entry, const Arrival& arrival);
  void update_devices(const Symbol& name, const Arrival& arrival);

  std::unordered_map<std::uintptr_t, Entry> entries_;
  UidMap<SliceEntry> slices_;
  /// By the `id` of the node's name.
  std::unordered_multimap<std::uintptr_t, Uid> slices_by_node_;
  mutable NodeRoom room_;
  ShortNodes remembered_;
  std::deque<std::pair<Time, Symbol>> expiries_;
  std::uint64_t hardware_revision_ = 0;
  std::uint64_t short_revision_ = 0;
  std::uint64_t fault_revision_ = 0;
  Time next_stale_ = Time::max();
};

}  // namespace metrics
