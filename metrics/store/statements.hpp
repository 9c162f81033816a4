#pragma once

#include <set>
#include <string>
#include <string_view>

#include "metrics/ledger/records.hpp"
#include "metrics/store/bytes.hpp"

/// The stored form of statements, which docs/ledger-format.md specifies. The readers throw `FormatError`.
namespace metrics {

[[nodiscard]] std::string pack(const Statement& statement);
[[nodiscard]] inline std::size_t packed_size(const Statement& statement) { return pack(statement).size(); }
/// The workloads whose rows are wanted, besides the rows that have lost theirs. Null for all.
using RowFilter = const std::set<Uid>*;
[[nodiscard]] Statement unpack_statement(std::string_view bytes, RowFilter only = nullptr);
/// Reads a month as 0.3 stored it, but for its `start`.
[[nodiscard]] Statement unpack_month_of_0_3(std::string_view bytes);

void write_identity(ByteWriter& out, const BookIdentity& identity);
[[nodiscard]] BookIdentity read_identity(ByteReader& in);

/// The ledger's book, which loses detail as far as it must to fit into `room` bytes.
[[nodiscard]] std::string pack_book(const LedgerState& state, std::size_t room);
/// `state` must have the records that the book was packed beside.
[[nodiscard]] Book unpack_book(std::string_view bytes, const LedgerState& state);

}  // namespace metrics
