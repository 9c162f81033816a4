#include "metrics/ledger/expiry.hpp"

#include <bit>

#include "metrics/ledger/incidents.hpp"

namespace metrics {
namespace {

using namespace std::chrono_literals;

bool is_empty(const Series& series, Time now) {
  if (!series.jobs.records.empty() || !series.children.records.empty() || series.jobs.retired > 0)
    return false;
  return std::ranges::all_of(series.totals.held, [&](const auto& rows) {
    return std::ranges::all_of(rows.second, [&](const auto& row) { return *row.second.last + 1min < now; });
  });
}

/// At least what a series without records takes in the ledger.
std::size_t empty_series_bytes(const SeriesKey& key, const Totals& totals) {
  auto bytes = 36 + key.kind->size() + key.job_namespace->size();
  const auto add = [&](const auto& numbers, std::size_t head) {
    for (const std::uint64_t number : numbers) {
      if (number > 0)
        bytes += std::exchange(head, 0) + 2 + static_cast<std::size_t>(std::bit_width(number)) / 7;
    }
  };
  add(totals.counts.values, 2);
  for (const auto* tally : {&totals.causes, &totals.interruptions}) add(tally->values, 2);
  for (const auto* one : {&totals.wait, &totals.succeeded_runs, &totals.failed_runs, &totals.recovery})
    add(one->buckets, 9);
  for (const auto& entry : totals.transitions) add(entry.second.values, 6);
  for (const auto& [resource, time] : totals.seconds_by_outcome) add(time.values, 6 + resource->size());
  for (const auto& [account, rows] : totals.held) {
    for (const auto& [resource, time] : rows)
      add(time.values, 18 + resource->size() + account_bytes(*account));
  }
  return bytes;
}

/// Returns whether there was one to drop.
bool drop_empty_series(Draft& draft, Time now) {
  std::vector<std::tuple<Stamp, SeriesKey, std::size_t>> empty;
  std::size_t bytes = 0;
  for (auto& [key, series] : draft.state.series) {
    series.empty_since = is_empty(series, now) ? series.empty_since.or_else(now) : Stamp();
    if (series.empty_since)
      bytes +=
          std::get<2>(empty.emplace_back(series.empty_since, key, empty_series_bytes(key, series.totals)));
  }
  std::ranges::sort(empty, {}, [](const auto& entry) { return std::get<0>(entry); });
  auto left = empty.size();
  for (const auto& [since, key, size] : empty) {
    if (left <= max_empty_series && bytes <= max_empty_series_bytes && *since + series_lifetime > now) break;
    bytes -= size;
    draft.state.series.erase(key);
    draft.resources.erase(key);
    draft.folding.erase(key.job_namespace);
    --left;
  }
  if (left < empty.size()) draft.slots = Slots(draft.state);
  return left < empty.size();
}

}  // namespace

Urgency expire(Draft& draft, Time now) {
  const auto incidents = std::erase_if(
      draft.state.incidents, [&](const Incident& one) { return *one.at + incident_lifetime <= now; });
  draft.state.nodes.expire(now);
  return drop_empty_series(draft, now) ? Urgency::urgent : incidents > 0 ? Urgency::paced : Urgency::none;
}

void free_idle_slots(Draft& draft, Time now) {
  if (now < draft.next_sweep) return;
  draft.next_sweep = now + 1min;
  for (auto& entry : draft.state.series) {
    auto& held = entry.second.totals.held;
    for (auto& [account, rows] : held) {
      if (!account.empty())
        std::erase_if(rows, [&](const auto& row) { return *row.second.last + series_lifetime <= now; });
    }
    std::erase_if(held, [](const auto& rows) { return rows.second.empty(); });
  }
  draft.slots = Slots(draft.state);
}

}  // namespace metrics
