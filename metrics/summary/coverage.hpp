#pragma once

#include <string>
#include <vector>

#include "metrics/summary/bill.hpp"

/// What a bill says of the time that it covers.
namespace metrics {

/// Such as `2027-01`, or `2027-01-03 to 2027-01-09`.
[[nodiscard]] std::string range_text(const Spans& range);

/// Adds to `bill` how far one book has been metered, and returns the notes on that. `shown` has the heads of
/// the book's statements within the range.
[[nodiscard]] std::vector<std::string> add_coverage(Bill& bill, const BookCopy& book,
                                                    const BillRequest& request, const Statement& shown);

}  // namespace metrics
