#include "tests/unit/simulation/invariants.hpp"

#include <numeric>

namespace simulation {
namespace {

using metrics::Counter;

template <class Enum>
std::uint64_t sum(const metrics::Per<Enum, std::uint64_t>& tally) {
  return std::reduce(tally.values.begin(), tally.values.end());
}

std::uint64_t sum(const metrics::Histogram& histogram) {
  return std::reduce(histogram.buckets.begin(), histogram.buckets.end());
}

std::uint64_t sum(const metrics::Held& held) { return held.sum(); }

template <class Key, class Value>
std::uint64_t sum(const std::map<Key, Value>& entries) {
  std::uint64_t total = 0;
  for (const auto& entry : entries) total += sum(entry.second);
  return total;
}

template <class Enum>
bool covers(const metrics::Per<Enum, std::uint64_t>& later,
            const metrics::Per<Enum, std::uint64_t>& earlier) {
  return std::ranges::equal(later.values, earlier.values, std::greater_equal());
}

bool covers(const metrics::Histogram& later, const metrics::Histogram& earlier) {
  return later.sum >= earlier.sum && std::ranges::equal(later.buckets, earlier.buckets, std::greater_equal());
}

bool covers(const metrics::Totals& later, const metrics::Totals& earlier);

template <class Key, class Value>
bool covers(const std::map<Key, Value>& later, const std::map<Key, Value>& earlier) {
  return std::ranges::all_of(earlier, [&](const auto& entry) {
    const auto found = later.find(entry.first);
    return found != later.end() && covers(found->second, entry.second);
  });
}

bool covers(const metrics::Totals& later, const metrics::Totals& earlier) {
  return covers(later.counts, earlier.counts) && covers(later.transitions, earlier.transitions) &&
         covers(later.causes, earlier.causes) && covers(later.interruptions, earlier.interruptions) &&
         covers(later.wait, earlier.wait) && covers(later.succeeded_runs, earlier.succeeded_runs) &&
         covers(later.failed_runs, earlier.failed_runs) && covers(later.recovery, earlier.recovery) &&
         covers(later.seconds_by_outcome, earlier.seconds_by_outcome) && covers(later.held, earlier.held);
}

std::uint64_t alive(const metrics::Counts& counts) {
  return counts[Counter::created] - counts[Counter::deleted];
}

/// In thousandths of a GPU-second. Pods change owners, so held time is compared by namespace.
struct HeldTime {
  std::uint64_t shown = 0;
  std::uint64_t billed = 0;
  std::uint64_t truth = 0;
  std::uint64_t surely = 0;
  std::uint64_t visibly = 0;
  /// The meter's usual lag, for each pod that ended vaguely.
  std::uint64_t slack = 0;
};

std::map<metrics::Symbol, HeldTime> held_time(const metrics::AllTotals& shown, const Truths& truths) {
  std::map<metrics::Symbol, HeldTime> all;
  for (const auto& [key, totals] : shown) {
    all[key.job_namespace].shown += sum(totals.held);
    all[key.job_namespace].billed += sum(totals.seconds_by_outcome);
  }
  for (const auto& [key, truth] : truths) {
    all[key.job_namespace].truth += truth.held * metrics::one_device;
    all[key.job_namespace].surely += truth.held_surely * metrics::one_device;
    all[key.job_namespace].visibly += truth.held_visibly * metrics::one_device;
    all[key.job_namespace].slack += truth.ended_vaguely * 14 * metrics::one_device;
  }
  return all;
}

}  // namespace

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

bool none_below(const metrics::AllTotals& later, const metrics::AllTotals& earlier) {
  return covers(later, earlier);
}

void check_within(const metrics::AllTotals& shown, const Truths& truths) {
  for (const auto& [where, time] : held_time(shown, truths)) {
    require(time.shown <= time.truth + time.slack, "held time exceeds the truth");
    require(time.billed <= time.truth + time.slack, "billed time exceeds the truth");
  }
  for (const auto& [key, totals] : shown) {
    const auto truth = truths.contains(key) ? truths.at(key) : Truth();
    const auto& counts = totals.counts;
    require(covers(truth.counts, counts), "a count exceeds the truth");
    require(sum(totals.transitions) <= truth.changes_of_state, "transitions exceed the truth");
    require(sum(totals.interruptions) <= truth.lost_pods, "there are more interruptions than lost pods");
    require(sum(totals.recovery) <= truth.lost_pods, "there are more recoveries than lost pods");
    require(sum(totals.causes) <= counts[Counter::failed], "there are more causes than failures");
    require(sum(totals.wait) <= counts[Counter::created], "a job has waited twice");
    require(sum(totals.succeeded_runs) <= counts[Counter::successful] &&
                sum(totals.failed_runs) <= counts[Counter::failed],
            "a run has finished twice");
  }
}

void check_statements(const metrics::LedgerState& state, const ModelArchive& archive,
                      const std::optional<ModelArchive::Stated>& before) {
  require(state.refused.sum() == 0, "the ledger has refused a posting");
  // The counters of a restored ledger have yet to catch up.
  if (state.book.until < archive.until()) return;
  // A ledger that meters some time again may find that a pod has lost its job, and count it under another
  // kind.
  ModelArchive::Stated stated;
  const auto of = [&](const metrics::SeriesKey& key) -> auto& {
    return stated[{before ? metrics::Kind() : key.kind, key.job_namespace}];
  };
  for (const auto& [key, time] : archive.stated(state.book)) of(key) += time;
  for (const auto& [key, time] : before.value_or(ModelArchive::Stated())) of(key) -= time;
  for (const auto& [key, series] : state.series) of(key) -= sum(series.totals.held);
  for (const auto& difference : stated)
    require(difference.second == 0, "the statements differ from the counters");
}

void check_bill(const metrics::LedgerState& state, const ModelArchive& archive, const Truths& truths) {
  std::uint64_t most = 0;
  for (const auto& entry : held_time({}, truths)) most += entry.second.truth + entry.second.slack;
  const auto billed = archive.billed(state.book);
  require(billed <= most, "the bill exceeds the truth");
  std::uint64_t stated = 0;
  for (const auto& entry : archive.stated(state.book, false)) stated += entry.second;
  // The ring may have a page of a ledger that was lost before the sums got it.
  require(billed >= stated, "the bill is short of its statements");
}

void check_the_end(const metrics::AllTotals& shown, const metrics::LiveJobs& live, const Truths& truths,
                   Exact exact) {
  for (const auto& [key, truth] : truths) {
    const auto totals = shown.contains(key) ? shown.at(key) : metrics::Totals();
    const auto counted = alive(totals.counts);
    require(counted <= alive(truth.counts) &&
                (!exact.live_jobs || counted + truth.in_doubt >= alive(truth.counts)),
            "created - deleted is not the number of live jobs");
    require((live.current.contains(key) ? sum(live.current.at(key)) : 0) == alive(truth.counts),
            "the gauges are not current");
    require(sum(totals.recovery) <= sum(totals.interruptions),
            "there are more recoveries than interruptions");
    require(sum(totals.causes) == totals.counts[Counter::failed], "the causes do not add up");
    require(!exact.counts || totals.counts == truth.counts, "with history intact, the counts are not true");
  }
  for (const auto& [where, time] : held_time(shown, truths)) {
    const std::array least{std::uint64_t{0}, time.visibly, time.surely, time.truth};
    require(time.shown >= least.at(static_cast<std::size_t>(exact.billed)), "held time is too low");
  }
}

std::uint64_t held_in_all(const metrics::AllTotals& shown) {
  std::uint64_t all = 0;
  for (const auto& entry : shown) all += sum(entry.second.held);
  return all / metrics::one_device;
}

}  // namespace simulation
