#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "metrics/model/devices.hpp"
#include "metrics/model/enumeration.hpp"
#include "metrics/model/node_fit.hpp"
#include "metrics/model/time.hpp"
#include "metrics/model/uid.hpp"

namespace metrics {

/// How a node is paid for. Statements store the number, so new values go at the end.
enum class CapacityType : std::uint8_t { unknown, on_demand, spot, reserved };
template <>
inline constexpr auto names<CapacityType> = name_list("unknown", "on-demand", "spot", "reserved");

/// The machine that devices are held on.
struct Hardware {
  /// Empty if the node does not say.
  Symbol model{};
  CapacityType capacity = CapacityType::unknown;
  Interned<NodeDevices> devices{};

  /// What the price of `resource` depends on, and so without `devices`. The model of a slice or a share ends
  /// as NVIDIA's own label would, in `-MIG-PROFILE` or `-SHARED`.
  [[nodiscard]] Hardware of(const Symbol& resource) const {
    const auto profile = mig_profile(*resource);
    if (model.empty() || (profile.empty() && !is_share(*resource))) return {model, capacity};
    auto text = model->substr(0, std::min(model->find("-MIG-"), model->find("-SHARED")));
    if (!profile.empty()) text.append("-MIG-").append(profile);
    return {is_share(*resource) ? text + "-SHARED" : text, capacity};
  }

  auto operator<=>(const Hardware&) const = default;
};

struct Fault {
  /// A condition that is older may only have stayed, since its agent never takes one back.
  static constexpr std::chrono::days latches_after{1};

  /// One word.
  Symbol reason;
  Stamp since;
  std::string message{};
  /// The node has only stopped answering, as it also does when it is shut down on purpose.
  bool only_silent = false;
  /// Nothing else is wrong with the node, so this may be a condition that its agent never takes back.
  bool may_go_stale = false;
  /// The Node gives no time, so `since` is when this process first saw the fault.
  bool undated = false;

  [[nodiscard]] Time stale_from() const { return may_go_stale ? *since + latches_after : Time::max(); }

  auto operator<=>(const Fault&) const = default;
};

/// All that is kept of a Node.
struct Node {
  Uid uid;
  Symbol name;
  Interned<Hardware> hardware{};
  /// The part of its devices' capacity that is healthy and on offer.
  Interned<Accelerators> allocatable{};
  /// Its earliest fault that still lasts; empty if it has none.
  Interned<Fault> fault{};
  Stamp created{};
  /// Its latest fault, if it has several.
  Interned<Fault> later_fault{};
  /// A condition that is too old to be a fault.
  Interned<Fault> stale{};
  /// When an administrator says that it was repaired.
  Stamp repaired{};
  bool ready = true;
  /// Unknown unless it is `cordoned`, and its taint says since when.
  Stamp cordoned_since{};
  /// Since when it has offered fewer devices than it has had. Unknown while it offers them all.
  Stamp short_since{};
  /// All that is allocatable, as a scheduler counts it.
  Interned<Amounts> amounts{};
  Interned<NodeTraits> traits{};
  LabelCode hostname = 0;
  bool cordoned = false;
  /// It is being drained, upgraded or taken back.
  bool planned = false;
  /// Deleted, and only remembered for its pods.
  bool gone = false;

  [[nodiscard]] bool is_down() const { return cordoned || !ready || !fault.empty(); }
};

/// The accelerators that one DRA driver has published for a node.
struct ResourceSlice {
  Uid uid;
  Symbol node;
  /// The driver and the pool. Only the slices of a pool's latest generation count.
  Symbol pool{};
  std::int64_t generation = 0;
  Symbol model{};
  Accelerators capacity{};
  /// The devices that have no taint.
  Accelerators allocatable{};
};

/// The capacity of the Nodes that offer fewer devices than they have had. The ledger keeps it, since such a
/// Node no longer says what it had.
using ShortNodes = std::map<Uid, Accelerators>;

}  // namespace metrics
