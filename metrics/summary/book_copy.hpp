#pragma once

#include <functional>

#include "metrics/store/statements.hpp"
#include "metrics/store/volume.hpp"

namespace metrics {

/// A page of the ring or of an export, which is only read when it is needed.
struct StoredPage {
  Stamp day;
  std::uint64_t id = 0;
  /// Throws `std::runtime_error`, which names the page. It may give more rows than are wanted.
  std::function<Statement(RowFilter)> read;
  /// An open page is expected to be overtaken.
  bool is_closed = true;
};

/// All that a reader has of one cluster's book, from any number of copies of its parts.
struct BookCopy {
  BookIdentity identity{};
  std::vector<PackedStatement> sums{};
  /// From ledgers.
  std::vector<Statement> closed{};
  std::vector<Statement> open{};
  /// When the earliest of those ledgers began to meter.
  Stamp began{};
  std::vector<StoredPage> pages{};
  /// Adds to `pages` those that are costly to get. It is called once at most.
  std::function<void(BookCopy&)> fetch_pages{};
  /// What was found damaged, missing or overlapping.
  std::vector<std::string> notes{};

  /// The newest ledger must come first.
  void add(const Book& book);
  void add(const BookIdentity& other);
  void add_pages(Volume volume);
  /// The cluster's name, else the start of the book's id.
  [[nodiscard]] std::string name() const;
  /// The first second of each month that it has hours of.
  [[nodiscard]] std::set<Time> months() const;
  /// The time up to which it has been metered.
  [[nodiscard]] Stamp until() const;
};

struct MonthRead {
  /// The whole month, with each second once.
  Statement sums;
  /// The part of `sums` that no page was found for.
  Statement rest;
};

/// Hands each page of the month to `take`, oldest first, if `wants_pages` says so of its sums. Those pages
/// and the rest always add up to the sums, so the rest also has the rows that `only` leaves out.
MonthRead read_month(BookCopy& book, Time month, const std::function<bool(const Statement&)>& wants_pages,
                     const std::function<void(const Statement&)>& take, RowFilter only = nullptr);

}  // namespace metrics
