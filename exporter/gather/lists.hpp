#pragma once

#include "exporter/client/reader.hpp"
#include "exporter/gather/cluster_snapshot.hpp"

/// Fills a snapshot from the cluster. The snapshot is told of whatever is refused.
namespace exporter {

struct Listed {
  /// Some kind of job, or the pods, could be listed.
  bool any = false;
  /// The API server's answer for a kind of job that could not. Empty if there is none.
  std::string refusal{};
};

/// Takes the first list of each of `watches`. Throws `std::runtime_error` if the cluster fails to give one.
Listed add_lists(ClusterSnapshot& snapshot, Reader& reader, const std::vector<metrics::Watch>& watches);

void add_histories(ClusterSnapshot& snapshot, Reader& reader, const std::set<std::string>& namespaces);
/// A reader who may not list them all gets those of the snapshot's jobs, and its own.
void add_all_histories(ClusterSnapshot& snapshot, Reader& reader);
/// Most readers may not see the ledger, and lose little by that.
void add_stored_ledger(ClusterSnapshot& snapshot, Reader& reader, const Options& options);

}  // namespace exporter
