#pragma once

#include <functional>

#include "exporter/client/reader.hpp"
#include "exporter/gather/cluster_snapshot.hpp"

/// Where the objects behind an answer come from: saved files, or the live cluster. Broken input is a
/// `UsageError`, and a cluster that cannot be read a `std::runtime_error`.
namespace exporter {

struct Request {
  enum class Histories : std::uint8_t { none, of_live_jobs, all };

  /// If all namespaces may not be listed, that is an error, and the context's is not tried.
  bool all_namespaces = false;
  /// If the flags name no namespace, only the context's is listed.
  bool own_namespace = false;
  Histories histories = Histories::of_live_jobs;
  /// Which of `all` entries are worth their memory.
  ClusterSnapshot::EntryFilter wants_entry{};
  /// Keep each object's text, for --save.
  bool sources = false;
};

/// From the files that the options name, else from the cluster.
[[nodiscard]] Findings gather(const CommandOptions& options, const Request& request);
[[nodiscard]] Findings gather_from_cluster(Options options, const Request& request);

/// Hands each document of the file to `take`, and names the place of whatever goes wrong.
void read_input(const std::string& path, const std::function<void(json::Node)>& take);

/// The findings of a snapshot of the cluster, with a note on each of the options' namespaces that does not
/// exist.
[[nodiscard]] Findings conclude_live(ClusterSnapshot snapshot, Reader& reader, const Options& options);

}  // namespace exporter
