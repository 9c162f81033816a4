#pragma once

#include <string>

#include "json/node.hpp"
#include "metrics/cluster/jobless.hpp"
#include "metrics/summary/job_summary.hpp"

/// A job's JSON, for programs and in the stored history. A later release may add members, and removes none.
namespace metrics {

/// The members to write besides a job's identity, state and failure.
struct JsonParts {
  /// Replicas, accelerators, problems and waiting. A history has none of them.
  bool present = true;
  /// Interruptions, hours, and whether the job is deleted.
  bool past = true;
};

[[nodiscard]] std::string to_json(const JobSummary& summary, JsonParts parts = {});
/// Reads all but the `present` part. Throws `json::Error`.
[[nodiscard]] JobSummary summary_from_json(json::Node object);

[[nodiscard]] std::string to_json(const Orphan& orphan);

}  // namespace metrics
