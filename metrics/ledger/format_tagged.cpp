// Format 2: tagged fields. A tag is never reused, and a new field gets a new one.

#include <array>

#include "metrics/ledger/format.hpp"
#include "metrics/ledger/tagged.hpp"

// `describe` is found through the type of its first argument.
namespace metrics::tagged {

template <class Io, class Enum>
void describe(Io& io, Tally<Enum>& tally) {
  unsigned tag = 0;
  for (auto& value : tally.values) io.field(++tag, value);
  io.rest(tally.unknown);
}

template <class Io>
void describe(Io& io, Histogram& histogram) {
  unsigned tag = 0;
  io.field(++tag, histogram.sum);
  for (auto& value : histogram.buckets) io.field(++tag, value);
  io.rest(histogram.unknown);
}

template <class Io>
void describe(Io& io, SeriesKey& key) {
  io.field(1, key.kind);
  io.field(2, key.job_namespace);
}

template <class Io>
void describe(Io& io, Scope& scope) {
  io.field(1, scope.kind);
  io.field(2, scope.only_namespace);
  io.field(3, scope.purpose);
}

template <class Io>
void describe(Io& io, Accelerator& accelerator) {
  io.field(1, accelerator.resource);
  io.field(2, accelerator.amount);
}

template <class Io>
void describe(Io& io, Holding& holding) {
  io.field(1, holding.resource);
  io.field(2, holding.total);
  io.field(3, holding.settled);
}

template <class Io>
void describe(Io& io, Account& account) {
  io.field(1, account.queue);
  io.field(2, account.labels);
  io.rest(account.unknown);
}

template <class Io>
void describe(Io& io, EndedRun& run) {
  io.field(1, run.outcome);
  io.field(2, run.at);
  io.field(3, run.seconds);
  io.field(4, run.asked_for);
  io.rest(run.unknown);
}

template <class Io>
void describe(Io& io, Gaps& gaps) {
  io.field(1, gaps.count);
  io.field(2, gaps.last);
  io.rest(gaps.unknown);
}

template <class Io>
void describe(Io& io, Incident& one) {
  // A field that is absent is zero, which for these two is not the member's default.
  if constexpr (Io::reads) one.type = {}, one.cause = {};
  io.field(1, one.series);
  io.field(2, one.uid);
  io.field(3, one.job_name);
  io.field(4, one.type);
  io.field(5, one.at);
  io.field(6, one.cause);
  io.field(7, one.pod);
  io.field(8, one.node);
  io.field(9, one.exit_code);
  io.field(10, one.labels);
  io.field(11, one.superseded);
  io.rest(one.unknown);
}

/// The fields of a job's record beyond its flags. Its first holding is of its group's resource.
template <class Io>
void describe_extras(Io& io, JobRecord& record, const Symbol& resource) {
  Holding first{resource};
  std::vector<Holding> more;
  std::optional<Cause> last_cause;
  if constexpr (!Io::reads) {
    if (!resource.empty()) first = record.holdings.front();
    more.assign(record.holdings.begin() + (resource.empty() ? 0 : 1), record.holdings.end());
    if (record.last_cause != Cause::unknown) last_cause = record.last_cause;
  }
  io.field(1, record.metered_until);
  io.field(2, first.total);
  io.field(3, first.settled);
  io.field(4, more);
  io.field(5, record.restarts);
  io.field(6, record.pending_cause);
  io.field(7, record.ended);
  io.field(8, record.billed_run);
  io.field(9, record.billed_until);
  io.field(10, record.run_start);
  io.field(11, record.reviewed_until);
  io.field(12, record.interruptions);
  io.field(13, last_cause);
  io.rest(record.unknown);
  if constexpr (Io::reads) {
    record.holdings = std::move(more);
    if (!resource.empty()) record.holdings.insert(record.holdings.begin(), first);
    record.last_cause = last_cause.value_or(Cause::unknown);
  }
}

/// Records are most of a ledger, so those that have these two in common are packed into one field.
struct Group {
  Interned<Account> account;
  Symbol resource;
  std::string records;
};

template <class Io>
void describe(Io& io, Group& group) {
  io.field(1, group.account);
  io.field(2, group.resource);
  io.field(3, group.records);
}

namespace {

/// A record's first number has one bit that announces extras, three for its state, and then these.
constexpr std::array<std::pair<unsigned, bool JobRecord::*>, 13> flags{{
    {4, &JobRecord::counted_wait},
    {5, &JobRecord::was_running},
    {6, &JobRecord::resuming},
    {7, &JobRecord::saw_pods},
    {8, &JobRecord::was_whole},
    {9, &JobRecord::in_restart},
    {10, &JobRecord::counted_success},
    {11, &JobRecord::counted_failure},
    {12, &JobRecord::adopted},
    {13, &JobRecord::down},
    {14, &JobRecord::recovering},
    {15, &JobRecord::stopped},
    {16, &JobRecord::gone},
}};
constexpr unsigned first_unknown_flag = 17;

std::vector<Group> pack_records(Series& series, Time base) {
  std::map<std::pair<Interned<Account>, Symbol>, ByteWriter> packed;
  Writer extras(base);
  for (auto& [uid, record] : series.jobs) {
    const auto resource = record.holdings.empty() ? Symbol() : record.holdings.front().resource;
    extras.clear();
    describe_extras(extras, record, resource);
    auto head = record.unknown_flags << first_unknown_flag | static_cast<std::uint64_t>(record.state) << 1U |
                (extras.bytes().empty() ? 0U : 1U);
    for (const auto& [bit, flag] : flags) head |= std::uint64_t{record.*flag} << bit;
    auto& out = packed[{record.account, resource}];
    out.uid(uid);
    out.number(head);
    if (!extras.bytes().empty()) out.text(extras.bytes());
  }
  std::vector<Group> groups;
  groups.reserve(packed.size());
  for (auto& [key, out] : packed) groups.push_back({key.first, key.second, std::move(out.bytes)});
  return groups;
}

void unpack_records(const Group& group, Series& series, Time base) {
  for (ByteReader in(group.records); !in.done();) {
    auto& record = series.jobs[in.uid()] = JobRecord();
    const auto head = in.number();
    record.state = static_cast<JobState>(head >> 1U & 0x7U);
    for (const auto& [bit, flag] : flags) record.*flag = (head >> bit & 1U) != 0;
    record.unknown_flags = head >> first_unknown_flag;
    record.account = group.account;
    Reader extras((head & 1U) != 0 ? in.text() : std::string_view(), base);
    describe_extras(extras, record, group.resource);
  }
}

std::string pack_children(const Series& series) {
  ByteWriter out;
  for (const auto& [key, child] : series.children) {
    out.fixed(key, 8);
    out.number(std::uint64_t{child.restarts} * 2 + (child.finished_and_created ? 1 : 0));
    if (child.finished_and_created)
      out.fixed(static_cast<std::uint64_t>((*child.finished_and_created).time_since_epoch().count()), 4);
  }
  return std::move(out.bytes);
}

void unpack_children(std::string_view bytes, Series& series) {
  for (ByteReader in(bytes); !in.done();) {
    auto& child = series.children[in.fixed(8)];
    const auto head = in.number();
    child = {static_cast<std::uint32_t>(head / 2),
             Time(std::chrono::seconds(head % 2 == 1 ? in.fixed(4) : 0))};
  }
}

}  // namespace

template <class Io>
void describe(Io& io, Series& series) {
  std::vector<Group> groups;
  std::string children;
  if constexpr (!Io::reads) {
    groups = pack_records(series, io.base());
    children = pack_children(series);
  }
  auto& totals = series.totals;
  io.field(1, totals.counts);
  io.field(2, totals.first_created);
  io.field(3, totals.transitions);
  io.field(4, totals.causes);
  io.field(5, totals.interruptions);
  io.field(6, totals.wait);
  io.field(7, totals.succeeded_runs);
  io.field(8, totals.failed_runs);
  io.field(9, totals.recovery);
  io.field(10, totals.billed);
  io.field(11, totals.held);
  io.field(12, groups);
  io.field(13, children);
  io.field(14, series.horizon);
  io.field(15, series.retired);
  io.field(16, series.child_horizon);
  io.field(17, series.empty_since);
  io.rest(series.unknown);
  if constexpr (Io::reads) {
    for (const auto& group : groups) unpack_records(group, series, io.base());
    unpack_children(children, series);
  }
}

template <class Io>
void describe(Io& io, LedgerState& state) {
  io.field(1, state.cursors);
  io.field(2, state.series);
  io.field(3, state.gaps);
  io.field(4, state.incidents);
  io.rest(state.unknown);
}

}  // namespace metrics::tagged

namespace metrics {

void read_format_2(std::string_view body, Time written, LedgerState& state) {
  tagged::Reader in(body, written);
  describe(in, state);
}

std::string write_format_2(Time written, const LedgerState& state) {
  tagged::Writer out(written);
  describe(out, const_cast<LedgerState&>(state));
  return out.bytes();
}

}  // namespace metrics
