// Formats 2 to 4: tagged fields. A tag is never reused, and a new field gets a new one.

#include <charconv>

#include "metrics/store/format.hpp"
#include "metrics/store/lean.hpp"
#include "metrics/store/packed_records.hpp"
#include "metrics/store/tagged.hpp"

// `describe` is found through the type of its first argument.
namespace metrics::tagged {

template <class Io, class Enum>
void describe(Io& io, Tally<Enum>& tally) {
  for (const auto key : all<Enum>) io.field(static_cast<unsigned>(key) + 1, tally[key]);
}

template <class Io>
void describe(Io& io, Held& held) {
  io.field(31, held.last);
  describe(io, static_cast<Tally<Activity>&>(held));
}

template <class Io>
void describe(Io& io, Histogram& histogram) {
  unsigned tag = 0;
  io.field(++tag, histogram.sum);
  for (auto& value : histogram.buckets) io.field(++tag, value);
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
void describe(Io& io, Gaps& gaps) {
  io.field(1, gaps.count);
  io.field(2, gaps.last);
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
  auto exit_code = one.exit_code_text();
  io.field(9, exit_code);
  io.field(10, one.labels);
  io.field(11, one.superseded);
  if (Io::reads && !exit_code.empty())
    std::from_chars(exit_code.data(), exit_code.data() + exit_code.size(), one.exit_code.emplace());
}

template <class Io>
void describe(Io& io, MeterPosition& position) {
  io.field(1, position.since);
  io.field(2, position.until);
  io.field(3, position.last_end);
}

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
  io.field(10, totals.seconds_by_outcome);
  io.field(11, totals.held);
  io.field(12, groups);
  io.field(13, children);
  io.field(14, series.jobs.horizon);
  io.field(15, series.jobs.retired);
  io.field(16, series.children.horizon);
  io.field(17, series.empty_since);
  io.field(18, totals.consecutive_failures);
  if constexpr (Io::reads) {
    for (const auto& group : groups) unpack_records(group, series, io.base());
    unpack_children(children, series);
  }
}

template <class Io>
void describe(Io& io, RunCount& count) {
  io.field(1, count.runs);
  io.field(2, count.failures);
  io.field(3, count.last);
  io.field(4, count.succeeded);
  io.field(5, count.succeeded_on);
  io.field(6, count.succeeded_elsewhere);
  io.field(7, count.finished);
}

template <class Io>
void describe(Io& io, Blames& blames) {
  io.field(1, blames.count);
  io.field(2, blames.nodes);
  io.field(3, blames.latest);
  io.field(4, blames.since);
  io.field(5, blames.last_job);
}

template <class Io>
void describe(Io& io, Hit& hit) {
  io.field(1, hit.job);
  io.field(2, hit.at);
}

template <class Io>
void describe(Io& io, NodeRecord& record) {
  io.field(1, record.blames);
  io.field(2, record.spared);
  io.field(3, record.ranks);
  io.field(4, record.hits);
  io.field(5, record.stalled);
  io.field(6, record.faults);
  io.field(7, record.last_faulty);
  io.field(8, record.cleared);
  // Format 3 had a UID under tag 9, which did not say whose the evidence was.
  if (Io::reads || record.uid != Uid()) io.field(11, record.uid);
  io.field(12, record.among);
  io.field(13, record.refusals);
}

template <class Io>
void describe(Io& io, NodeBook& book) {
  io.field(1, book.nodes);
  io.field(2, book.namespaces);
  io.field(3, book.storms);
  io.field(4, book.node_count);
}

/// Only format 3 has statements as messages.
void describe(Reader& in, Statement& statement) {
  std::string bytes;
  in.field(1, bytes);
  statement = unpack_month_of_0_3(bytes);
}

template <class Io>
void describe(Io& io, Accelerator& held) {
  io.field(1, held.resource);
  io.field(2, held.amount);
}

template <class Io>
void describe(Io& io, JobSummary& entry) {
  io.field(1, entry.job.uid);
  io.field(2, entry.job.kind);
  io.field(3, entry.job.job_namespace);
  io.field(4, entry.job.name);
  io.field(5, entry.job.created);
  io.field(6, entry.state);
  io.field(7, entry.deleted);
  io.field(8, entry.started);
  io.field(9, entry.completed);
  io.field(10, entry.updated);
  io.field(11, entry.queue);
  io.field(12, entry.labels);
  io.field(13, entry.time_held);
  io.field(14, entry.failure);
  io.field(15, entry.interruptions);
  io.field(16, entry.user);
  io.field(17, entry.has_all_labels);
  io.field(18, entry.is_workload);
  io.field(19, entry.follows_up);
  io.field(20, entry.needs_pages);
}

template <class Io>
void describe(Io& io, DeletedJob& job) {
  io.field(1, job.name);
  io.field(2, job.queue);
  io.field(3, job.labels);
  io.field(4, job.created);
}

template <class Io>
void describe(Io& io, LedgerState& state) {
  io.field(1, state.cursors);
  io.field(2, state.series);
  io.field(3, state.gaps);
  io.field(4, state.incidents);
  io.field(5, state.meters);
  io.field(6, state.metered_until);
  io.field(7, state.folds);
  io.field(8, state.nodes);
  auto outbox = state.outbox.stored();
  io.field(11, outbox.entries);
  io.field(12, outbox.dropped);
  if constexpr (Io::reads) state.outbox = std::move(outbox);
  io.field(13, state.refused);
  io.field(14, state.deleted_jobs);
  io.field(15, state.cluster);
  io.field(20, state.short_nodes);
  io.field(22, state.open_workloads);
  io.field(23, state.history_since);
}

}  // namespace metrics::tagged

namespace metrics {

void read_tagged(std::string_view body, Time written, LedgerState& state) {
  tagged::Reader in(body, written);
  describe(in, state);
  in.field(9, state.book.unitemised);
  for (auto& [month, statement] : state.book.unitemised) {
    statement.start = month;
    for (const auto& span : statement.metered)
      state.book.until = std::max<Stamp>(state.book.until, span.until);
  }
  std::string book;
  in.field(21, book);
  if (!book.empty()) state.book = unpack_book(book, state);
}

std::string write_tagged(Time written, const LedgerState& state) {
  tagged::Writer out(written);
  describe(out, const_cast<LedgerState&>(state));
  if (const auto lean = leaner(state, out.bytes().size(), written)) return write_tagged(written, *lean);
  // The book takes the room that is left, so its rows never keep a count from being committed.
  constexpr std::size_t most = max_ledger_bytes - std::size_t{8} * 1024;
  out.field(21, pack_book(state, most - std::min(most, out.bytes().size())));
  return out.bytes();
}

std::size_t stored_bytes(const SeriesKey& key, const Series& series, Time written) {
  tagged::Writer out(written);
  out.field(1, tagged::Pair<const SeriesKey, const Series>{key, series});
  return out.bytes().size();
}

}  // namespace metrics
