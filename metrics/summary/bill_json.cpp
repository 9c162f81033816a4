// Writes a bill as JSON, and its hours and money as text.

#include <fmt/format.h>

#include "json/writer.hpp"
#include "metrics/summary/bill.hpp"

namespace metrics {
namespace {

constexpr std::uint64_t one_hour = one_device * 3'600;

std::string decimal_text(Money value, Money unit, unsigned decimals) {
  std::uint64_t scale = 1;
  for (unsigned i = 0; i < decimals; ++i) scale *= 10;
  const auto rounded = (value * scale + unit / 2) / unit;
  return fmt::format("{}.{:0{}}", rounded / scale, static_cast<std::uint64_t>(rounded % scale), decimals);
}

std::string lines_json(const Bill& bill, std::span<const std::string> columns,
                       const std::vector<Line>& lines) {
  return json::array(lines, [&](const Line& line) {
    json::Object object;
    for (std::size_t i = 0; i < columns.size(); ++i) object.text(columns[i], line.cells[i]);
    object.raw("hours", hours_text(line.time, exact_decimals));
    object.raw("cost", line.cost ? money_text(*line.cost) : "null");
    if (bill.shares_idle) object.raw("idle_cost", line.idle_cost ? money_text(*line.idle_cost) : "null");
    return object.str();
  });
}

}  // namespace

std::string to_json(const Bill& bill) {
  const auto from = bill.range.front().from;
  const auto to = day_of(bill.range.back().until, -1);
  json::Object object;
  object.text_or_null("month", month_of(from) == month_of(to) ? month_text(from) : "");
  object.text("from", day_text(from)).text("to", day_text(to)).flag("closed", bill.closed);
  object.time("since", bill.since).time("until", bill.until);
  object.raw("gap_seconds", std::to_string(bill.gap_seconds)).text_or_null("currency", bill.currency);
  object.raw("rows", lines_json(bill, bill.columns, bill.lines));
  object.raw("totals", lines_json(bill, std::span(bill.columns).last(1), bill.totals));
  return object.raw("notes", json::array(bill.notes, json::quote)).str();
}

std::string hours_text(std::uint64_t time, unsigned decimals) {
  return decimal_text(time, one_hour, decimals);
}

std::string money_text(Money cost, unsigned decimals) {
  return decimal_text(cost, Money{one_hour} * price_unit, decimals);
}

}  // namespace metrics
