#pragma once

#include "exporter/gather/gather.hpp"

/// Gathers from the cluster what the story of one job or workload needs, and keeps nothing else.
namespace exporter {

struct Focus {
  metrics::Identity job;
  bool is_workload = false;
  bool reads_history = true;
  /// Keep each object's text, for --save.
  bool sources = false;
  /// What the server knows already, and need not be fetched: the names of the job's pods, and the rest.
  std::optional<std::vector<std::string>> pods{};
  std::optional<metrics::LedgerState> ledger{};
  std::optional<metrics::NodeIndex> nodes{};
};

/// The jobs that are called `name`, and nothing about them.
[[nodiscard]] Findings find_jobs_called(Reader& reader, const Options& options, const std::string& name);
/// Whatever has `name` for its name, for its UID or for the name of a pod, also if it is gone.
[[nodiscard]] Findings find_anything_called(Reader& reader, const Options& options, const std::string& name);

/// The findings have the job, unless it is nowhere to be found, and no other.
[[nodiscard]] Findings gather_one(Reader& reader, const Options& options, Focus focus);

/// Leaves `job` alone in `findings`, with what its original and its namesakes say of it.
void narrow_to(Findings& findings, const metrics::Identity& job);

}  // namespace exporter
