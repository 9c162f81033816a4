#include "tests/unit/simulation/model_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace simulation {

using metrics::Counter;
using metrics::Kind;

void ModelServer::operate(Dice& dice) {
  if (objects_.empty() || dice.percent(25)) {
    const auto kind = dice.percent(80) ? Kind::pytorch : Kind::jobset;
    objects_.push_back({kind, dice.percent(50) ? "a" : "b", version_});
    if (kind == Kind::pytorch) ++counts(objects_.back())[Counter::created];
    return publish(objects_.back(), "ADDED");
  }
  const auto object = objects_.begin() + static_cast<std::ptrdiff_t>(dice.below(objects_.size()));
  const bool deleting = dice.percent(20);
  if (!deleting || dice.percent(30)) change(*object, dice);
  publish(*object, deleting ? "DELETED" : "MODIFIED");
  if (!deleting) return;
  if (object->kind == Kind::pytorch) ++counts(*object)[Counter::deleted];
  objects_.erase(object);
}

void ModelServer::change(Object& object, Dice& dice) {
  if (object.kind == Kind::jobset) {
    const auto rise = dice.below(3);
    object.restarts += rise;
    counts(object)[Counter::restarted] += rise;
    return;
  }
  constexpr std::array conditions{"Running",   "Running", "Restarting", "Restarting",
                                  "Suspended", "Failed",  "Succeeded"};
  const std::string next = conditions.at(dice.below(conditions.size()));
  if (object.condition == "Succeeded" || object.condition == next) return;
  object.condition = next;
  if (next == "Restarting") ++counts(object)[Counter::restarted];
  if (next == "Succeeded") ++counts(object)[Counter::successful];
  if (next == "Failed" && !std::exchange(object.has_failed, true)) ++counts(object)[Counter::failed];
}

void ModelServer::publish(Object& object, std::string_view type) {
  // Few names, so that they are reused.
  object.json = fmt::format(
      R"({{"metadata":{{"name":"job-{}","namespace":"{}","ownerReferences":[{{"kind":"TrainJob","uid":"owner-{}"}}],)"
      R"("resourceVersion":"{}","uid":"uid-{}"}},"status":{{"conditions":[{{"status":"True","type":"{}"}}],"restarts":{}}}}})",
      object.number % 3, object.where, object.number, ++version_, object.number, object.condition,
      object.restarts);
  history_.push_back({{version_, fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object.json)},
                      object.kind,
                      object.where});
}

metrics::Counts& ModelServer::counts(const Object& object) {
  return truth_[{object.kind == Kind::jobset ? Kind::trainjob : object.kind, object.where}];
}

std::vector<std::string> ModelServer::list(const metrics::Scope& scope) const {
  std::vector<std::string> items;
  for (const auto& object : objects_) {
    if (scope.covers(object.kind, object.where)) items.push_back(object.json);
  }
  return items;
}

std::optional<ModelServer::Change> ModelServer::next_change(const metrics::Scope& scope,
                                                            std::uint64_t after) const {
  const auto later = std::ranges::upper_bound(history_, after, {},
                                              [](const Record& record) { return record.change.version; });
  const auto found = std::find_if(
      later, history_.end(), [&](const Record& record) { return scope.covers(record.kind, record.where); });
  return found == history_.end() ? std::nullopt : std::optional(found->change);
}

void ModelServer::annotate_ledger() {
  if (ledger_) ledger_->version.resource_version = std::to_string(++version_);
}

metrics::StoreReply ModelServer::execute(const metrics::StoreRequest& request) {
  using Status = metrics::StoreReply::Status;
  using Verb = metrics::StoreRequest::Verb;
  if (!ledger_) {
    if (request.verb != Verb::create) return {Status::not_found, {}, {}, {}, {}};
    ledger_ = {{fmt::format("map-{}", version_), {}}, {}};
  } else if (request.verb == Verb::read) {
    return {Status::ok, ledger_->version, ledger_->content, {}, {}};
  } else if (request.expected.resource_version != ledger_->version.resource_version) {
    return {Status::conflict, {}, {}, {}, {}};
  }
  ledger_->content = request.content;
  ledger_->version.resource_version = std::to_string(++version_);
  return {Status::ok, ledger_->version, {}, {}, {}};
}

std::optional<metrics::StoredLedger> ModelServer::stored() const {
  return ledger_ ? std::optional(metrics::decode(ledger_->content)) : std::nullopt;
}

}  // namespace simulation
