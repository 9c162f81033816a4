#pragma once

#include <string>
#include <vector>

#include "exporter/client/reader.hpp"
#include "metrics/summary/book_copy.hpp"

/// Reads a cluster's ledger and its book. The reader must outlive the books, whose pages are fetched on
/// demand.
namespace exporter {

struct Books {
  /// One for each cluster.
  std::vector<metrics::BookCopy> books;
  /// The ledgers and sums that cannot be read, so that hours may be missing.
  std::vector<std::string> faults;
  /// For files, the latest time that they know of.
  metrics::Time now;
  std::shared_ptr<Reader> own_reader{};
};

/// The ledger and its namespace: the one that was given, else the context's, else that of a usual install.
std::pair<kubeapi::ConfigMapValue::Reply, std::string> find_ledger(Reader& reader, const Options& options);
/// Empty if the ConfigMap was read.
[[nodiscard]] std::string why_unread(const kubeapi::ConfigMapValue::Reply& reply, const std::string& path);

/// With the stored ledger.
[[nodiscard]] Books books_of_cluster(Reader& reader, const Options& options);
/// With the server's own ledger, which is copied before anything is fetched.
[[nodiscard]] Books books_of_server(Reader& reader, const Options& options,
                                    const metrics::LedgerState& ledger);

void add_ledger(metrics::BookCopy& book, const metrics::LedgerState& state);
void add_sums(metrics::BookCopy& book, const metrics::Volume& sums);

}  // namespace exporter
