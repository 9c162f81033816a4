#include "tests/unit/simulation/model_archive.hpp"

#include "metrics/store/ring.hpp"
#include "metrics/summary/bill.hpp"
#include "tests/unit/simulation/invariants.hpp"

namespace simulation {

void ModelArchive::copy_to_ring(std::span<const metrics::Statement> pages) {
  metrics::Ring plan(ring.size(), 400);
  for (std::size_t slot = 0; slot < ring.size(); ++slot) plan.note(slot, ring.at(slot));
  for (const auto& page : plan.prepare(pages)) {
    const auto slot = plan.slot_for({&page, 1});
    if (!slot) continue;
    pages_gone += plan.fill(*slot, ring.at(*slot), {&page, 1}).size();
    plan.note(*slot, ring.at(*slot));
  }
}

ModelArchive::Stated ModelArchive::stated(const metrics::Book& book, bool must_tile) const {
  metrics::Statement all;
  for (const auto& month : sums.statements) all.add_sums(metrics::unpack_statement(month.bytes));
  const auto admit = [&](const metrics::Statement& page) {
    require(all.admit(page) <= metrics::Overlap::same || !must_tile, "a page overlaps another");
  };
  for (const auto& page : book.closed) admit(page);
  for (const auto& entry : book.open) admit(entry.second);
  for (const auto& entry : book.unitemised) admit(entry.second);
  Stated time;
  for (const auto& [item, amount] : all.rows) time[{item.kind, item.job_namespace}] += amount;
  return time;
}

metrics::Stamp ModelArchive::until() const {
  return sums.statements.empty() ? metrics::Stamp() : sums.statements.back().until;
}

std::uint64_t ModelArchive::billed(const metrics::Book& book) const {
  metrics::BookCopy copy{.sums = sums.statements};
  copy.add(book);
  for (const auto& slot : ring) copy.add_pages(slot);
  std::uint64_t all = 0;
  for (const auto month : copy.months()) {
    std::set<std::uint64_t> totals;
    for (const auto* column : {"namespace", "job", "day"}) {
      std::uint64_t total = 0;
      for (const auto& line : metrics::make_bill({&copy, 1}, {metrics::whole_month(month), {column}}).lines)
        total += line.time;
      totals.insert(total);
    }
    require(totals.size() == 1, "two views of a month have different totals");
    all += *totals.begin();
  }
  return all;
}

}  // namespace simulation
