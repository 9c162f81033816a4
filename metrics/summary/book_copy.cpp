#include "metrics/summary/book_copy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "metrics/summary/prices.hpp"

namespace metrics {
namespace {

/// Takes up to `amount` out of `from`, and returns how much that was.
std::uint64_t draw(std::uint64_t& from, std::uint64_t amount) {
  amount = std::min(amount, from);
  from -= amount;
  return amount;
}

/// Takes a page out of the sums, which may have folded its rows. The page keeps only what they had.
void subtract_page(Statement& rest, Statement& page) {
  for (auto& [item, amount] : page.rows) {
    auto left = amount;
    for (const auto folding : all<Folding>) {
      if (left == 0 || folding < std::max(item.folding, Folding::workload)) continue;
      const auto found = rest.rows.find(coarsened(item, folding));
      if (found != rest.rows.end()) left -= draw(found->second, left);
    }
    amount -= left;
  }
  for (auto& [device, had] : page.capacity) {
    auto& sum = rest.capacity[device];
    had = {draw(sum.total, had.total), draw(sum.down, had.down)};
  }
  draw(rest.gap_seconds, page.gap_seconds);
  draw(rest.refused_postings, page.refused_postings);
  rest.metered = without(rest.metered, page.metered);
  rest.pages.erase(page.id());
}

struct MonthReader {
  BookCopy& book;
  Time month;
  MonthRead read{{month}, {}};

  /// The statement is added to the sums if it does not overlap them.
  Overlap admit(const Statement& statement) {
    const auto overlap = read.sums.admit(statement);
    if (overlap == Overlap::part) {
      book.notes.push_back(
          fmt::format("hours of {} are left out, because they overlap time that is billed",
                      statement.of_one_day ? day_text(*statement.start) : month_text(month)));
    }
    return overlap;
  }

  void note_rival(std::string_view what) {
    book.notes.push_back(
        fmt::format("{} is left out, because other pages cover its time, as after a restore", what));
  }

  /// Of several copies of the month, the one that reaches furthest counts.
  void add_sums() {
    std::ranges::stable_sort(book.sums, std::greater(), &PackedStatement::until);
    for (const auto& sums : book.sums) {
      if (*sums.start == month && admit(unpack_statement(sums.bytes)) == Overlap::whole)
        note_rival("a copy of the sums of " + month_text(month));
    }
    for (const auto* statements : {&book.closed, &book.open}) {
      for (const auto& statement : *statements) {
        if (month_of(*statement.start) == month) admit(statement);
      }
    }
  }

  /// The ledger's come after the others of their day, since it may have folded them.
  [[nodiscard]] std::vector<StoredPage> pages() const {
    auto found = book.pages;
    for (const auto* statements : {&book.closed, &book.open}) {
      for (const auto& page : *statements) {
        if (page.of_one_day)
          found.push_back({page.start, page.id(), [&page](RowFilter /*only*/) { return page; },
                           statements == &book.closed});
      }
    }
    std::erase_if(found, [&](const StoredPage& page) { return month_of(*page.day) != month; });
    std::ranges::stable_sort(found, {}, &StoredPage::day);
    return found;
  }

  std::optional<Statement> load(const StoredPage& page, RowFilter only = nullptr) {
    try {
      return page.read(only);
    } catch (const std::runtime_error& error) {
      book.notes.emplace_back(error.what());
      return std::nullopt;
    }
  }
};

}  // namespace

void BookCopy::add(const Book& book) {
  add(book.identity);
  closed.insert(closed.end(), book.closed.begin(), book.closed.end());
  for (const auto* statements : {&book.unitemised, &book.open}) {
    for (const auto& entry : *statements) open.emplace_back(entry.second).seal();
  }
}

void BookCopy::add(const BookIdentity& other) {
  if (identity.id == Uid()) identity.id = other.id;
  if (identity.cluster.empty()) identity.cluster = other.cluster;
  identity.label_keys.insert(other.label_keys.begin(), other.label_keys.end());
}

void BookCopy::add_pages(Volume volume) {
  add(volume.identity);
  for (auto& page : volume.statements) {
    const auto bytes = std::make_shared<std::string>(std::move(page.bytes));
    pages.push_back(
        {page.start, page.id, [bytes](RowFilter only) { return unpack_statement(*bytes, only); }});
  }
}

std::string BookCopy::name() const {
  return identity.cluster.empty() ? identity.id.str().substr(24) : identity.cluster;
}

std::set<Time> BookCopy::months() const {
  std::set<Time> found;
  for (const auto& month : sums) found.insert(*month.start);
  for (const auto& page : pages) found.insert(month_of(*page.day));
  for (const auto* statements : {&closed, &open}) {
    for (const auto& statement : *statements) found.insert(month_of(*statement.start));
  }
  return found;
}

Stamp BookCopy::until() const {
  Stamp latest;
  for (const auto& month : sums) latest = std::max(latest, month.until);
  for (const auto* statements : {&closed, &open}) {
    for (const auto& statement : *statements) {
      for (const auto& span : without(statement.metered, {})) latest = std::max<Stamp>(latest, span.until);
    }
  }
  return latest;
}

MonthRead read_month(BookCopy& book, Time month, const std::function<bool(const Statement&)>& wants_pages,
                     const std::function<void(const Statement&)>& take, RowFilter only) {
  MonthReader reader{book, month};
  auto& [sums, rest] = reader.read;
  reader.add_sums();
  // Pages may hold the time that the sums lack, if those were lost. New sums begin with the ring's pages, so
  // none of those is older than the book.
  Span past{month, std::min(month_of(month, 1), book.until().value_or(Time::max()))};
  const auto first = std::ranges::min_element(book.sums, {}, &PackedStatement::start);
  if (first != book.sums.end() && *first->start == month && !sums.metered.empty() &&
      book.began >= Stamp(sums.metered.front().from))
    past.from = sums.metered.front().from;
  if (book.fetch_pages && (!without({past}, sums.metered).empty() || wants_pages(sums)))
    std::exchange(book.fetch_pages, {})(book);
  auto pages = reader.pages();
  std::erase_if(pages, [&](const StoredPage& stored) {
    if (reader.read.sums.pages.contains(stored.id)) return false;
    const auto page = reader.load(stored);
    const auto overlap = page ? reader.admit(*page) : Overlap::same;
    if (overlap == Overlap::whole && stored.is_closed)
      reader.note_rival("a page of " + day_text(*stored.day));
    return overlap != Overlap::none;
  });
  rest = sums;
  if (!wants_pages(sums)) return std::move(reader.read);
  for (const auto& stored : pages) {
    auto page = rest.pages.contains(stored.id) ? reader.load(stored, only) : std::nullopt;
    if (!page) continue;
    subtract_page(rest, *page);
    take(*page);
  }
  std::erase_if(rest.rows, [](const auto& row) { return row.second == 0; });
  return std::move(reader.read);
}

}  // namespace metrics
