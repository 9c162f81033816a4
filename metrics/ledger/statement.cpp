#include "metrics/ledger/statement.hpp"

#include <algorithm>
#include <vector>

#include "metrics/ledger/records.hpp"

namespace metrics {
namespace {

constexpr std::size_t max_capacities = 48;

/// The namespaces that lose detail next, each with what it loses. They have at least `part` of the rows,
/// unless that would take a namespace with less than half the rows of the largest.
std::map<Symbol, Folding> next_folds(const Statement& statement, Folding most, double part) {
  struct Share {
    Symbol job_namespace;
    std::size_t rows = 0;
    Folding folding = Folding::device;
  };
  std::vector<Share> shares;
  for (const auto& [item, amount] : statement.rows) {
    if (shares.empty() || shares.back().job_namespace != item.job_namespace)
      shares.push_back({item.job_namespace});
    ++shares.back().rows;
    shares.back().folding = std::min(shares.back().folding, item.folding);
  }
  std::erase_if(shares, [&](const Share& share) { return share.folding >= most; });
  std::ranges::stable_sort(shares, std::greater(), &Share::rows);
  std::map<Symbol, Folding> folds;
  auto left = part * static_cast<double>(statement.rows.size());
  for (const auto& share : shares) {
    if (left <= 0 || share.rows * 2 < shares.front().rows) break;
    folds[share.job_namespace] = static_cast<Folding>(static_cast<int>(share.folding) + 1);
    left -= static_cast<double>(share.rows);
  }
  return folds;
}

void apply_folds(Statement& statement, const std::map<Symbol, Folding>& folds) {
  std::map<Item, std::uint64_t> rows;
  std::set<Uid> itemised;
  for (const auto& [item, amount] : statement.rows) {
    const auto found = folds.find(item.job_namespace);
    if (found == folds.end()) itemised.insert(item.workload);
    rows.try_emplace(rows.end(), found == folds.end() ? item : coarsened(item, found->second))->second +=
        amount;
  }
  statement.rows = std::move(rows);
  std::erase_if(statement.workloads, [&](const auto& entry) { return !itemised.contains(entry.first); });
}

}  // namespace

Item coarsened(Item item, Folding to) {
  if (item.folding >= to) return item;
  item.folding = to;
  item.workload = {};
  if (to >= Folding::user) item.user = {};
  if (to >= Folding::labels) item.labels = {};
  if (to >= Folding::queue) item.queue = item.owner = {};
  if (to >= Folding::activity) item.activity = {};
  if (to >= Folding::job_namespace) {
    item.job_namespace = folded;
    if (*item.kind != pods_of_no_job) item.kind = folded;
  }
  if (to >= Folding::device) {
    item.resource = folded;
    item.hardware = {folded};
  }
  return item;
}

void Statement::add_capacity(Device device, const NodeCapacity& more) {
  if (capacity.size() >= max_capacities && !capacity.contains(device)) device = {folded, {folded}};
  auto& sum = capacity[device];
  sum = {sum.total + more.total, sum.down + more.down};
}

void Statement::add_sums(const Statement& page) {
  for (const auto& span : page.metered) add_span(metered, span);
  gap_seconds += page.gap_seconds;
  refused_postings += page.refused_postings;
  unwatched.insert(page.unwatched.begin(), page.unwatched.end());
  lacks_namespaces |= page.lacks_namespaces;
  pages.insert(page.pages.begin(), page.pages.end());
  std::uint64_t* sum = nullptr;
  for (const Item* last = nullptr; const auto& [item, amount] : page.rows) {
    if (last == nullptr || !is_same_but_for_workload(*last, item))
      sum = &rows[coarsened(item, Folding::workload)];
    *sum += amount;
    last = &item;
  }
  for (const auto& [device, had] : page.capacity) add_capacity(device, had);
}

Overlap Statement::admit(const Statement& page) {
  if (!page.pages.empty() && std::ranges::includes(pages, page.pages)) return Overlap::same;
  if (!within(page.metered, metered).empty())
    return without(page.metered, metered).empty() ? Overlap::whole : Overlap::part;
  add_sums(page);
  return Overlap::none;
}

void Statement::seal() {
  auto text = std::to_string(total());
  add_span(metered, metered.empty() ? Span{*start, *start} : metered.front());
  for (const auto& span : metered) {
    for (const auto time : {span.from, span.until})
      text.append(" ").append(std::to_string(time.time_since_epoch().count()));
  }
  pages = {child_key(Uid::of(text))};
}

std::uint64_t Statement::total() const {
  std::uint64_t sum = 0;
  for (const auto& row : rows) sum += row.second;
  return sum;
}

void Statement::fit(std::size_t limit, const Size& size, Folding most) {
  // No namespace loses its name while another has detail to lose.
  for (const auto stage : {Folding::activity, Folding::job_namespace, Folding::device}) {
    for (auto present = size(*this); present > limit; present = size(*this)) {
      const auto excess = static_cast<double>(present - limit) / static_cast<double>(present);
      const auto folds = next_folds(*this, std::min(stage, most), std::max(excess, 0.125));
      if (folds.empty()) break;
      apply_folds(*this, folds);
    }
  }
}

}  // namespace metrics
