#include "metrics/cluster/fleet.hpp"

namespace metrics {

using namespace std::chrono_literals;

bool Fleet::put(Machine machine, const Arrival& arrival) {
  auto& entry = entries_[machine.name.id()];
  const auto before = entry.machine.uid == machine.uid ? entry.machine.fault : Interned<Fault>();
  // A fault that gives no time began when it was first seen.
  if (!machine.fault.empty() && !machine.fault->since) {
    auto dated = *machine.fault;
    dated.since = before->since.or_else(arrival.now);
    machine.fault = dated;
  }
  if (!machine.fault.empty()) {
    entry.last_fault = machine.fault;
    entry.cleared = {};
  } else if (!entry.cleared) {
    entry.cleared = arrival.now;
  }
  if (entry.machine.hardware != machine.hardware) ++hardware_revision_;
  entry.machine = std::move(machine);
  entry.origin = arrival.origin;
  return before != entry.machine.fault;
}

void Fleet::remove(const Symbol& name, Uid uid, Time now) {
  const auto found = entries_.find(name.id());
  if (found != entries_.end() && found->second.machine.uid == uid &&
      !std::exchange(found->second.machine.gone, true))
    expiries_.emplace_back(now + 15min, name);
}

void Fleet::remove_unlisted(const Arrival& arrival) {
  for (const auto& [id, entry] : entries_) {
    if (entry.origin.is_outdated_by(arrival.origin))
      remove(entry.machine.name, entry.machine.uid, arrival.now);
  }
}

void Fleet::forget_expired(Time now) {
  for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop_front()) {
    const auto found = entries_.find(expiries_.front().second.id());
    if (found != entries_.end() && found->second.machine.gone) entries_.erase(found);
  }
}

const Machine* Fleet::find(const Symbol& name) const {
  const auto found = entries_.find(name.id());
  return found == entries_.end() ? nullptr : &found->second.machine;
}

const Fault* Fleet::fault_behind(const Symbol& node, const Loss& loss) const {
  const auto found = entries_.find(node.id());
  if (found == entries_.end() || found->second.last_fault.empty() || !loss.at) return nullptr;
  const auto& [machine, origin, fault, cleared] = found->second;
  if (loss.cause == Cause::oom || loss.cause == Cause::deadline || loss.preempted) return nullptr;
  // A pod's own timestamps come before its node's NotReady, and a spot node falls silent when it is taken
  // back.
  if (fault->only_silent && (loss.exit_code || machine.hardware->capacity == Capacity::spot)) return nullptr;
  const auto notice = loss.cause == Cause::exit_code ? 1min : 0min;
  return *fault->since <= *loss.at + notice && (!cleared || loss.at <= cleared) ? &*fault : nullptr;
}

}  // namespace metrics
