#include "exporter/render/bill_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "exporter/render/text.hpp"
#include "json/timestamp.hpp"

namespace exporter {

std::string bill_table(const metrics::Bill& bill) {
  const bool priced =
      std::ranges::any_of(bill.totals, [](const metrics::Line& line) { return line.cost.has_value(); });
  std::vector<Row> rows{bill.columns};
  rows.front().emplace_back("hours");
  if (priced) rows.front().push_back(bill.currency.empty() ? "cost" : "cost (" + bill.currency + ")");
  if (bill.shares_idle) rows.front().emplace_back("idle_cost");
  for (auto& title : rows.front())
    std::ranges::transform(title, title.begin(), [](char c) {
      return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    });
  const auto add = [&](Row row, const metrics::Line& line) {
    row.push_back(metrics::hours_text(line.time, 2));
    if (priced) row.push_back(line.cost ? metrics::money_text(*line.cost) : "-");
    if (bill.shares_idle) row.push_back(line.idle_cost ? metrics::money_text(*line.idle_cost) : "-");
    rows.push_back(std::move(row));
  };
  for (const auto& line : bill.lines) add(line.cells, line);
  for (const auto& total : bill.columns.size() > 1 ? bill.totals : std::vector<metrics::Line>()) {
    Row row(bill.columns.size(), " ");
    row.front() = "TOTAL";
    row.back() = total.cells.front();
    add(std::move(row), total);
  }
  // Figures line up at the right.
  for (auto column = bill.columns.size(); column < rows.front().size(); ++column) {
    std::size_t widest = 0;
    for (const auto& row : rows) widest = std::max(widest, row[column].size());
    for (auto& row : rows) row[column].insert(0, widest - row[column].size(), ' ');
  }
  auto text = bill.lines.empty() ? "No accelerator was held.\n" : text_table(std::move(rows));
  text += '\n';
  for (const auto& note : bill.notes) text += "Note: " + printable(note) + ".\n";
  return text;
}

std::string bill_csv(const metrics::Bill& bill) {
  const auto money = [](const auto& cost) { return cost ? metrics::money_text(*cost) : std::string(); };
  auto text =
      fmt::format("{},hours,cost{}\n", fmt::join(bill.columns, ","), bill.shares_idle ? ",idle_cost" : "");
  for (const auto& line : bill.lines) {
    for (const auto& cell : line.cells) text += csv_cell(cell) + ',';
    text += fmt::format("{},{}{}\n", metrics::hours_text(line.time, metrics::exact_decimals),
                        money(line.cost), bill.shares_idle ? ',' + money(line.idle_cost) : "");
  }
  return text;
}

std::vector<std::string> focus_columns() {
  return {"cluster", "month", "day", "namespace", "job", "user", "(tags)", "model", "capacity"};
}

std::string bill_focus(const metrics::Bill& bill) {
  constexpr unsigned decimals = 10;
  std::string text =
      "BilledCost,EffectiveCost,ListCost,ContractedCost,BillingCurrency,BillingAccountId,BillingAccountName,"
      "BillingPeriodStart,BillingPeriodEnd,ChargePeriodStart,ChargePeriodEnd,ChargeCategory,ChargeClass,"
      "ChargeFrequency,ChargeDescription,InvoiceId,InvoiceIssuerName,ProviderName,PublisherName,"
      "ServiceCategory,"
      "ServiceSubcategory,ServiceName,PricingQuantity,PricingUnit,ConsumedQuantity,ConsumedUnit,SubAccountId,"
      "SubAccountName,ResourceId,ResourceName,ResourceType,Tags,x_User,x_Resource,x_Model,x_Capacity\n";
  for (const auto& line : bill.lines) {
    const auto cell = [&](std::string_view column) {
      return line.cells.at(
          static_cast<std::size_t>(std::ranges::find(bill.columns, column) - bill.columns.begin()));
    };
    const auto month = metrics::parse_month(cell("month")).value_or(metrics::Time());
    const auto day = metrics::parse_day(cell("day"));
    const auto cost = metrics::money_text(line.cost.value_or(0), decimals);
    const auto hours = metrics::hours_text(line.time, decimals);
    const auto cluster = cell("cluster");
    const Row row{cost,
                  cost,
                  cost,
                  cost,
                  bill.currency,
                  cluster,
                  cluster,
                  json::time_text(month),
                  json::time_text(metrics::month_of(month, 1)),
                  json::time_text(day.value_or(month)),
                  json::time_text(day ? metrics::day_of(*day, 1) : metrics::month_of(month, 1)),
                  "Usage",
                  "",
                  "Usage-Based",
                  "Hours of " + cell("resource"),
                  "",
                  cluster,
                  cluster,
                  cluster,
                  "AI and Machine Learning",
                  "Other (AI and Machine Learning)",
                  "Kubernetes accelerators",
                  hours,
                  "GPU-Hours",
                  hours,
                  "GPU-Hours",
                  cell("namespace"),
                  cell("namespace"),
                  cell("uid"),
                  cell("uid").empty() ? "" : cell("job"),
                  cell("kind"),
                  cell("(tags)"),
                  cell("user"),
                  cell("resource"),
                  cell("model"),
                  cell("capacity")};
    text += joined(row, ",", csv_cell) + '\n';
  }
  return text;
}

}  // namespace exporter
