#include "metrics/ledger/cost.hpp"

#include <algorithm>

namespace metrics {
namespace {

ResourceUsage& usage_of(Cost& cost, const Symbol& resource) {
  auto& usage = cost.usage;
  auto found = std::ranges::find(usage, resource, &ResourceUsage::resource);
  if (found != usage.end()) return *found;
  // The names after the first are stored with each job, so their length is bounded too.
  constexpr std::size_t most_bytes = 72;
  std::size_t bytes = usage.empty() ? 0 : resource->size();
  for (std::size_t i = 1; i < usage.size(); ++i) bytes += usage[i].resource->size();
  const bool fits = bytes <= most_bytes || is_common_resource(*resource);
  const auto name = fits && usage.size() < max_resources ? resource : Symbol(folded);
  found = std::ranges::find(usage, name, &ResourceUsage::resource);
  return found != usage.end() ? *found : usage.emplace_back(ResourceUsage{name});
}

bool add_to_outcome(Totals& totals, Outcome outcome, const Symbol& resource, std::uint64_t amount) {
  auto& by_resource = totals.seconds_by_outcome;
  const auto is_counted = [&](const Symbol& name) {
    return std::ranges::any_of(totals.held, [&](const auto& rows) { return rows.second.contains(name); });
  };
  // A name that the counters of held time had no room for gets none here.
  const bool fits = by_resource.contains(resource) || is_common_resource(*resource) ||
                    (by_resource.size() < max_resources && (is_counted(resource) || !is_counted(folded)));
  if (amount > 0) by_resource[fits ? resource : Symbol(folded)][outcome] += amount;
  return amount > 0;
}

bool close_usage(Cost& cost, Totals& totals, Outcome outcome) {
  bool gained = false;
  for (auto& usage : cost.usage)
    gained |= add_to_outcome(totals, outcome, usage.resource,
                             usage.total - std::exchange(usage.closed, usage.total));
  return gained;
}

}  // namespace

void end_run(Cost& cost, Totals& totals, const EndedRun& run) {
  // While the meter stands still, the limit keeps a flapping job from filling the ledger.
  if (constexpr std::size_t most = 16; cost.ended.size() < most) cost.ended.push_back(run);
  close_usage(cost, totals, run.outcome);
}

bool charge(JobRecord& record, Totals& totals, Charge time) {
  auto& usage = usage_of(record.cost, time.held.resource);
  usage.total += time.amount();
  bool gained = false;
  for (const auto& run : record.cost.ended) {
    const auto end = std::clamp(run.at.value_or(time.until), time.from, time.until);
    const auto amount = Charge{time.held, std::exchange(time.from, end), end}.amount();
    gained |= add_to_outcome(totals, run.outcome, usage.resource, amount);
    usage.closed += amount;
  }
  // A run that is under way owns the time after the last that has ended.
  if (!record.counted.in_run()) usage.closed += time.amount();
  return gained;
}

bool close_run(JobRecord& record, Totals& totals) {
  auto& ended = record.cost.ended;
  const auto outcome = ended.front().outcome;
  ended.erase(ended.begin());
  // A ledger of an earlier format leaves a run's time open until here.
  return !record.counted.in_run() && close_usage(record.cost, totals, outcome);
}

bool settle(JobRecord& record, Totals& totals, Time position) {
  auto& cost = record.cost;
  if (!cost.settled_until) return false;
  const auto from = *std::exchange(cost.settled_until, position);
  bool gained = false;
  for (const auto& usage : cost.usage)
    gained |= charge(record, totals, {{usage.resource, usage.rate}, from, position});
  return gained;
}

void change_rate(Cost& cost, const Accelerator& change, Time position) {
  auto& rate = usage_of(cost, change.resource).rate;
  rate = std::max<std::int64_t>(rate + change.amount, 0);
  const bool accrues = std::ranges::any_of(cost.usage, [](const auto& usage) { return usage.rate > 0; });
  cost.settled_until = accrues ? Stamp(position) : Stamp();
}

void open_account(Cost& cost, const Interned<Account>& account, const Symbol& resource) {
  cost.account = account;
  if (cost.usage.empty()) cost.usage.push_back({resource});
}

TimeHeld time_held(const Cost& cost) {
  TimeHeld held{.since = cost.settled_until};
  for (const auto& usage : cost.usage)
    held.resources.push_back({usage.resource, static_cast<std::int64_t>(usage.total), usage.rate});
  return held;
}

}  // namespace metrics
