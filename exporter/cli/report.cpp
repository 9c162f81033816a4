#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "exporter/cli/commands.hpp"
#include "exporter/cli/export.hpp"
#include "exporter/cli/gather_books.hpp"
#include "exporter/cli/output.hpp"
#include "exporter/gather/bill_query.hpp"
#include "exporter/render/bill_output.hpp"

namespace exporter {
namespace {

/// Throws unless some book has a month of the range.
void check_range(const Books& books, const metrics::Spans& range) {
  std::set<std::string> months;
  for (const auto& book : books.books) {
    for (const auto month : book.months()) {
      if (!within(range, metrics::whole_month(month)).empty()) return;
      months.insert(metrics::month_text(month));
    }
  }
  auto text =
      months.empty()
          ? std::string("There is none yet, which needs an exporter of 0.3 or later that watches pods")
          : fmt::format("There are statements of {}", fmt::join(months, ", "));
  if (std::ranges::all_of(books.books,
                          [](const auto& book) { return book.sums.empty() && !book.fetch_pages; }))
    text += ". Closed days are in a second ConfigMap, which is not at hand";
  for (const auto& fault : books.faults) text += ". " + fault;
  throw std::runtime_error(
      fmt::format("there is no statement of {}. {}", metrics::month_text(range.front().from), text));
}

void check_focus(metrics::Bill& bill) {
  for (char& c : bill.currency) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  if (bill.currency.size() != 3 ||
      !std::ranges::all_of(bill.currency, [](char c) { return c >= 'A' && c <= 'Z'; }))
    throw UsageError("-o focus needs the price file to name its currency by a code such as USD");
  if (bill.is_priced()) return;
  std::erase_if(bill.notes,
                [](const std::string& note) { return note.find("have no price") == std::string::npos; });
  throw UsageError(fmt::format("-o focus needs a price for every hour: {}", fmt::join(bill.notes, "; ")));
}

}  // namespace

int run(const ReportOptions& options) {
  // A bad range is refused before anything is read.
  const auto months = range_of(options, {});
  const auto prices = options.prices.empty() ? std::nullopt : std::optional(prices_in(options.prices));
  const auto request = request_of(options, prices ? &*prices : nullptr);
  auto books = gather_books(options);
  if (!options.export_to.empty()) return export_books(books, months, options.export_to);
  auto bill = bill_of(books, options, request);
  check_range(books, bill.range);
  if (options.capacity && !bill.knows_capacity) {
    throw std::runtime_error(fmt::format(
        "the capacity of {} is not known: that needs an exporter that watches all pods and may read Nodes",
        metrics::month_text(bill.range.front().from)));
  }
  const bool is_csv = options.output == "csv" || options.output == "focus";
  if (options.output == "json") {
    print_structured(to_json(bill), options.output);
  } else if (options.output == "focus") {
    check_focus(bill);
    std::cout << bill_focus(bill);
  } else {
    std::cout << (is_csv ? bill_csv(bill) : bill_table(bill));
  }
  finish_output(is_csv ? bill.notes : std::vector<std::string>());
  return options.exit_code && (!bill.closed || (prices && !bill.is_priced())) ? 3 : 0;
}

}  // namespace exporter
