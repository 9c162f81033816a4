#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/ledger/history.hpp"

/// One namespace's job history as it is stored: a JSON object a line, compressed with gzip.
namespace exporter {

inline constexpr std::string_view history_name = "training-job-history";
inline constexpr std::string_view history_key = "jobs.jsonl.gz";
/// Of the lines, before they are compressed.
inline constexpr std::size_t max_history_bytes = 1'000'000;

struct History {
  std::vector<metrics::JobSummary> entries{};
  /// Why some of the file cannot be read. Empty if all of it can.
  std::string damage{};
  /// When a damaged file was last written over.
  metrics::Stamp repaired{};
  /// The latest update of an entry that went for lack of room.
  metrics::Stamp full_until{};
};

/// A tenant may edit the file, so a line that is not an entry of that namespace is damage.
[[nodiscard]] History read_history(std::string_view file, const metrics::Symbol& job_namespace);

/// Empty unless entries may be missing for damage.
[[nodiscard]] std::string damage_note(const History& history, const metrics::Symbol& job_namespace);

/// The file of `history` with `updates`, less the entries that are too old or have no room.
[[nodiscard]] std::string with_updates(History history, std::span<const metrics::JobSummary> updates,
                                       metrics::Time now);

}  // namespace exporter
