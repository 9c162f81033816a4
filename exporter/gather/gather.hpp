#pragma once

#include <string>
#include <vector>

#include "exporter/client/cluster.hpp"
#include "exporter/gather/cluster_snapshot.hpp"

/// Where the command line's objects come from: saved files, or the live cluster. Broken input is a
/// `UsageError`, and a cluster that cannot be read a `std::runtime_error`.
namespace exporter {

struct Request {
  /// If all namespaces may not be listed, that is an error, and the context's is not tried.
  bool all_namespaces = false;
  /// If the flags name no namespace, only the context's is listed.
  bool own_namespace = false;
  bool histories = true;
  /// Keep each object's text, for --save.
  bool sources = false;
};

/// From the files that the options name, else from the cluster.
[[nodiscard]] Findings gather(const CommandOptions& options, const Request& request);
[[nodiscard]] Findings gather_from_cluster(Options options, const Request& request);

/// Hands each document of the file to `take`, and names the place of whatever goes wrong.
void read_input(const std::string& path, const std::function<void(json::Node)>& take);
kubeapi::ConfigMapValue::Reply read_value(Cluster& cluster, const std::string& where, const std::string& name,
                                          std::string_view key);
/// The ledger and its namespace: the one that was given, else the context's, else that of a usual install.
std::pair<kubeapi::ConfigMapValue::Reply, std::string> find_ledger(Cluster& cluster, const Options& options);

}  // namespace exporter
