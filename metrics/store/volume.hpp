#pragma once

#include <span>

#include "metrics/store/statements.hpp"

namespace metrics {

/// A statement that is only unpacked when it is needed.
struct PackedStatement {
  Stamp start;
  /// The end of its metered time.
  Stamp until;
  std::uint64_t id = 0;
  std::string bytes{};

  bool operator==(const PackedStatement&) const = default;
};

[[nodiscard]] PackedStatement packed(const Statement& statement);

/// Statements of one book, as a ConfigMap or a file holds them: the sums of months, or pages.
struct Volume {
  BookIdentity identity{};
  std::vector<PackedStatement> statements{};

  bool operator==(const Volume&) const = default;
};

[[nodiscard]] std::string encode_volume(const Volume& volume);
/// Also reads the closed months of 0.3, which have no identity. Throws `FormatError`.
[[nodiscard]] Volume decode_volume(std::string_view bytes);

/// The id of the ledger's book. That of a book which 0.3 began follows from the ledger's creation time, so
/// that backups from before and after an upgrade count once. Zero if the book has none yet.
[[nodiscard]] Uid book_id(const LedgerState& state);

/// Whether the ledger has metered time that it no longer has a page of, and that the sums should have.
[[nodiscard]] bool has_archived(const LedgerState& state);

/// What `add_to_sums` had to leave out.
struct SumsLosses {
  /// The months that there was no room for.
  std::vector<Time> months;
  /// The days of the pages whose time other pages cover, wholly or in part.
  std::vector<Time> pages;
};

/// Adds closed pages to the sums of their months, unless those have them.
SumsLosses add_to_sums(Volume& sums, std::span<const Statement> pages);
/// The same for the pages of a volume. Throws `FormatError`.
void add_pages_to_sums(Volume& sums, const Volume& pages);
/// The time that the sums cover, from the month of `since` on.
[[nodiscard]] Spans covered_by(const Volume& sums, Time since);

}  // namespace metrics
