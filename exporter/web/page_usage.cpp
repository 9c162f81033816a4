// The bill of `report`, as a page and as CSV.
#include <fmt/core.h>

#include <algorithm>

#include "exporter/gather/bill_query.hpp"
#include "exporter/options/checks.hpp"
#include "exporter/render/bill_output.hpp"
#include "exporter/render/svg.hpp"
#include "exporter/render/text.hpp"
#include "exporter/web/visit.hpp"
#include "metrics/summary/columns.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::text;
using metrics::Bill;
using metrics::Line;

constexpr std::size_t lines_on_a_page = 100;
/// Keeps a page within 32 MiB. The command has no such limit.
constexpr std::size_t max_bill_lines = 20'000;
constexpr std::size_t max_pictures = 3;
constexpr std::chrono::days longest_picture{400};

/// The query, as the options of `report`, and the book that answers it.
class UsageQuery {
 public:
  explicit UsageQuery(Visit& visit) : visit_(visit) {
    const auto& query = visit.query;
    options_.dashes = "";
    options_.from = query["from"];
    options_.to = query["to"];
    options_.by = flags::entries({query["by"]});
    options_.selection.namespaces = flags::entries({query["namespace"]});
    for (const auto& where : options_.selection.namespaces) flags::check_name("namespace", where, true);
    if (!query["user"].empty()) options_.user = query["user"];
    if (!query["selector"].empty()) {
      options_.selector = metrics::LabelSelector::parse(query["selector"]);
      if (!options_.selector)
        flags::reject("selector", query["selector"], "a label selector such as team=speech");
    }
    // A query that makes no sense is refused before anything is read.
    static_cast<void>(range_of(options_, visit.now()));
    static_cast<void>(request_of(options_, nullptr));
    try {
      if (!visit.options.prices.empty()) prices_ = prices_in(visit.options.prices);
    } catch (const UsageError& error) {
      visit.warnings.push_back(
          fmt::format("There are no costs, since the prices cannot be read: {}.", error.what()));
    }
    if (!visit.snapshot->committed) throw std::runtime_error("The ledger has not been read yet.");
    books_ = books_of_server(visit.reader, visit.options, visit.engine.ledger().settled_state());
  }

  [[nodiscard]] const Books& books() const { return books_; }
  [[nodiscard]] Bill bill() { return bill_by(options_); }
  [[nodiscard]] Bill bill_by_day() {
    auto options = options_;
    options.by = {"day"};
    return bill_by(options);
  }

 private:
  Bill bill_by(const ReportOptions& options) {
    auto request = request_of(options, prices_ ? &*prices_ : nullptr);
    request.max_lines = max_bill_lines;
    request.pause = [this] { visit_.reader.pause(); };
    return bill_of(books_, options, std::move(request));
  }

  Visit& visit_;
  ReportOptions options_;
  std::optional<metrics::Prices> prices_;
  Books books_{};
};

/// One picture for each of the resources that were held most, since hours of different resources do not add
/// up.
Markup day_pictures(const Visit& visit, const Bill& bill) {
  std::map<std::string, std::map<std::string, std::uint64_t>> by_resource;
  std::map<std::string, std::uint64_t> sums;
  for (const auto& line : bill.lines) {
    by_resource[line.cells.at(1)][line.cells.at(0)] += line.time;
    sums[line.cells.at(1)] += line.time;
  }
  std::vector<std::pair<std::string, std::uint64_t>> largest(sums.begin(), sums.end());
  std::ranges::stable_sort(largest, std::greater(), [](const auto& sum) { return sum.second; });
  const auto until = std::min(bill.range.back().until, metrics::month_of(visit.now(), 1));
  const auto from = std::max(bill.range.front().from, until - longest_picture);
  Markup pictures;
  for (const auto& [resource, sum] : std::span(largest).first(std::min(largest.size(), max_pictures))) {
    auto& times = by_resource[resource];
    std::vector<html::Segment> days;
    std::vector<std::string> urls;
    std::uint64_t highest = 0;
    for (auto day = from; day < until; day = metrics::day_of(day, 1)) {
      const auto date = metrics::day_text(day);
      highest = std::max(highest, times[date]);
      days.push_back({"used", fmt::format("{}: {} hours", date, metrics::hours_text(times[date], 1)),
                      static_cast<double>(times[date])});
      urls.push_back(visit.url_with({{"from", date}, {"to", date}, {"page", ""}}));
    }
    const auto undated = times[std::string(metrics::not_itemised)];
    pictures +=
        element("h2", text(resource) + element("span", fmt::format(" · by day, up to {} hours",
                                                                   metrics::hours_text(highest, 1)))) +
        html::columns(days, urls) +
        element("div",
                element("span", metrics::day_text(from)) +
                    element("span", metrics::day_text(metrics::day_of(until, -1))),
                "axis") +
        html::aside(undated > 0 ? fmt::format("{} more hours are not itemised by day.",
                                              metrics::hours_text(undated, 1))
                                : "");
  }
  return pictures;
}

/// Each cell that a bill can be narrowed by leads to its jobs, and a job to its page.
Markup bill_cell(const Visit& visit, const Bill& bill, const Line& line, std::size_t column) {
  const auto cell = [&](std::string_view title) {
    const auto found = std::ranges::find(bill.columns, title);
    return found != bill.columns.end() ? line.cells.at(static_cast<std::size_t>(found - bill.columns.begin()))
                                       : visit.query[title];
  };
  const auto& title = bill.columns.at(column);
  const auto& value = line.cells.at(column);
  if (value.empty() || value == metrics::not_itemised || value == metrics::folded) return text(value);
  if (title == "job") {
    const auto where = cell("namespace");
    const bool has_page = !where.empty() && where.find(',') == std::string::npos && !cell("uid").empty();
    return has_page ? visit.job_link({metrics::Uid::of(cell("uid")), {}, where, value, {}})
                    : html::link(visit.url("jobs", {{"q", value}}), value);
  }
  const auto named = metrics::Column::named(title);
  // The line's other columns stay, so that its jobs add up to it.
  auto by = bill.columns;
  std::erase_if(by, [](const auto& one) { return one == "kind" || one == "uid" || one == "resource"; });
  const auto with_jobs = joined(flags::entries({joined(by, ",") + ",namespace,job"}), ",");
  const auto narrowed = [&](const std::string& key, const std::string& to) {
    const auto day = metrics::parse_day(cell("day")) ? cell("day") : "";
    return html::link(visit.url_with({{"from", day.empty() ? visit.query["from"] : day},
                                      {"to", day.empty() ? visit.query["to"] : day},
                                      {"by", with_jobs},
                                      {"sort", ""},
                                      {"page", ""},
                                      {key, to}}),
                      value);
  };
  if (title == "namespace" || title == "user") return narrowed(title, value);
  if (title == "day") return narrowed("from", value);
  return named.field == metrics::Column::Field::label ? narrowed("selector", named.label + '=' + value)
                                                      : text(value);
}

void sort_lines(Bill& bill, const Query& query) {
  auto keys = bill.columns;
  keys.insert(keys.end(), {"hours", "cost"});
  const auto sort = query.sort(keys, {.key = "hours", .reverse = true});
  const auto column = static_cast<std::size_t>(std::ranges::find(keys, sort.key) - keys.begin());
  const auto before = [&](const Line& a, const Line& b) {
    return column < a.cells.size() ? a.cells[column] < b.cells[column]
           : sort.key == "hours"   ? a.time < b.time
                                   : a.cost < b.cost;
  };
  std::ranges::stable_sort(
      bill.lines, [&](const Line& a, const Line& b) { return sort.reverse ? before(b, a) : before(a, b); });
}

Markup line_table(const Visit& visit, Bill& bill) {
  sort_lines(bill, visit.query);
  const auto first =
      std::min(bill.lines.size(), (visit.query.number("page", max_pages) - 1) * lines_on_a_page);
  if (bill.lines.empty()) return element("p", "No accelerator was held in the time that is metered.", "dim");
  const bool priced =
      std::ranges::any_of(bill.totals, [](const Line& line) { return line.cost.has_value(); });
  std::vector<html::Column> columns;
  for (const auto& title : bill.columns) {
    if (title != "uid") columns.push_back(visit.sortable(title, title));
  }
  columns.push_back(visit.sortable("hours", "hours", true));
  if (priced)
    columns.push_back(
        visit.sortable(bill.currency.empty() ? "cost" : "cost (" + bill.currency + ")", "cost", true));
  std::vector<html::Cells> rows;
  const auto add_figures = [&](const Line& line, const char* weight) {
    rows.back().push_back(element(weight, metrics::hours_text(line.time, 2)));
    if (priced)
      rows.back().push_back(element(weight, line.cost ? metrics::money_text(*line.cost) : "no price"));
  };
  for (const auto& line :
       std::span(bill.lines).subspan(first, std::min(bill.lines.size() - first, lines_on_a_page))) {
    auto& row = rows.emplace_back();
    for (std::size_t column = 0; column < bill.columns.size(); ++column) {
      if (bill.columns[column] != "uid") row.push_back(bill_cell(visit, bill, line, column));
    }
    add_figures(line, "span");
  }
  for (const auto& total : bill.totals) {
    auto& row = rows.emplace_back(columns.size() - (priced ? 2 : 1));
    row.front() = element("b", "Total ");
    row.back() += element("b", total.cells.front());
    add_figures(total, "b");
  }
  return html::table(columns, rows) + visit.pager(bill.lines.size(), lines_on_a_page);
}

Markup usage_form(const Visit& visit, const Bill& bill, const metrics::BookCopy& book) {
  const auto& query = visit.query;
  std::vector<std::string> splits{
      "namespace,model", "namespace", "namespace,job", "user",      "day",  "month",
      "queue",           "activity",  "model",         "framework", "owner"};
  for (const auto& entry : book.identity.label_keys) splits.push_back(entry.first);
  Markup months;
  for (const auto month : book.months()) {
    months += html::link(
        visit.url_with({{"from", metrics::day_text(month)},
                        {"to", metrics::day_text(metrics::day_of(metrics::month_of(month, 1), -1))},
                        {"page", ""}}),
        metrics::month_text(month));
  }
  return html::form(visit.url("usage"),
                    {{"from", "From", metrics::day_text(bill.range.front().from), "date"},
                     {"to", "To", metrics::day_text(metrics::day_of(bill.range.back().until, -1)), "date"},
                     {"by", "By", query["by"].empty() ? splits.front() : query["by"], "", splits},
                     {"namespace", "Namespace", query["namespace"]},
                     {"user", "User", query["user"]},
                     {"selector", "Cost labels, as team=x", query["selector"]}}) +
         element("nav", months, "choices");
}

}  // namespace

Content usage_page(Visit& visit) {
  UsageQuery usage(visit);
  const auto pictures = day_pictures(visit, usage.bill_by_day());
  auto bill = usage.bill();
  Markup notes;
  for (const auto& note : bill.notes) notes += element("li", note + '.');
  auto arguments = fmt::format("report --from={} --to={}", metrics::day_text(bill.range.front().from),
                               metrics::day_text(metrics::day_of(bill.range.back().until, -1)));
  for (const auto* key : {"by", "namespace", "user", "selector"}) {
    if (!visit.query[key].empty()) arguments += fmt::format(" --{}={}", key, shell_word(visit.query[key]));
  }
  const auto csv = html::tag(
      "a",
      {{"href", visit.root + "usage.csv" + visit.query.with({{"sort", ""}, {"page", ""}, {"refresh", ""}})},
       {"download", "usage.csv"}},
      text("Download as CSV"));
  return {"Usage", usage_form(visit, bill, usage.books().books.front()) + pictures +
                       element("h2", "Hours held") + line_table(visit, bill) + element("ul", notes, "dim") +
                       element("p", csv) + (visit.options.read_only ? Markup() : visit.command(arguments))};
}

/// A file has no room for a note, so a bill that lacks its sums or its prices is refused.
Content usage_csv(Visit& visit) {
  const auto known = visit.warnings.size();
  UsageQuery usage(visit);
  if (visit.warnings.size() > known) throw std::runtime_error(visit.warnings.back());
  if (!usage.books().faults.empty())
    throw std::runtime_error("Hours may be missing: " + usage.books().faults.front());
  return {{}, {bill_csv(usage.bill())}};
}

}  // namespace exporter::site
