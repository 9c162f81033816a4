#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "metrics/summary/book_copy.hpp"
#include "metrics/summary/job_filter.hpp"
#include "metrics/summary/prices.hpp"

namespace metrics {

/// Accelerator time times a price, which does not fit into 64 bits.
__extension__ using Money = unsigned __int128;

/// The books cannot answer the request as it is put.
class BillError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A column of the request is no cost label of the books either.
class UnknownColumn : public BillError {
 public:
  using BillError::BillError;
};

/// Either all of its time has a price, or none has.
struct Line {
  /// One for each column, and then the resource.
  std::vector<std::string> cells{};
  /// Thousandths of a device times seconds.
  std::uint64_t time = 0;
  std::optional<Money> cost{};
  /// Its share of what stood idle or down, if that was asked for and has a price.
  std::optional<Money> idle_cost{};
};

/// A range of days, added up by the columns that were asked for.
struct Bill {
  Spans range;
  /// With `resource` last.
  std::vector<std::string> columns{};
  std::string currency{};
  std::vector<Line> lines{};
  /// For each resource.
  std::vector<Line> totals{};
  Stamp since{};
  Stamp until{};
  std::uint64_t gap_seconds = 0;
  /// Every book has been metered past the range, and its sums were there to read.
  bool closed = true;
  bool shares_idle = false;
  bool knows_capacity = false;
  /// Caveats, which belong with the bill wherever it is shown.
  std::vector<std::string> notes{};

  [[nodiscard]] bool is_priced() const {
    return std::ranges::all_of(totals, [](const Line& line) { return line.cost.has_value(); });
  }
};

struct BillRequest {
  /// Whole days.
  Spans range;
  std::vector<std::string> by;
  /// Of what the nodes had, and not only of what was held.
  bool capacity = false;
  /// Empty for all.
  std::vector<std::string> namespaces{};
  const Prices* prices = nullptr;
  std::optional<std::string> user{};
  std::optional<LabelSelector> selector{};
  bool share_idle = false;
  /// A bill with more lines is refused.
  std::size_t max_lines = SIZE_MAX;
  /// If set, it is called after each page and every thousand rows, so that a server can do other work
  /// meanwhile.
  std::function<void()> pause{};
};

/// Throws `BillError`.
[[nodiscard]] Bill make_bill(std::span<BookCopy> books, const BillRequest& request);
[[nodiscard]] std::string to_json(const Bill& bill);

/// Enough to tell single seconds apart.
inline constexpr unsigned exact_decimals = 4;
/// Rounded to this many decimals, and no earlier.
[[nodiscard]] std::string hours_text(std::uint64_t time, unsigned decimals);
[[nodiscard]] std::string money_text(Money cost, unsigned decimals = 2);

}  // namespace metrics
