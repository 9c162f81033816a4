// What the ledger lets go of, so that it never fills.

#include <algorithm>

#include "metrics/ledger/format.hpp"
#include "metrics/ledger/incidents.hpp"
#include "metrics/ledger/ledger.hpp"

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

}  // namespace

void Ledger::erase(const SeriesKey& key, Uid uid) {
  const auto entry = find(key, uid);
  invariant(entry && entry.record->counted.gone, "only a job that is counted as deleted can be erased");
  entry.series->jobs.records.erase(uid);
  touch_lazily();
}

void Ledger::retire(const Job& job) {
  state_.series.at(job.series()).jobs.retire(job.uid, job.created);
  touch_lazily();
}

void Ledger::retire_children(const Scope& scope, const Kind& owner_kind, Time seen_until) {
  for (auto& [key, series] : state_.series) {
    if (key.kind != owner_kind || !scope.covers(key.job_namespace)) continue;
    auto& children = series.children;
    for (auto next = children.records.begin(); next != children.records.end();) {
      const auto [id, record] = *next++;
      if (!record.finished_and_created || *record.finished_and_created >= seen_until) continue;
      children.retire(id, record.finished_and_created);
      children.delete_retired(1);
      touch_lazily();
    }
  }
}

void Ledger::expire(Time now) {
  revision_ += std::erase_if(state_.incidents,
                             [&](const Incident& one) { return *one.at + incident_lifetime <= now; });
  state_.nodes.expire(now);
  drop_empty_series(now);
}

/// A total that is served for ever costs little, so slots are only freed when one is wanted.
void Ledger::free_idle_slots(Time now) {
  if (now < next_sweep_) return;
  next_sweep_ = now + 1min;
  for (auto& entry : state_.series) {
    auto& held = entry.second.totals.held;
    for (auto& [account, rows] : held) {
      if (account.empty()) continue;
      std::erase_if(rows, [&](const auto& row) { return *row.second.last + series_lifetime <= now; });
    }
    std::erase_if(held, [](const auto& rows) { return rows.second.empty(); });
  }
  slots_ = Slots(state_);
}

void Ledger::drop_empty_series(Time now) {
  std::vector<std::pair<Stamp, SeriesKey>> empty;
  std::size_t bytes = 0;
  for (auto& [key, series] : state_.series) {
    const bool was_empty = static_cast<bool>(series.empty_since);
    series.empty_since = is_empty(series, now) ? series.empty_since.or_else(now) : Stamp();
    if (!was_empty) empty_bytes_.erase(key);
    if (!series.empty_since) continue;
    auto& size = empty_bytes_[key];
    if (size == 0) size = stored_bytes(key, series, now);
    bytes += size;
    empty.emplace_back(series.empty_since, key);
  }
  std::ranges::sort(empty, {}, [](const auto& entry) { return entry.first; });
  auto left = empty.size();
  for (const auto& [since, key] : empty) {
    if (left <= max_empty_series && bytes <= max_empty_series_bytes && *since + series_lifetime > now) break;
    bytes -= empty_bytes_.extract(key).mapped();
    state_.series.erase(key);
    folding_.erase(key.job_namespace);
    --left;
  }
  if (left == empty.size()) return;
  slots_ = Slots(state_);
  touch();
}

std::size_t Ledger::record_count() const {
  std::size_t count = 0;
  for (const auto& entry : state_.series) count += entry.second.jobs.records.size();
  return count;
}

}  // namespace metrics
