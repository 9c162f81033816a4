#include "metrics/summary/from_pages.hpp"

#include <algorithm>

#include "metrics/ledger/history.hpp"

namespace metrics {

void complete_from_pages(std::span<JobSummary> entries, BookCopy& book, Time now) {
  std::map<WorkloadKey, JobSummary*> wanted;
  std::set<Uid> uids;
  auto since = now - history_lifetime;
  for (auto& entry : entries) {
    wanted.emplace(WorkloadKey(entry.job.uid, entry.job.job_namespace), &entry);
    uids.insert(entry.job.uid);
    if (entry.is_workload) entry.time_held.clear();
    since = std::min(since, entry.started.value_or(since));
  }
  // The time for which each namespace has rows that name no workload.
  std::map<Symbol, Spans> unnamed;
  const auto take = [&](const Statement& statement) {
    for (const auto& [item, time] : statement.rows) {
      if (item.folding != Folding::none) {
        for (const auto& span : statement.metered)
          add_span(unnamed[item.folding < Folding::job_namespace ? item.job_namespace : Symbol()], span);
      }
      const auto found = wanted.find({item.workload, item.job_namespace});
      if (found == wanted.end()) continue;
      auto& entry = *found->second;
      if (entry.is_workload) amount_of(entry.time_held, item.resource) += static_cast<std::int64_t>(time);
      if (entry.user.empty()) entry.user = *item.user;
      const auto named = statement.workloads.find(item.workload);
      if (named == statement.workloads.end()) continue;
      if (entry.job.name.empty()) entry.job.name = named->second.name;
      if (entry.job.kind.empty()) entry.job.kind = named->second.kind;
    }
  };
  const auto wants_pages = [](const Statement& /*sums*/) { return true; };
  for (auto month = month_of(since); month <= now; month = month_of(month, 1))
    take(read_month(book, month, wants_pages, take, &uids).rest);
  for (auto& entry : entries) {
    const auto is_cut = [&](const Symbol& where) {
      return !within(unnamed[where], {{entry.started.value_or(now), now}}).empty();
    };
    if (entry.is_workload && (is_cut(entry.job.job_namespace) || is_cut({}))) entry.time_held.clear();
    entry.needs_pages = false;
  }
}

}  // namespace metrics
