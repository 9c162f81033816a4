#pragma once

#include <set>

#include "metrics/ledger/journal.hpp"
#include "metrics/ledger/posting.hpp"
#include "metrics/ledger/slots.hpp"

namespace metrics {

/// How soon a change should be committed, from least to most.
enum class Urgency : std::uint8_t {
  /// The next commit takes it along.
  none,
  /// Within a quarter of a minute.
  lazy,
  /// As soon as the sustained rate of writes allows.
  paced,
  urgent,
};

/// What accrues whenever one meter moves, by usage and resource.
struct Rates {
  /// An amount whose rows have been written up to `since`.
  struct Accrual {
    std::int64_t amount = 0;
    Time since{};
  };

  /// Nearly that of a page's rows, so that a commit finds each beside the last.
  struct RowOrder {
    static auto key(const std::pair<Usage, Symbol>& row) {
      const auto& [usage, resource] = row;
      return std::tie(usage.job.series, usage.account, resource, usage.hardware, usage.activity,
                      usage.workload->user, usage.workload);
    }
    bool operator()(const std::pair<Usage, Symbol>& a, const std::pair<Usage, Symbol>& b) const {
      return key(a) < key(b);
    }
  };

  /// For the counters: added up over the workloads of a series.
  std::map<std::pair<Usage, Symbol>, std::int64_t> sums;
  /// For the pages: of each workload, which a move of the meter does not touch.
  std::map<std::pair<Usage, Symbol>, Accrual, RowOrder> rows;
};

/// The inside of a `Ledger`, which only `Ledger::post` hands to the `write` functions.
struct Draft {
  /// This process's watches that have cursors.
  std::set<Scope> scopes;
  bool keeps_history = false;
  LedgerState state{};
  Journal journal{};
  /// By meter.
  std::map<Symbol, Rates> rates{};
  /// The time that the closed pages of another ledger cover, which gets no rows again.
  Spans covered{};
  /// Since when closed pages have waited to be archived.
  Stamp waiting_since{};
  Slots slots{};
  /// The resources that keep their names in the rows of each series, whether or not they have a slot.
  std::map<SeriesKey, std::set<Symbol>> resources{};
  Time next_sweep{};
  /// The namespaces whose folds have been logged.
  std::set<Symbol> folding{};

  /// Null if the job has no record.
  [[nodiscard]] JobRecord* find(const JobKey& job) {
    return const_cast<JobRecord*>(state.record(job.series, job.uid));
  }

  [[nodiscard]] JobRecord& at(const JobKey& job) {
    auto* record = find(job);
    invariant(record != nullptr, "the job has no record");
    return *record;
  }
};

/// Brings every record and page up to its meter's position, which changes no answer.
void settle_all(Draft& draft);

// Each checks its invariants before it changes anything, and throws `std::logic_error` if one is broken.

Urgency write(Draft& draft, const CountPosting& posting, Time now);
Urgency write(Draft& draft, const FailurePosting& posting, Time now);
Urgency write(Draft& draft, const UsagePosting& posting, Time now);
Urgency write(Draft& draft, const HistoryPosting& posting, Time now);
Urgency write(Draft& draft, const NodePosting& posting, Time now);

}  // namespace metrics
