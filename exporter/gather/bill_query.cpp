#include "exporter/gather/bill_query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <system_error>

#include "exporter/render/bill_output.hpp"
#include "json/node.hpp"
#include "kubeapi/base/file.hpp"
#include "metrics/summary/columns.hpp"

namespace exporter {
namespace {

std::vector<std::string> columns_of(const ReportOptions& options) {
  using Words = std::vector<std::string>;
  if (options.output == "focus") return focus_columns();
  if (options.by.empty()) return options.capacity ? Words{"use", "model"} : Words{"namespace", "model"};
  const auto known =
      options.capacity ? Words{"use", "model", "capacity", "month", "cluster", "resource"}
                       : Words{"namespace", "job",   "user",     "day",   "month",    "cluster", "framework",
                               "owner",     "queue", "activity", "model", "capacity", "resource"};
  const auto is_of_a_key = [](char c) {
    return metrics::is_alphanumeric(c) || std::string_view("-_./").find(c) != std::string_view::npos;
  };
  for (const auto& column : options.by) {
    const bool label = !options.capacity && std::ranges::all_of(column, is_of_a_key) &&
                       metrics::Column::named(column).field == metrics::Column::Field::label;
    if (!label && std::ranges::count(known, column) == 0) {
      throw UsageError(fmt::format("{}by: \"{}\" is not one of {}{}", options.dashes, column,
                                   fmt::join(known, ", "),
                                   options.capacity ? "" : ", or a cost label such as label_team"));
    }
  }
  return options.by;
}

metrics::Time day_in(std::string_view dashes, std::string_view flag, const std::string& text) {
  const auto day = metrics::parse_day(text);
  if (!day) throw UsageError(fmt::format("{}{}: \"{}\" is not a day such as 2027-01-31", dashes, flag, text));
  return *day;
}

}  // namespace

metrics::Prices prices_in(const std::string& path) {
  try {
    return metrics::read_prices(kubeapi::read_file(path, std::size_t{1} << 20U));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_too_large) throw UsageError(path + " is larger than 1 MiB");
    throw UsageError(fmt::format("cannot read {}", error.what()));
  } catch (const json::Error& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  }
}

metrics::Spans range_of(const ReportOptions& options, metrics::Time today) {
  metrics::Spans range;
  for (const auto& text : options.months) {
    const auto month = metrics::parse_month(text);
    if (!month) throw UsageError(fmt::format("--month: \"{}\" is not a month such as 2027-01", text));
    add_span(range, metrics::whole_month(*month).front());
  }
  if (options.from.empty() && options.to.empty()) return range;
  const auto to = options.to.empty() ? metrics::day_of(today) : day_in(options.dashes, "to", options.to);
  const auto from =
      options.from.empty() ? metrics::month_of(to) : day_in(options.dashes, "from", options.from);
  if (from > to && !options.to.empty())
    throw UsageError(fmt::format("the range is backwards: {0}from={1} is after {0}to={2}", options.dashes,
                                 options.from, options.to));
  return {{from, metrics::day_of(std::max(from, to), 1)}};
}

metrics::BillRequest request_of(const ReportOptions& options, const metrics::Prices* prices) {
  return {{},     columns_of(options), options.capacity, options.selection.namespaces,
          prices, options.user,        options.selector, options.share_idle};
}

metrics::Bill bill_of(Books& books, const ReportOptions& options, metrics::BillRequest request) {
  request.range = range_of(options, books.now);
  if (request.range.empty()) request.range = metrics::whole_month(books.now);
  try {
    auto bill = metrics::make_bill(books.books, request);
    bill.notes.insert(bill.notes.end(), books.faults.begin(), books.faults.end());
    bill.closed = bill.closed && books.faults.empty();
    return bill;
  } catch (const metrics::UnknownColumn& error) {
    throw UsageError(fmt::format("{}by: {}", options.dashes, error.what()));
  } catch (const metrics::BillError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace exporter
