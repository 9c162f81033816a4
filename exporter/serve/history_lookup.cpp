#include "exporter/serve/history_lookup.hpp"

#include <algorithm>

#include "exporter/gather/books.hpp"
#include "metrics/summary/from_pages.hpp"

namespace exporter {
namespace {

/// For how long an entry waits for the meter to pass its end.
constexpr std::chrono::seconds wait_for_the_meter{30};
/// A large book is read less often, so that this takes a small share of the time.
constexpr int rest_per_work = 50;
constexpr std::chrono::seconds longest_lookup_rest{30};

bool is_metered(const metrics::JobSummary& entry, const metrics::LedgerState& state) {
  return (!entry.deleted && !is_finished(entry.state)) ||
         state.position_in(entry.job.job_namespace) >= *entry.updated;
}

}  // namespace

void HistoryLookup::schedule() {
  const auto now = cluster_.now();
  if (tasks_.size() > 0 || now.steady < next_) return;
  std::vector<metrics::JobSummary> asked;
  std::ranges::copy_if(ledger_.state().outbox.entries, std::back_inserter(asked), [&](const auto& entry) {
    return entry.needs_pages &&
           (is_metered(entry, ledger_.state()) || *entry.updated + wait_for_the_meter < now.wall);
  });
  if (!asked.empty())
    tasks_.push([this, asked = std::move(asked)](Reader& reader) { look_up(reader, asked); });
}

void HistoryLookup::look_up(Reader& reader, const std::vector<metrics::JobSummary>& asked) {
  const auto began = cluster_.now();
  next_ = began.steady + longest_lookup_rest;
  std::vector<bool> metered;
  metered.reserve(asked.size());
  for (const auto& entry : asked) metered.push_back(is_metered(entry, ledger_.state()));
  auto books = books_of_server(reader, options_, ledger_.settled_state());
  auto found = asked;
  complete_from_pages(found, books.books.front(), began.wall);
  metrics::HistoryLookedUp posting;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    // No hours are better than too few.
    if (found[i].is_workload && (!metered[i] || !books.faults.empty())) found[i].time_held.clear();
    posting.entries.emplace_back(asked[i], std::move(found[i]));
  }
  const auto now = cluster_.now();
  ledger_.post(std::move(posting), now.wall);
  next_ = now.steady +
          std::min<metrics::Duration>((now.steady - began.steady) * rest_per_work, longest_lookup_rest);
}

}  // namespace exporter
