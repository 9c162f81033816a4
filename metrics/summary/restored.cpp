#include "metrics/summary/restored.hpp"

#include <map>
#include <tuple>

#include "metrics/rules/lifecycle.hpp"

namespace metrics {

bool was_restored(const JobSummary& summary) {
  Job job;
  job.created = summary.job.created;
  job.state = summary.state;
  job.completed = summary.completed;
  return was_restored(job);
}

void recall_originals(std::vector<JobSummary>& jobs) {
  // A job that only the ledger's incidents tell of has no time but its failure's.
  const auto key = [](const JobSummary& one) {
    return std::tuple(one.job.series(), one.job.name,
                      one.completed.or_else(one.failure ? one.failure->at : Stamp()));
  };
  std::map<decltype(key({})), const JobSummary*> originals;
  for (const auto& one : jobs) {
    if (!one.report && !was_restored(one)) originals.emplace(key(one), &one);
  }
  for (auto& one : jobs) {
    const auto found = was_restored(one) ? originals.find(key(one)) : originals.end();
    if (found == originals.end()) continue;
    const auto& original = *found->second;
    // The restored status still has the controller's message.
    auto message = one.failure ? one.failure->message : "";
    one.failure = original.failure;
    if (one.failure && one.failure->message.empty()) one.failure->message = std::move(message);
    one.interruptions = original.interruptions;
    one.time_held = original.time_held;
    one.updated = one.updated.or_else(original.updated);
  }
}

}  // namespace metrics
