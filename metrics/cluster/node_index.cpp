#include "metrics/cluster/node_index.hpp"

#include <algorithm>

namespace metrics {

using namespace std::chrono_literals;

namespace {

/// A kubelet keeps the capacity of a device plugin that has gone for five minutes.
constexpr auto time_to_repartition = 10min;
/// A pod's PodScheduled may come from another clock than its Node's creation time.
constexpr auto clock_skew = 5s;

/// The resource under which a vendor's device plugin offers what its DRA driver does: `nvidia.com/gpu` for
/// `gpu.nvidia.com`.
Symbol plugin_resource_of(const std::string& driver) {
  const auto dot = driver.find('.');
  return driver.substr(dot + 1) + '/' + driver.substr(0, dot);
}

/// The offers of `now`, with the amounts that the node `had`.
NodeDevices with_amounts(const NodeDevices& now, const Accelerators& had) {
  NodeDevices before{true};
  for (const auto& [resource, amount] : had) {
    const auto offer = std::ranges::find(now.offers, resource, &Offer::resource);
    before.offers.emplace_back(offer != now.offers.end() ? *offer : Offer{resource}).amount = amount;
  }
  return before;
}

}  // namespace

void NodeIndex::let_go_stale(Node& node, Time now) {
  while (node.fault->stale_from() < now)
    node.stale = std::exchange(node.fault, std::exchange(node.later_fault, {}));
  next_stale_ = std::min(next_stale_, node.fault->stale_from());
}

/// `node` is the version that is about to replace `entry.node`.
void NodeIndex::update_fault(Entry& entry, Node& node, Time now) {
  const bool same = entry.node.uid == node.uid;
  const auto before = same ? entry.node.fault : Interned<Fault>();
  if (!same) entry.last_faults = {};
  entry.deleted = {};
  entry.planned_first = node.planned && (node.ready || (same && entry.planned_first));
  for (auto* fault : {&node.fault, &node.later_fault}) {
    if (entry.planned_first && (*fault)->only_silent) *fault = {};
    if (fault->empty() || (*fault)->since) continue;
    auto dated = **fault;
    dated.since = before->since.or_else(now);
    dated.undated = true;
    *fault = dated;
  }
  if (!node.fault.empty()) entry.last_faults = {node.fault, node.later_fault};
  entry.cleared = node.fault.empty() ? entry.cleared.or_else(now) : Stamp();
  let_go_stale(node, now);
  if (before != node.fault) ++fault_revision_;
}

void NodeIndex::put(Node node, const Arrival& arrival) {
  auto& entry = entries_[node.name.id()];
  update_fault(entry, node, arrival.now);
  entry.own_hardware = std::exchange(node.hardware, entry.node.hardware);
  entry.own_allocatable = node.allocatable;
  node.short_since = entry.node.short_since;
  if (entry.node.uid != node.uid) {
    entry.earlier_hardware = std::exchange(node.hardware, {});
    entry.earlier_created = entry.node.created;
    entry.settles = node.short_since = {};
  }
  const auto fit = [](const Node& one) {
    return std::tuple(one.amounts.id(), one.traits.id(), one.hostname, one.gone, one.is_down());
  };
  if (fit(entry.node) != fit(node)) room_.note_change();
  entry.node = std::move(node);
  entry.origin = arrival.origin;
  update_devices(entry, arrival);
}

void NodeIndex::put(ResourceSlice slice, const Arrival& arrival) {
  const auto name = slice.node;
  const auto uid = slice.uid;
  if (slices_.empty()) room_.note_change();
  // The node of a ResourceSlice cannot change.
  if (slices_.insert_or_assign(uid, SliceEntry{std::move(slice), arrival.origin}).second)
    slices_by_node_.emplace(name.id(), uid);
  update_devices(name, arrival);
}

void NodeIndex::remove_slice(Uid uid, const Arrival& arrival) {
  const auto found = slices_.find(uid);
  if (found == slices_.end()) return;
  const auto name = found->second.slice.node;
  const auto [first, last] = slices_by_node_.equal_range(name.id());
  const auto link = std::find_if(first, last, [&](const auto& entry) { return entry.second == uid; });
  if (link != last) slices_by_node_.erase(link);
  slices_.erase(found);
  if (slices_.empty()) room_.note_change();
  update_devices(name, arrival);
}

void NodeIndex::add_slices(const Symbol& name, Hardware& hardware, NodeDevices& devices,
                           Accelerators& allocatable) const {
  std::vector<const ResourceSlice*> slices;
  for (auto [link, last] = slices_by_node_.equal_range(name.id()); link != last; ++link)
    slices.push_back(&slices_.at(link->second).slice);
  std::ranges::sort(slices, {}, &ResourceSlice::uid);
  Accelerators capacity;
  Accelerators healthy;
  for (const auto* slice : slices) {
    const auto is_later = [&](const auto* other) {
      return other->pool == slice->pool && other->generation > slice->generation;
    };
    if (std::ranges::any_of(slices, is_later)) continue;
    if (hardware.model.empty()) hardware.model = slice->model;
    add(capacity, slice->capacity);
    add(healthy, slice->allocatable);
  }
  const auto of_plugins = devices.capacity();
  for (const auto& [resource, amount] : capacity) {
    auto& offer = devices.offers.emplace_back(Offer{.name = resource, .amount = amount});
    if (const auto plugin = plugin_resource_of(*resource); amount_in(of_plugins, plugin) > 0) {
      offer.pool = plugin;
    } else if (amount_in(healthy, resource) > 0) {
      add(allocatable, {{resource, amount_in(healthy, resource)}});
    }
  }
}

/// A node keeps the devices that it no longer offers, unless it has begun to offer them in another way.
void NodeIndex::update_devices(Entry& entry, const Arrival& arrival) {
  auto& node = entry.node;
  auto hardware = *entry.own_hardware;
  auto devices = *hardware.devices;
  auto allocatable = *entry.own_allocatable;
  add_slices(node.name, hardware, devices, allocatable);
  // A driver that restarts takes its ResourceSlices away, and with them the model.
  if (hardware.model.empty()) hardware.model = node.hardware->model;
  const auto stored = remembered_.extract(node.uid);
  auto before = stored ? with_amounts(devices, stored.mapped()) : *node.hardware->devices;
  const bool repartitioned = devices.is_repartitioned_since(before);
  if (repartitioned && arrival.by_event) entry.settles = arrival.now + time_to_repartition;
  if (repartitioned || arrival.now < *entry.settles) {
    for (auto& offer : before.offers) offer.amount = 0;
  }
  devices.keep_missing(before);
  const bool is_short = std::ranges::any_of(devices.capacity(), [&](const Accelerator& had) {
    return amount_in(allocatable, had.resource) < had.amount;
  });
  if (is_short || node.short_since) ++short_revision_;
  node.short_since =
      is_short ? node.short_since.or_else(stored ? node.created : Stamp()).or_else(arrival.now) : Stamp();
  node.allocatable = allocatable;
  hardware.devices = devices;
  if (*node.hardware != hardware) ++hardware_revision_;
  node.hardware = hardware;
}

void NodeIndex::update_devices(const Symbol& name, const Arrival& arrival) {
  if (const auto found = entries_.find(name.id()); found != entries_.end())
    update_devices(found->second, arrival);
}

ShortNodes NodeIndex::short_nodes() const {
  ShortNodes nodes;
  for (const auto& [id, entry] : entries_) {
    if (!entry.node.short_since || entry.node.gone) continue;
    nodes[entry.node.uid] = entry.node.hardware->devices->capacity();
    if (nodes.size() > max_short_nodes) nodes.erase(nodes.begin());
  }
  return nodes;
}

void NodeIndex::remove(const Symbol& name, Uid uid, const Arrival& arrival) {
  const auto found = entries_.find(name.id());
  if (found == entries_.end() || found->second.node.uid != uid ||
      std::exchange(found->second.node.gone, true))
    return;
  // A Node is also dropped when it may no longer be read.
  if (arrival.by_event) found->second.deleted = arrival.now;
  ++fault_revision_;
  room_.note_change();
  expiries_.emplace_back(arrival.now + 15min, name);
}

void NodeIndex::remove_unlisted(const Arrival& arrival) {
  for (const auto& [id, entry] : entries_) {
    if (entry.origin.is_outdated_by(arrival.origin)) remove(entry.node.name, entry.node.uid, arrival);
  }
  std::vector<Uid> unlisted;
  for (const auto& [uid, entry] : slices_) {
    if (entry.origin.is_outdated_by(arrival.origin)) unlisted.push_back(uid);
  }
  for (const auto uid : unlisted) remove_slice(uid, arrival);
}

void NodeIndex::forget_expired(Time now) {
  if (next_stale_ < now) {
    next_stale_ = Time::max();
    for (auto& entry : entries_) let_go_stale(entry.second.node, now);
    ++fault_revision_;
    room_.note_change();
  }
  room_.tick(now);
  for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop_front()) {
    const auto found = entries_.find(expiries_.front().second.id());
    if (found != entries_.end() && found->second.node.gone) entries_.erase(found);
  }
}

const Node* NodeIndex::find(const Symbol& name) const {
  const auto found = entries_.find(name.id());
  return found == entries_.end() ? nullptr : &found->second.node;
}

Interned<Hardware> NodeIndex::hardware_of(const Symbol& name, Stamp scheduled) const {
  const auto found = entries_.find(name.id());
  if (found == entries_.end()) return {};
  const auto& entry = found->second;
  const auto existed = [&](Stamp created) { return !scheduled || *created <= *scheduled + clock_skew; };
  if (existed(entry.node.created)) return entry.node.hardware;
  return existed(entry.earlier_created) ? entry.earlier_hardware : Interned<Hardware>();
}

bool NodeIndex::equip(Pod& pod) const {
  if (!pod.has_accelerators() && pod.request.empty()) return false;
  const auto hardware = hardware_of(pod.node, std::max(pod.scheduled, pod.created));
  if (hardware.empty() || hardware->devices == pod.node_devices) return false;
  pod.node_devices = hardware->devices;
  pod.resolve_request();
  return true;
}

const Fault* NodeIndex::fault_behind(const Symbol& name, const PodFailure& failure,
                                     std::chrono::seconds window) const {
  const auto found = entries_.find(name.id());
  if (found == entries_.end() || !failure.at || failure.cause == Cause::oom ||
      failure.cause == Cause::deadline || failure.preempted)
    return nullptr;
  const auto& entry = found->second;
  if ((entry.cleared && entry.cleared < failure.at) || entry.node.created > failure.at) return nullptr;
  const auto noticed_by =
      *failure.at + (failure.cause == Cause::exit_code || failure.cause == Cause::node ? window : 0s);
  for (const auto& fault : entry.last_faults) {
    // A pod's own timestamps come before its node's NotReady.
    if (fault.empty() || (fault->only_silent && failure.exit_code && !failure.node_lost)) continue;
    if (*fault->since <= noticed_by && *failure.at <= fault->stale_from()) return &*fault;
  }
  return nullptr;
}

Stamp NodeIndex::deleted_under(const Pod& pod) const {
  const auto found = entries_.find(pod.node.id());
  return found != entries_.end() && pod.scheduled <= found->second.deleted ? found->second.deleted : Stamp();
}

}  // namespace metrics
