#include "tests/unit/simulation/model_store.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace simulation {

std::vector<std::string> ModelStore::list(const metrics::Scope& scope, std::uint64_t version) const {
  std::map<std::size_t, const Change*> latest;
  for (const auto& change : history_) {
    if (change.version <= version && scope.kind == change.kind && scope.covers(change.where))
      latest[change.object] = &change;
  }
  std::vector<std::string> items;
  for (const auto& entry : latest) {
    if (entry.second->type != "DELETED") items.push_back(entry.second->json);
  }
  return items;
}

const ModelStore::Change* ModelStore::next_change(const metrics::Scope& scope, std::uint64_t after) const {
  const auto found =
      std::find_if(std::ranges::upper_bound(history_, after, {}, &Change::version), history_.end(),
                   [&](const Change& one) { return scope.kind == one.kind && scope.covers(one.where); });
  return found == history_.end() || found->version > cached_version(scope.kind) ? nullptr : &*found;
}

void ModelStore::restore_ledger(const std::string& content) {
  ++version_;
  ledger_ = {{fmt::format("map-{}", version_), std::to_string(version_)}, content};
}

void ModelStore::annotate_ledger() {
  if (ledger_) ledger_->version.resource_version = std::to_string(++version_);
}

metrics::StoreReply ModelStore::execute(const metrics::StoreRequest& request) {
  using Verb = metrics::StoreRequest::Verb;
  if (full_ && request.verb != Verb::read) return {Status::too_large, {}, {}, {}, {}};
  if (!ledger_) {
    if (request.verb != Verb::create) return {Status::not_found, {}, {}, {}, {}, cluster_};
    ledger_ = {{fmt::format("map-{}", version_), {}}, {}};
  } else if (request.verb == Verb::read) {
    return {Status::ok, ledger_->version, ledger_->content, {}, {}, cluster_};
  } else if (request.expected.resource_version != ledger_->version.resource_version) {
    return {Status::conflict, {}, {}, {}, {}};
  }
  ledger_->content = request.content;
  ledger_->version.resource_version = std::to_string(++version_);
  return {Status::ok, ledger_->version, {}, {}, {}};
}

std::optional<metrics::StoredLedger> ModelStore::stored() const {
  return ledger_ ? std::optional(metrics::decode(ledger_->content)) : std::nullopt;
}

}  // namespace simulation
