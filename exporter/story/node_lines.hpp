#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "metrics/cluster/inventory.hpp"
#include "metrics/ledger/node_book.hpp"

namespace exporter {

/// What `nodes` and the pages say against one node.
struct NodeLine {
  bool suspect = false;
  bool faulty = false;
  /// It offers fewer devices than it has.
  bool degraded = false;
  bool stale = false;
  std::vector<std::string> evidence;
  std::set<std::string> jobs;
  std::uint64_t stalled = 0;

  /// Such as `suspect,faulty`.
  [[nodiscard]] std::string status() const;
  /// A stale condition alone is no reason to take the node out.
  [[nodiscard]] bool is_unwell() const { return suspect || faulty || degraded; }
};

using NodeLines = std::map<metrics::Symbol, NodeLine>;

/// Of the nodes against which something speaks. Without a `book`, there are no suspects.
[[nodiscard]] NodeLines node_lines(const metrics::Inventory& inventory, const metrics::NodeBook* book,
                                   metrics::Time now);

}  // namespace exporter
