#pragma once

#include <unordered_map>

#include "metrics/cluster/arrival.hpp"
#include "metrics/model/interned.hpp"
#include "metrics/model/uid.hpp"

namespace metrics {

/// Objects of a kind that has no namespaces, which others refer to by name.
template <class Value>
class ByName {
 public:
  void put(Value value, Origin origin) {
    // A name can come back under another UID before a list shows that the first is gone.
    if (const auto* known = find(value.name)) remove(known->uid);
    const auto uid = value.uid;
    auto& entry = entries_[uid] = {std::move(value), origin};
    by_name_[entry.value.name.id()] = &entry.value;
  }

  void remove(Uid uid) {
    const auto found = entries_.find(uid);
    if (found == entries_.end()) return;
    by_name_.erase(found->second.value.name.id());
    entries_.erase(found);
  }

  void remove_unlisted(Origin origin) {
    std::erase_if(entries_, [&](const auto& entry) {
      return entry.second.origin.is_outdated_by(origin) && by_name_.erase(entry.second.value.name.id()) > 0;
    });
  }

  [[nodiscard]] const Value* find(const Symbol& name) const {
    const auto found = by_name_.find(name.id());
    return found == by_name_.end() ? nullptr : found->second;
  }

 private:
  struct Entry {
    Value value;
    Origin origin;
  };

  UidMap<Entry> entries_;
  std::unordered_map<std::uintptr_t, const Value*> by_name_;
};

}  // namespace metrics
