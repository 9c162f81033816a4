#include "metrics/cluster/owner_graph.hpp"

namespace metrics {
namespace {

/// Anyone can write an owner reference, so they may form a ring.
constexpr int max_depth = 6;

}  // namespace

void OwnerGraph::put(Child child, Origin origin) {
  if (const auto* known = find(child.uid); known != nullptr && known->child.owner != child.owner)
    erase(child.uid);
  const auto [found, fresh] = entries_.try_emplace(child.uid);
  if (fresh) by_owner_[child.owner].push_back(&found->second);
  found->second = {std::move(child), origin};
}

void OwnerGraph::remove(Uid uid, Time now) {
  const auto found = entries_.find(uid);
  if (found != entries_.end() && !std::exchange(found->second.gone, true))
    expiries_.emplace_back(now + tombstone_lifetime, uid);
}

void OwnerGraph::keep(Uid uid, Origin origin) {
  if (const auto found = entries_.find(uid); found != entries_.end()) found->second.origin = origin;
}

std::vector<Uid> OwnerGraph::unlisted(Origin origin) const {
  std::vector<Uid> uids;
  for (const auto& [uid, entry] : entries_) {
    if (entry.origin.is_outdated_by(origin) && !entry.gone) uids.push_back(uid);
  }
  return uids;
}

const OwnerGraph::Entry* OwnerGraph::find(Uid uid) const {
  const auto found = entries_.find(uid);
  return found == entries_.end() ? nullptr : &found->second;
}

Uid OwnerGraph::root_of(Uid uid) const {
  for (int depth = 0; depth < max_depth; ++depth) {
    const auto* entry = find(uid);
    if (entry == nullptr) break;
    uid = entry->child.owner;
  }
  return uid;
}

std::vector<const OwnerGraph::Entry*> OwnerGraph::descendants_of(Uid uid) const {
  std::vector<const Entry*> found;
  const auto add_children_of = [&](Uid owner) {
    const auto children = by_owner_.find(owner);
    if (children == by_owner_.end()) return;
    // Each entry has one owner, so a ring can only lead back to the start.
    for (const auto* entry : children->second) {
      if (entry->child.uid != uid) found.push_back(entry);
    }
  };
  add_children_of(uid);
  for (std::size_t next = 0; next != found.size();) add_children_of(found[next++]->child.uid);
  return found;
}

void OwnerGraph::erase(Uid uid) {
  const auto* entry = find(uid);
  const auto siblings = by_owner_.find(entry->child.owner);
  std::erase(siblings->second, entry);
  if (siblings->second.empty()) by_owner_.erase(siblings);
  entries_.erase(uid);
}

}  // namespace metrics
