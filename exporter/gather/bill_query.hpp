#pragma once

#include "exporter/gather/books.hpp"
#include "metrics/summary/bill.hpp"

/// From the options of `report`, or of the page of usage, to a bill. Options that make no sense are a
/// `UsageError`.
namespace exporter {

[[nodiscard]] metrics::Prices prices_in(const std::string& path);
/// Empty if the options name no time.
[[nodiscard]] metrics::Spans range_of(const ReportOptions& options, metrics::Time today);
/// Without its range, which follows from the books' time. `prices` may be null.
[[nodiscard]] metrics::BillRequest request_of(const ReportOptions& options, const metrics::Prices* prices);
/// Of this month, unless the options name a time. The bill notes what could not be read.
[[nodiscard]] metrics::Bill bill_of(Books& books, const ReportOptions& options, metrics::BillRequest request);

}  // namespace exporter
