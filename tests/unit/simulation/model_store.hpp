#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/store/commit_machine.hpp"

namespace simulation {

using Status = metrics::StoreReply::Status;

/// An API server: objects with their history, and the ledger's ConfigMap. A copy of it is a backup of etcd.
class ModelStore {
 public:
  struct Change {
    std::uint64_t version;
    metrics::Kind kind;
    metrics::Symbol where;
    std::size_t object;
    std::string_view type;
    std::string json;
  };

  /// The version that the next write gets.
  [[nodiscard]] std::uint64_t next_version() const { return version_ + 1; }
  void write(Change change) { version_ = history_.emplace_back(std::move(change)).version; }

  /// Forgets all history: every older version gets 410.
  void compact() { floor_ = version_; }
  /// Only the ledger comes along. The versions start again at `version`, and mean something else.
  void become_another_cluster(std::uint64_t version) {
    history_.clear();
    version_ = floor_ = version;
    ++cluster_.low;
  }
  void delete_ledger() { ledger_.reset(); }
  /// Creates the ConfigMap anew from a backup of it.
  void restore_ledger(const std::string& content);
  [[nodiscard]] std::string ledger_content() const { return ledger_ ? ledger_->content : ""; }
  void annotate_ledger();
  /// While it is full, every write of the ledger is refused for its size.
  void set_full(bool full) { full_ = full; }

  /// While it is stalled, watches of pods learn of nothing new, and still end on time. Lists stay consistent.
  void stall_pods(bool stalled) { stalled_at_ = stalled ? version_ : UINT64_MAX; }

  /// The version that the watch cache of a kind has reached.
  [[nodiscard]] std::uint64_t cached_version(const metrics::Kind& kind) const {
    return *kind == "Pod" ? std::min(version_, stalled_at_) : version_;
  }
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool remembers(std::uint64_t version) const {
    return version >= floor_ && version <= version_;
  }
  [[nodiscard]] std::vector<std::string> list(const metrics::Scope& scope, std::uint64_t version) const;
  [[nodiscard]] const Change* next_change(const metrics::Scope& scope, std::uint64_t after) const;
  metrics::StoreReply execute(const metrics::StoreRequest& request);
  [[nodiscard]] std::optional<metrics::StoredLedger> stored() const;

 private:
  struct ConfigMap {
    metrics::StoreVersion version;
    std::string content;
  };

  std::uint64_t version_ = 1;
  std::uint64_t floor_ = 1;
  std::uint64_t stalled_at_ = UINT64_MAX;
  bool full_ = false;
  metrics::Uid cluster_ = metrics::Uid::of("kube-system");
  std::vector<Change> history_;
  std::optional<ConfigMap> ledger_;
};

}  // namespace simulation
