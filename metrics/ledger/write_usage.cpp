// Writes the postings of accelerator time: to the counters, to the open pages and to the job's record.

#include "metrics/ledger/cost.hpp"
#include "metrics/ledger/draft.hpp"
#include "metrics/ledger/expiry.hpp"

namespace metrics {
namespace {

/// An account has an empty value for each cost label that nobody has yet. A total drops those, as Prometheus
/// does.
Interned<Account> without_empty_labels(const Interned<Account>& account) {
  const auto is_blank = [](const auto& label) { return label.second.empty(); };
  if (std::ranges::none_of(account->labels, is_blank)) return account;
  auto stripped = *account;
  std::erase_if(stripped.labels, is_blank);
  return stripped;
}

Held* find_row(Totals& totals, const Interned<Account>& account, const Symbol& resource) {
  const auto rows = totals.held.find(without_empty_labels(account));
  if (rows == totals.held.end()) return nullptr;
  const auto row = rows->second.find(resource);
  return row == rows->second.end() ? nullptr : &row->second;
}

/// `resource`, or `other` if the series has had too many names. A tenant can make them up only for a node
/// that is not known.
Symbol capped(Draft& draft, const Usage& usage, const Symbol& resource) {
  if (usage.hardware->devices->known || is_common_resource(*resource)) return resource;
  auto& resources = draft.resources[usage.job.series];
  if (resources.contains(resource)) return resource;
  if (const auto series = draft.state.series.find(usage.job.series); series != draft.state.series.end()) {
    for (const auto& rows : series->second.totals.held) {
      for (const auto& row : rows.second) resources.insert(row.first);
    }
  }
  if (resources.size() < max_resources) resources.insert(resource);
  return resources.contains(resource) ? resource : Symbol(folded);
}

/// Devices that are held under another name than the capacity's count under that name for as long, so that
/// they are not idle too.
void move_capacity(Statement& statement, const Statement::Device& from, std::uint64_t taken,
                   const Statement::Device& to, std::uint64_t held) {
  const auto pool = statement.capacity.find(from);
  if (pool == statement.capacity.end()) return;
  pool->second.total -= std::min(pool->second.total, taken);
  statement.add_capacity(to, {held, 0});
}

/// A page is full with this many rows, beyond two for each workload that is running.
constexpr std::size_t rows_of_a_page = 1'000;
/// Bounds memory in a long catch-up. Further rows of the open pages lose their workload.
constexpr std::size_t max_open_rows = 200'000;

/// Finds a row without a search if it follows the one that was found last. No row may be erased meanwhile.
class RowFinder {
 public:
  std::uint64_t& amount_of(Statement& page, const Item& item) {
    const auto hint = std::exchange(page_, &page) == &page ? std::next(last_) : page.rows.end();
    last_ = page.rows.try_emplace(hint, item);
    return last_->second;
  }

 private:
  Statement* page_ = nullptr;
  decltype(Statement::rows)::iterator last_;
};

/// Adds time to the rows of its days. No cap on the counters' accounts applies to them.
void write_rows(Draft& draft, const Usage& usage, Charge time, RowFinder& finder) {
  if (time.amount() == 0) return;
  const auto& series = usage.job.series;
  const auto resource = capped(draft, usage, time.held.resource);
  const auto& account = *usage.account;
  const auto& workload = *usage.workload;
  const Item item{series.job_namespace,
                  series.kind,
                  account.queue.empty() ? workload.queue : Symbol(account.queue),
                  without_empty_labels(usage.account)->labels,
                  resource,
                  usage.hardware->of(resource),
                  usage.activity,
                  account.owner,
                  workload.user,
                  Folding::none,
                  workload.uid};
  auto& book = draft.state.book;
  book.each({time.from, time.until}, draft.covered, [&](Statement& page, Time from, Time until) {
    const bool fits = page.rows.size() < max_open_rows / book.open.size() || page.rows.contains(item);
    auto& amount = fits ? finder.amount_of(page, item) : page.rows[coarsened(item, Folding::workload)];
    amount += Charge{time.held, from, until}.amount();
    if (!fits || workload.uid == Uid()) return;
    auto& named = page.workloads[workload.uid];
    if (named.name.empty()) named = {workload.kind, workload.name};
  });
}

void settle_row(Draft& draft, const std::pair<Usage, Symbol>& row, Rates::Accrual& accrual, Time position,
                RowFinder& finder) {
  write_rows(draft, row.first,
             {{row.second, accrual.amount}, std::exchange(accrual.since, position), position}, finder);
}

void settle_rows(Draft& draft) {
  RowFinder finder;
  for (auto& [meter, rates] : draft.rates) {
    for (auto& [row, accrual] : rates.rows)
      settle_row(draft, row, accrual, *draft.state.meters.at(meter).until, finder);
  }
}

struct UsageWriter {
  Draft& draft;
  Time now;
  LedgerState& state = draft.state;
  RowFinder finder{};

  void note_fold(const Symbol& job_namespace) {
    ++state.folds;
    if (draft.folding.insert(job_namespace).second) draft.journal.folding.push_back(job_namespace);
  }

  /// An account or a resource for which there is no room becomes `other`.
  Held& row_for(Usage& usage, Symbol& resource) {
    const auto& key = usage.job.series;
    auto& account = usage.account;
    auto& totals = state.series[key].totals;
    if (auto* row = find_row(totals, account, resource)) return *row;
    resource = capped(draft, usage, resource);
    if (*resource == folded) note_fold(key.job_namespace);
    if (auto* row = find_row(totals, account, resource)) return *row;
    const auto take_slot = [&] {
      return draft.slots.take(key.job_namespace, *without_empty_labels(account), resource);
    };
    if (!take_slot()) {
      // A total that is served for ever costs little, so slots are only freed when one is wanted.
      free_idle_slots(draft, now);
      if (!take_slot()) {
        account = fold(*account);
        note_fold(key.job_namespace);
        if (find_row(totals, account, resource) == nullptr && !take_slot() && !usage.hardware->devices->known)
          resource = folded;
      }
    }
    return totals.held[without_empty_labels(account)][resource];
  }

  /// Adds time to a counter. `usage` is left with the account that had room.
  void accrue(Usage& usage, Charge time) {
    auto& row = row_for(usage, time.held.resource);
    row[usage.activity] += time.amount();
    row.last = now;
    const auto displaced = usage.hardware->devices->displaced_by(time.held);
    if (!displaced) return;
    const auto device = [&](const Symbol& resource) {
      return std::pair(resource, usage.hardware->of(resource));
    };
    state.book.each({time.from, time.until}, draft.covered, [&](Statement& page, Time from, Time until) {
      move_capacity(page, device(displaced->resource), Charge{*displaced, from, until}.amount(),
                    device(time.held.resource), Charge{time.held, from, until}.amount());
    });
  }

  /// A counter adds `between(from, until)` at once, and the pages add it day by day.
  static void check_time(Time from, Time until) {
    invariant(Stamp(from) && Stamp(until) && between(from, until) == until - from,
              "the pages' rows would differ from the counters");
  }

  static void check_amounts(const Usage& usage) {
    for (const auto& held : *usage.accelerators)
      invariant(held.amount > 0 && held.amount <= max_amount, "an amount is out of range");
  }

  Urgency operator()(const UsageBilled& posting) {
    auto usage = posting.usage;
    check_time(posting.from, posting.until);
    check_amounts(usage);
    invariant(posting.pods > 0, "no pod is billed");
    auto* record = usage.job.uid == Uid() ? nullptr : &draft.at(usage.job);
    bool run_gained = false;
    for (const auto& [resource, amount] : *usage.accelerators) {
      const Charge time{{resource, amount * posting.pods}, posting.from, posting.until};
      if (!posting.before_ledger) {
        accrue(usage, time);
        write_rows(draft, posting.usage, time, finder);
      }
      if (record == nullptr) continue;
      open_account(record->cost, usage.account, resource);
      run_gained |= charge(*record, state.series.at(usage.job.series).totals, time);
    }
    return run_gained ? Urgency::urgent : Urgency::paced;
  }

  Urgency operator()(const RateChanged& posting) {
    const auto& usage = posting.usage;
    check_amounts(usage);
    auto& rates = draft.rates[posting.meter].sums;
    auto& accruals = draft.rates[posting.meter].rows;
    const Usage row{{usage.job.series}, usage.account, {}, usage.hardware, usage.activity};
    auto own_row = row;
    own_row.workload = usage.workload;
    for (const auto& [resource, amount] : *usage.accelerators) {
      const auto found = accruals.find({own_row, resource});
      invariant((found == accruals.end() ? 0 : found->second.amount) + amount * posting.pods >= 0,
                "a rate falls below zero");
    }
    auto* record = draft.find(usage.job);
    const auto position = *state.meters.at(posting.meter).until;
    const bool run_gained =
        record != nullptr && settle(*record, state.series.at(usage.job.series).totals, position);
    for (const auto& [resource, amount] : *usage.accelerators) {
      const auto rate = rates[{row, resource}] += amount * posting.pods;
      if (rate == 0) rates.erase({row, resource});
      const auto own = accruals.try_emplace({own_row, resource}).first;
      settle_row(draft, own->first, own->second, position, finder);
      own->second.amount += amount * posting.pods;
      if (own->second.amount == 0) accruals.erase(own);
      if (record != nullptr) change_rate(record->cost, {resource, amount * posting.pods}, position);
    }
    return run_gained ? Urgency::urgent : Urgency::none;
  }

  Urgency operator()(const RatesCleared& /*posting*/) {
    settle_all(draft);
    for (auto& series : state.series) {
      for (auto& [uid, record] : series.second.jobs.records) {
        record.cost.settled_until = {};
        for (auto& usage : record.cost.usage) usage.rate = 0;
      }
    }
    draft.rates.clear();
    return Urgency::none;
  }

  Urgency operator()(const AccountOpened& posting) {
    open_account(draft.at(posting.job).cost, posting.account, posting.resource);
    return Urgency::urgent;
  }

  Urgency operator()(const BacklogBilled& posting) {
    auto& cost = draft.at(posting.job).cost;
    cost.backlog = Backlog::none;
    cost.backlog_from = {};
    return Urgency::urgent;
  }

  Urgency operator()(const RunClosed& posting) {
    auto& record = draft.at(posting.job);
    invariant(!record.cost.ended.empty(), "no run has ended");
    auto& totals = state.series.at(posting.job.series).totals;
    const bool gained = settle(record, totals, state.position_in(posting.job.series.job_namespace));
    return close_run(record, totals) || gained ? Urgency::urgent : Urgency::lazy;
  }

  Urgency operator()(const MeterMoved& posting) {
    const auto stored = state.meters.find(posting.meter);
    const bool first = stored == state.meters.end();
    const auto from = *(first ? posting.position.since : stored->second.until);
    const auto until = *posting.position.until;
    invariant(from <= until, "the meter goes back");
    const auto& rates = draft.rates[posting.meter].sums;
    if (!rates.empty()) check_time(from, until);
    for (const auto& [scope, cursor] : posting.cursors)
      invariant(!state.cursors.contains(scope) || !is_older(cursor, state.cursors.at(scope)),
                "a cursor goes back");
    for (const auto& [scope, cursor] : posting.cursors) state.cursors[scope] = cursor;
    state.meters[posting.meter] = posting.position;
    if (!state.book.until) {
      state.book.until = from;
      add_span(state.book.page_at(from).metered, {from, from});
    }
    if (from == until || rates.empty()) return first ? Urgency::lazy : Urgency::none;
    for (const auto& [row, amount] : rates) {
      auto usage = row.first;
      accrue(usage, {{row.second, amount}, from, until});
    }
    return Urgency::paced;
  }

  Urgency operator()(const MeterGapFound& posting) {
    state.book.each({posting.from, posting.until}, draft.covered,
                    [](Statement& statement, Time from, Time until) {
                      statement.gap_seconds += static_cast<std::uint64_t>((until - from).count());
                    });
    return Urgency::none;
  }

  Urgency operator()(const MeterFailed& posting) { throw std::logic_error(posting.what); }

  Urgency operator()(const CapacitySeen& posting) {
    state.book.each({posting.from, posting.until}, draft.covered,
                    [&](Statement& statement, Time from, Time until) {
                      const auto seconds = static_cast<std::uint64_t>((until - from).count());
                      statement.add_capacity(
                          posting.device, {posting.amounts.total * seconds, posting.amounts.down * seconds});
                    });
    return Urgency::none;
  }

  Urgency operator()(const ShortNodesSeen& posting) {
    return std::exchange(state.short_nodes, posting.nodes) != posting.nodes ? Urgency::lazy : Urgency::none;
  }

  [[nodiscard]] bool is_page_full(Time metered) const {
    const auto page = state.book.open.find(day_of(metered));
    auto room = rows_of_a_page;
    for (const auto& entry : draft.rates) room += 2 * entry.second.rows.size();
    return state.book.closed.empty() && page != state.book.open.end() && page->second.rows.size() > room;
  }

  Urgency operator()(const PagesTurned& posting) {
    auto& book = state.book;
    const auto from = book.until.value_or(posting.metered);
    if (posting.metered < from) return Urgency::none;
    book.each({from, posting.metered}, draft.covered, [&](Statement& page, Time start, Time end) {
      add_span(page.metered, {start, end});
      page.unwatched.insert(posting.unwatched.begin(), posting.unwatched.end());
      page.lacks_namespaces |= posting.lacks_namespaces && !book.identity.label_keys.empty();
    });
    draft.waiting_since = book.closed.empty() ? Stamp() : draft.waiting_since.or_else(now);
    const bool full = posting.metered > from && is_page_full(posting.metered);
    const bool closes = full || day_of(posting.metered) > day_of(from);
    if (closes) {
      settle_rows(draft);
      const bool stuck = now - draft.waiting_since.value_or(now) > std::chrono::minutes(10);
      book.close_before(day_of(posting.metered, full ? 1 : 0), stuck);
    }
    book.until = posting.metered;
    return closes ? Urgency::urgent : Urgency::none;
  }

  Urgency operator()(const PagesArchived& posting) {
    std::erase_if(state.book.closed,
                  [&](const Statement& page) { return posting.pages.contains(page.id()); });
    state.book.close_unitemised();
    draft.waiting_since = {};
    return Urgency::urgent;
  }

  Urgency operator()(const BookOpened& posting) {
    auto& book = state.book;
    auto identity = posting.identity;
    identity.label_keys.insert(book.identity.label_keys.begin(), book.identity.label_keys.end());
    book.identity = std::move(identity);
    book.ring_size = posting.ring_size;
    book.close_unitemised();
    if (!posting.covered) return Urgency::lazy;
    // What lies before the open pages is this ledger's own, and may still get rows that come late.
    auto own_until = book.until.value_or(now);
    for (const auto& entry : book.open) {
      for (const auto& span : entry.second.metered) own_until = std::min(own_until, span.from);
    }
    settle_rows(draft);
    const auto before = std::exchange(draft.covered, without(*posting.covered, {{Time(), own_until}}));
    const auto news = without(draft.covered, before);
    // A page gets its gap, and the rows of a meter that is ahead, before it has any metered time.
    for (auto& [day, page] : book.open) {
      for (const auto& span : within(news, {{*day, day_of(*day, 1)}})) {
        if (!without(page.metered, {}).empty()) break;
        page.rows.clear();
        page.gap_seconds -=
            std::min(page.gap_seconds, static_cast<std::uint64_t>((span.until - span.from).count()));
      }
    }
    std::erase_if(book.open, [&](const auto& entry) {
      const auto& [day, page] = entry;
      return !within(page.metered, draft.covered).empty() ||
             without({{*day, day_of(*day, 1)}}, draft.covered).empty();
    });
    return Urgency::lazy;
  }
};

}  // namespace

void settle_all(Draft& draft) {
  settle_rows(draft);
  auto& state = draft.state;
  for (auto& [key, series] : state.series) {
    const auto position = state.position_in(key.job_namespace);
    for (auto& entry : series.jobs.records) settle(entry.second, series.totals, position);
  }
}

Urgency write(Draft& draft, const UsagePosting& posting, Time now) {
  return std::visit(UsageWriter{draft, now}, posting);
}

}  // namespace metrics
