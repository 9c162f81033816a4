#include "metrics/store/packed_records.hpp"

namespace metrics::tagged {

template <class Io>
void describe(Io& io, ResourceUsage& holding) {
  io.field(1, holding.resource);
  io.field(2, holding.total);
  io.field(3, holding.closed);
}

template <class Io>
void describe(Io& io, EndedRun& run) {
  io.field(1, run.outcome);
  io.field(2, run.at);
}

template <class Io>
void describe(Io& io, OpenVerdict& verdict) {
  io.field(1, verdict.type);
  io.field(2, verdict.failure);
  io.field(3, verdict.struck);
  io.field(4, verdict.nodes);
  io.field(5, verdict.stalled);
}

/// The fields of a job's record beyond its flags. Its first holding is of its group's resource.
template <class Io>
void describe_extras(Io& io, JobRecord& record, const Symbol& resource) {
  auto& cost = record.cost;
  auto& recovery = record.recovery;
  ResourceUsage first{resource};
  std::vector<ResourceUsage> more;
  std::optional<Cause> last_cause;
  if constexpr (!Io::reads) {
    if (!resource.empty()) first = cost.usage.front();
    more.assign(cost.usage.begin() + (resource.empty() ? 0 : 1), cost.usage.end());
    if (recovery.last_cause != Cause::unknown) last_cause = recovery.last_cause;
  }
  io.field(1, cost.backlog_from);
  io.field(2, first.total);
  io.field(3, first.closed);
  io.field(4, more);
  io.field(5, record.counted.restarts);
  io.field(6, recovery.pending_cause);
  io.field(7, cost.ended);
  io.field(11, recovery.reviewed_until);
  io.field(12, recovery.interruptions);
  io.field(13, last_cause);
  io.field(14, recovery.reviewed_version);
  if (Io::reads || !recovery.first_failure.empty()) io.field(15, recovery.first_failure);
  auto verdicts = *recovery.verdicts;
  io.field(16, verdicts);
  io.field(17, recovery.pending_success);
  if constexpr (Io::reads) {
    recovery.verdicts = verdicts;
    cost.usage = std::move(more);
    if (!resource.empty()) cost.usage.insert(cost.usage.begin(), first);
    recovery.last_cause = last_cause.value_or(Cause::unknown);
  }
}

namespace {

/// The bits of a record's first number. Bits 1 to 3 hold its state, and 5 and 7 are retired.
namespace bit {
constexpr unsigned extras = 0;
constexpr unsigned state = 1;
constexpr unsigned counted_wait = 4;
constexpr unsigned resuming = 6;
constexpr unsigned was_whole = 8;
constexpr unsigned restarting = 9;
constexpr unsigned counted_success = 10;
constexpr unsigned counted_failure = 11;
constexpr unsigned before_ledger = 12;
constexpr unsigned down = 13;
constexpr unsigned recovering = 14;
constexpr unsigned stopped = 15;
constexpr unsigned gone = 16;
constexpr unsigned before_upgrade = 17;
}  // namespace bit

std::uint64_t pack_flags(const JobRecord& record, bool extras) {
  const auto& counted = record.counted;
  const auto gang_state = record.recovery.gang_state;
  const auto flag = [](unsigned position, bool value) { return std::uint64_t{value} << position; };
  return static_cast<std::uint64_t>(counted.state) << bit::state | flag(bit::extras, extras) |
         flag(bit::counted_wait, counted.wait) | flag(bit::counted_success, counted.success) |
         flag(bit::counted_failure, counted.failure) | flag(bit::gone, counted.gone) |
         flag(bit::resuming, counted.restart_phase == RestartPhase::resuming) |
         flag(bit::restarting, counted.restart_phase == RestartPhase::restarting) |
         flag(bit::before_ledger, record.cost.backlog == Backlog::before_ledger) |
         flag(bit::before_upgrade, record.cost.backlog == Backlog::before_upgrade) |
         flag(bit::was_whole, gang_state != GangState::starting) |
         flag(bit::down, gang_state > GangState::whole) |
         flag(bit::recovering, gang_state == GangState::recovering) |
         flag(bit::stopped, record.recovery.stopped);
}

JobRecord unpack_flags(std::uint64_t head) {
  const auto has = [head](unsigned position) { return (head >> position & 1U) != 0; };
  JobRecord record;
  record.counted = {.state = enumerator<JobState>(head >> bit::state & 0x7U),
                    .success = has(bit::counted_success),
                    .failure = has(bit::counted_failure),
                    .wait = has(bit::counted_wait),
                    .gone = has(bit::gone)};
  if (has(bit::restarting)) record.counted.restart_phase = RestartPhase::restarting;
  if (has(bit::resuming)) record.counted.restart_phase = RestartPhase::resuming;
  if (has(bit::before_ledger)) record.cost.backlog = Backlog::before_ledger;
  if (has(bit::before_upgrade)) record.cost.backlog = Backlog::before_upgrade;
  if (has(bit::was_whole)) record.recovery.gang_state = GangState::whole;
  if (has(bit::down))
    record.recovery.gang_state = has(bit::recovering) ? GangState::recovering : GangState::relapsed;
  record.recovery.stopped = has(bit::stopped);
  return record;
}

}  // namespace

std::vector<Group> pack_records(Series& series, Time base) {
  std::map<std::pair<Interned<Account>, Symbol>, ByteWriter> packed;
  Writer extras(base);
  for (auto& [uid, record] : series.jobs.records) {
    const auto& usage = record.cost.usage;
    const auto resource = usage.empty() ? Symbol() : usage.front().resource;
    extras.clear();
    describe_extras(extras, record, resource);
    auto& out = packed[{record.cost.account, resource}];
    out.uid(uid);
    out.number(pack_flags(record, !extras.bytes().empty()));
    if (!extras.bytes().empty()) out.text(extras.bytes());
  }
  std::vector<Group> groups;
  groups.reserve(packed.size());
  for (auto& [key, out] : packed) groups.push_back({key.first, key.second, std::move(out.bytes)});
  return groups;
}

void unpack_records(const Group& group, Series& series, Time base) {
  for (ByteReader in(group.records); !in.done();) {
    auto& record = series.jobs.records[in.uid()];
    const auto head = in.number();
    record = unpack_flags(head);
    record.cost.account = group.account;
    Reader extras((head & 1U) != 0 ? in.text() : std::string_view(), base);
    describe_extras(extras, record, group.resource);
  }
}

std::string pack_children(const Series& series) {
  ByteWriter out;
  for (const auto& [key, child] : series.children.records) {
    out.fixed(key, 8);
    out.number(std::uint64_t{child.restarts} * 2 + (child.finished_and_created ? 1 : 0));
    if (child.finished_and_created)
      out.fixed(static_cast<std::uint64_t>((*child.finished_and_created).time_since_epoch().count()), 4);
  }
  return std::move(out.bytes);
}

void unpack_children(std::string_view bytes, Series& series) {
  for (ByteReader in(bytes); !in.done();) {
    auto& child = series.children.records[in.fixed(8)];
    const auto head = in.number();
    child = {static_cast<std::uint32_t>(head / 2),
             Time(std::chrono::seconds(head % 2 == 1 ? in.fixed(4) : 0))};
  }
}

}  // namespace metrics::tagged
