#pragma once

#include "exporter/gather/books.hpp"
#include "metrics/store/format.hpp"
#include "metrics/summary/book_copy.hpp"

/// Reads what the exporter has stored: from the files that the options name, else from the cluster.
namespace exporter {

struct FoundLedger {
  metrics::StoredLedger ledger;
  std::size_t ledger_bytes = 0;
};

[[nodiscard]] FoundLedger gather_ledger(const CommandOptions& options);

[[nodiscard]] Books gather_books(const CommandOptions& options);

}  // namespace exporter
