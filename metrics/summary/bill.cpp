#include "metrics/summary/bill.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "metrics/summary/columns.hpp"
#include "metrics/summary/coverage.hpp"

namespace metrics {
namespace {

/// A resource and a model, within which idle time is shared out.
using Pool = std::pair<Symbol, Symbol>;

void add_to(Line& sum, const Line& line) {
  sum.time += line.time;
  if (line.cost) sum.cost = sum.cost.value_or(0) + *line.cost;
  if (line.idle_cost) sum.idle_cost = sum.idle_cost.value_or(0) + *line.idle_cost;
}

/// By their cells, and those with a price first.
void sort_and_merge(std::vector<Line>& lines) {
  std::ranges::sort(lines, [](const Line& a, const Line& b) {
    const auto order = a.cells <=> b.cells;
    return std::is_eq(order) ? a.cost && !b.cost : std::is_lt(order);
  });
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].cells == lines[i - 1].cells && lines[i].cost.has_value() == lines[i - 1].cost.has_value())
      add_to(lines[i], std::exchange(lines[i - 1], {}));
  }
  std::erase_if(lines, [](const Line& line) { return line.cells.empty(); });
}

class BillMaker {
 public:
  explicit BillMaker(const BillRequest& request) : request_(request), bill_{request.range} {
    for (const auto& title : request.by) {
      if (title != "resource") bill_.columns.push_back(title);
      if (title == "job") bill_.columns.insert(bill_.columns.end(), {"kind", "uid"});
    }
    bill_.columns.emplace_back("resource");
    for (const auto& title : bill_.columns) {
      const auto& column = columns_.emplace_back(Column::named(title));
      needed_ = std::min(needed_, column.lost_at());
      by_job_ = by_job_ || (column.lost_at() == Folding::workload && column.field != Column::Field::day);
      if (column.field == Column::Field::label && !title.starts_with("label_")) unseen_[column.label] = title;
    }
    if (request.user) needed_ = std::min(needed_, Folding::user);
    if (request.selector) needed_ = std::min(needed_, Folding::labels);
    for (const auto& key : request.selector.value_or(LabelSelector()).keys()) {
      const auto& label = selected_[key] = Column::label_of(key);
      if (!key.starts_with("label_")) unseen_.try_emplace(label, key);
    }
    if (!request.namespaces.empty()) needed_ = std::min(needed_, Folding::job_namespace);
  }

  void add_book(BookCopy& book, bool is_one_of_several) {
    book_ = &book;
    cluster_ = book.name();
    Statement shown;
    for (auto month = month_of(request_.range.front().from); month < request_.range.back().until;
         month = month_of(month, 1)) {
      if (const auto days = within(request_.range, whole_month(month)); !days.empty()) add_month(days, shown);
    }
    for (const auto& entry : book.identity.label_keys) unseen_.erase(entry.first);
    for (const auto& note : add_coverage(bill_, book, request_, shown))
      bill_.notes.push_back(is_one_of_several ? fmt::format("cluster {}: {}", cluster_, note) : note);
  }

  Bill finish() && {
    if (!unseen_.empty() && selected_.contains(unseen_.begin()->second))
      throw BillError(
          fmt::format("the selector's \"{}\" is not a cost label of this bill", unseen_.begin()->second));
    if (!unseen_.empty()) {
      throw UnknownColumn(
          fmt::format("\"{}\" is not one of namespace, job, user, day, month, cluster, framework, "
                      "owner, queue, activity, model and capacity, or a cost label of this bill",
                      unseen_.begin()->second));
    }
    places_ = {};
    for (const auto& [line, time] : held_by_line_) share_idle(bill_.lines[line.first], line.second, time);
    if (const auto job = std::ranges::find(bill_.columns, "job"); job != bill_.columns.end())
      complete_names(static_cast<std::size_t>(job - bill_.columns.begin()));
    pause();
    sort_and_merge(bill_.lines);
    std::map<std::pair<std::string, bool>, Line> totals;
    for (const auto& line : bill_.lines) {
      auto& total = totals[{line.cells.back(), !line.cost}];
      total.cells = {line.cells.back()};
      add_to(total, line);
    }
    for (auto& entry : totals) bill_.totals.push_back(std::move(entry.second));
    for (const auto& [what, time] : lacking_)
      bill_.notes.push_back(fmt::format("{} hours of {} {}", hours_text(time, 2), what.second, what.first));
    bill_.shares_idle = request_.share_idle;
    if (request_.prices != nullptr) note_prices();
    return std::move(bill_);
  }

 private:
  void pause() const {
    if (request_.pause) request_.pause();
  }

  /// Adds the part of one month that lies in `days`. `shown` gathers what that says of its coverage.
  void add_month(const Spans& days, Statement& shown) {
    const auto month = month_of(days.front().from);
    const bool whole = days == whole_month(month);
    rules_.clear();
    Statement had{month};
    std::map<Statement::Device, std::uint64_t> held;
    const auto take = [&](const Statement& statement) {
      for (auto row = statement.rows.begin(); row != statement.rows.end();) {
        if (constexpr std::size_t rows_between_pauses = 1'000; ++work_ % rows_between_pauses == 0) pause();
        const auto& item = row->first;
        auto time = row->second;
        for (++row; !by_job_ && row != statement.rows.end() && is_same_but_for_workload(row->first, item);
             ++row)
          time += row->second;
        add_row({*book_, cluster_, statement, item, use_of(item)}, time);
        held[{item.resource, item.hardware}] += time;
      }
      for (const auto& [device, amounts] : statement.capacity) had.add_capacity(device, amounts);
      shown.gap_seconds += statement.gap_seconds;
      shown.refused_postings += statement.refused_postings;
      shown.lacks_namespaces |= statement.lacks_namespaces;
      shown.unwatched.insert(statement.unwatched.begin(), statement.unwatched.end());
    };
    const auto wants_pages = [&](const Statement& sums) {
      pause();
      return !whole ||
             std::ranges::any_of(sums.rows, [&](const auto& row) { return row.first.folding >= needed_; });
    };
    const auto read = read_month(*book_, month, wants_pages, [&](const Statement& page) {
      pause();
      if (!within({{*page.start, day_of(*page.start, 1)}}, days).empty()) take(page);
    });
    const auto& undated = read.rest.metered;
    const bool inside = !within(undated, days).empty();
    const bool outside = !without(undated, days).empty();
    if (whole || (inside && !outside)) {
      take(read.rest);
    } else if (inside == outside &&
               (!read.rest.rows.empty() || (inside && (request_.capacity || request_.share_idle)))) {
      throw BillError(
          fmt::format("the range cuts {}, some of whose days have no pages. Ask for the whole month, "
                      "or add an export that has them",
                      month_text(month)));
    }
    for (const auto& span : within(read.sums.metered, days)) add_span(shown.metered, span);
    for (const auto& entry : had.capacity) shown.capacity.insert(entry);
    if (request_.capacity || request_.share_idle) add_unused(had, held);
  }

  void add_unused(const Statement& had, std::map<Statement::Device, std::uint64_t>& held) {
    for (const auto& [device, amounts] : had.capacity) {
      const Item item{.resource = device.first, .hardware = device.second};
      const auto unused = amounts.total - std::min(amounts.total, held[device]);
      const auto down = std::min(amounts.down, unused);
      if (request_.capacity) {
        add_row({*book_, cluster_, had, item, Use::down}, down);
        add_row({*book_, cluster_, had, item, Use::idle}, unused - down);
      } else if (const auto* rule = rule_for(item, had)) {
        auto& idle = idle_[{item.resource, item.hardware.model}];
        idle += Money{unused} * rule->hour;
        models_of_[rule].insert(*item.hardware.model);
      } else if (unused > 0) {
        lacking_[{"stood idle and have no price", *item.resource}] += unused;
      }
    }
  }

  const PriceRule* rule_for(const Item& item, const Statement& statement) {
    if (request_.prices == nullptr) return nullptr;
    const auto [found, fresh] = rules_.try_emplace({item.resource, item.hardware});
    if (fresh)
      found->second = request_.prices->find(item.resource, item.hardware, month_of(*statement.start));
    return found->second;
  }

  /// A row that has lost what a filter asks about is left out, with a note.
  bool is_selected(const Item& item, std::uint64_t time) {
    const char* lost = nullptr;
    if (request_.user && item.folding >= Folding::user) {
      lost = "user";
    } else if (request_.user && *item.user != *request_.user) {
      return false;
    }
    if (request_.selector && item.folding >= Folding::labels) {
      lost = "cost labels";
    } else if (request_.selector) {
      Labels labels;
      for (const auto& [key, label] : selected_) {
        if (const auto found = item.labels->find(label); found != item.labels->end())
          labels[key] = found->second;
      }
      if (!request_.selector->matches(labels)) return false;
    }
    if (!request_.namespaces.empty() && item.folding >= Folding::job_namespace) {
      lost = "namespace";
    } else if (!request_.namespaces.empty() &&
               std::ranges::count(request_.namespaces, *item.job_namespace) == 0) {
      return false;
    }
    if (lost != nullptr)
      lacking_[{fmt::format("are left out and may belong here: their {} is not on record", lost),
                *item.resource}] += time;
    return lost == nullptr;
  }

  void add_row(const UsageRow& row, std::uint64_t time) {
    const auto& item = row.item;
    if (time == 0) return;
    const Pool pool{item.resource, item.hardware.model};
    if (request_.share_idle) held_[pool] += time;
    for (const auto& entry : *item.labels) unseen_.erase(entry.first);
    if (!is_selected(item, time)) return;
    const auto lacks = [&](const std::string& what) { lacking_[{what, *item.resource}] += time; };
    const auto* rule = rule_for(item, row.statement);
    if (rule != nullptr) models_of_[rule].insert(*item.hardware.model);
    if (rule == nullptr && request_.prices != nullptr)
      lacks(item.hardware.model.empty() ? "have no price" : "have no price, on " + *item.hardware.model);
    if (item.hardware.capacity == CapacityType::unknown && *item.resource != folded)
      lacks("have no known Node, and are billed as their pods asked for them");
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto field = columns_[i].field;
      const auto& title = bill_.columns[i];
      const auto& cell = cells.emplace_back(columns_[i].cell(row));
      if (cell.empty() && (field == Column::Field::label || field == Column::Field::model))
        lacks("have no " + title);
      if (cell == folded && field != Column::Field::use)
        lacks("have the " + title + " other, for lack of room");
      if (cell == not_itemised)
        lacks("are not itemised by " + title + ", because no page of theirs is at hand");
    }
    const auto place = place_of(std::move(cells), rule != nullptr);
    auto& line = bill_.lines[place];
    line.time += time;
    if (rule != nullptr) line.cost = line.cost.value_or(0) + Money{time} * rule->hour;
    if (request_.share_idle) held_by_line_[{place, pool}] += time;
  }

  /// Adds the line if the bill lacks it.
  std::size_t place_of(std::vector<std::string> cells, bool priced) {
    std::size_t hash = 0;
    for (const auto& cell : cells) hash = hash * 31 + std::hash<std::string>()(cell);
    auto& lines = bill_.lines;
    for (auto [one, end] = places_.equal_range(hash); one != end; ++one) {
      if (lines[one->second].cells == cells && lines[one->second].cost.has_value() == priced)
        return one->second;
    }
    if (lines.size() == request_.max_lines)
      throw BillError(
          fmt::format("the bill has more than {} lines: ask for fewer days or columns", request_.max_lines));
    lines.push_back({std::move(cells)});
    return places_.emplace(hash, lines.size() - 1)->second;
  }

  void share_idle(Line& line, const Pool& pool, std::uint64_t time) const {
    const auto idle = idle_.find(pool);
    if (idle == idle_.end()) return;
    const auto all_held = held_.at(pool);
    line.idle_cost = line.idle_cost.value_or(0) + idle->second / all_held * time +
                     idle->second % all_held * time / all_held;
  }

  /// A crowded ledger's open page lacks the names of running jobs, and another page may have them.
  void complete_names(std::size_t job) {
    const auto uid = job + 2;
    std::map<std::string, std::string> names;
    for (const auto& line : bill_.lines) {
      if (line.cells[job].empty() && !line.cells[uid].empty()) names[line.cells[uid]];
    }
    for (const auto& line : bill_.lines) {
      if (const auto found = names.find(line.cells[uid]); found != names.end() && found->second.empty())
        found->second = line.cells[job];
    }
    for (auto& line : bill_.lines) {
      const auto found = names.find(line.cells[uid]);
      if (found == names.end()) continue;
      line.cells[job] = found->second;
      if (found->second.empty())
        lacking_[{"show a uid and no job, whose name is not on record", line.cells.back()}] += line.time;
    }
  }

  void note_prices() {
    bill_.currency = request_.prices->currency;
    for (const auto& rule : request_.prices->rules) {
      const auto& models = models_of_[&rule];
      if (models.empty())
        bill_.notes.push_back(
            fmt::format("the price on line {} matches nothing in {}", rule.line, range_text(request_.range)));
      if (models.size() > 1)
        bill_.notes.push_back(fmt::format("the price on line {} holds for several models: {}", rule.line,
                                          fmt::join(models, ", ")));
    }
    for (const auto& [pool, cost] : idle_) {
      if (cost > 0 && !held_.contains(pool))
        bill_.notes.push_back(fmt::format("nobody held {} of {}, so its idle cost of {} is not shared out",
                                          *pool.first, *pool.second, money_text(cost)));
    }
  }

  const BillRequest& request_;
  Bill bill_;
  std::vector<Column> columns_;
  /// Sums that are folded this far cannot answer the request without their pages.
  Folding needed_ = Folding::device;
  /// Otherwise rows that differ only in their workload are added as one.
  bool by_job_ = false;
  std::size_t work_ = 0;
  /// The Prometheus name of each key of the selector.
  Labels selected_;
  /// The columns and keys that are taken for those of cost labels, until a book or a row has those.
  std::map<std::string, std::string> unseen_;
  BookCopy* book_ = nullptr;
  std::string cluster_;
  /// The prices of the month that is being added.
  std::map<Statement::Device, const PriceRule*> rules_;
  std::map<const PriceRule*, std::set<std::string>> models_of_;
  /// The place of each line in the bill, by the hash of its cells.
  std::unordered_multimap<std::size_t, std::size_t> places_;
  std::map<std::pair<std::size_t, Pool>, std::uint64_t> held_by_line_;
  /// By what is lacking, and the resource.
  std::map<std::pair<std::string, std::string>, std::uint64_t> lacking_;
  /// Before any filter.
  std::map<Pool, std::uint64_t> held_;
  std::map<Pool, Money> idle_;
};

}  // namespace

Bill make_bill(std::span<BookCopy> books, const BillRequest& request) {
  BillMaker maker(request);
  for (auto& book : books) maker.add_book(book, books.size() > 1);
  return std::move(maker).finish();
}

}  // namespace metrics
