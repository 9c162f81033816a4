#include "metrics/store/volume.hpp"

#include <algorithm>

#include "metrics/store/format.hpp"
#include "metrics/store/hundredths.hpp"

namespace metrics {
namespace {

constexpr std::string_view volume_magic = "TJXS";
constexpr std::uint64_t volume_format = 2;

constexpr std::size_t months_to_keep = 13;
/// Thirteen months of this size fit.
constexpr std::size_t old_month_bytes = std::size_t{76} * 1024;
constexpr std::size_t month_bytes = std::size_t{256} * 1024;
/// Only a month beyond this size loses the names of its namespaces.
constexpr std::size_t most_month_bytes = std::size_t{768} * 1024;

void make_room(Volume& sums, SumsLosses& losses) {
  auto& months = sums.statements;
  for (std::size_t folded_months = 0; encode_volume(sums).size() > max_ledger_bytes;) {
    if (months.size() > months_to_keep || folded_months + 1 >= months.size()) {
      losses.months.push_back(*months.front().start);
      months.erase(months.begin());
      continue;
    }
    auto& month = months[folded_months++];
    auto statement = unpack_statement(month.bytes);
    statement.fit(old_month_bytes, packed_size, Folding::activity);
    month = packed(statement);
  }
}

}  // namespace

PackedStatement packed(const Statement& statement) {
  return {statement.start,
          statement.metered.empty() ? statement.start : Stamp(statement.metered.back().until), statement.id(),
          pack(statement)};
}

std::string encode_volume(const Volume& volume) {
  ByteWriter out{std::string(volume_magic)};
  out.number(volume_format);
  write_identity(out, volume.identity);
  for (const auto& statement : volume.statements) {
    out.time(*statement.start);
    out.time(*statement.until);
    out.fixed(statement.id, 8);
    out.text(statement.bytes);
  }
  return seal(std::move(out.bytes));
}

Volume decode_volume(std::string_view bytes) {
  ByteReader in(unseal(bytes, volume_magic));
  const auto format = in.number();
  if (format == 0 || format > volume_format) throw FormatError("is in a format that needs a newer release");
  Volume volume;
  if (format == 1) {
    std::vector<Statement> months;
    while (!in.done()) {
      const auto start = in.time();
      auto& month = months.emplace_back(unpack_month_of_0_3(in.text()));
      month.start = start;
      convert_hundredths(month);
      month.seal();
    }
    add_to_sums(volume, months);
    return volume;
  }
  volume.identity = read_identity(in);
  while (!in.done()) volume.statements.push_back({in.time(), in.time(), in.fixed(8), std::string(in.text())});
  return volume;
}

Uid book_id(const LedgerState& state) {
  if (state.book.identity.id != Uid() || state.book.unitemised.empty()) return state.book.identity.id;
  return Uid::of(std::to_string(state.created.time_since_epoch().count()));
}

bool has_archived(const LedgerState& state) {
  Spans kept;
  const auto take = [&](const Statement& statement) {
    for (const auto& span : statement.metered) add_span(kept, span);
  };
  for (const auto& page : state.book.closed) take(page);
  for (const auto* statements : {&state.book.open, &state.book.unitemised}) {
    for (const auto& entry : *statements) take(entry.second);
  }
  return std::ranges::any_of(state.meters, [&](const auto& meter) {
    const Span metered{*meter.second.since, *state.book.until};
    return metered.from < metered.until && !without({metered}, kept).empty();
  });
}

SumsLosses add_to_sums(Volume& sums, std::span<const Statement> pages) {
  SumsLosses losses;
  std::map<Stamp, Statement> changed;
  auto& months = sums.statements;
  for (const auto& page : pages) {
    const Stamp start = month_of(*page.start);
    const auto [month, fresh] = changed.try_emplace(start, Statement{start});
    if (const auto stored = std::ranges::find(months, start, &PackedStatement::start);
        fresh && stored != months.end()) {
      month->second = unpack_statement(stored->bytes);
      months.erase(stored);
    }
    if (month->second.admit(page) > Overlap::same) losses.pages.push_back(*page.start);
  }
  for (auto& [start, month] : changed) {
    month.fit(month_bytes, packed_size, Folding::activity);
    month.fit(most_month_bytes, packed_size);
    months.insert(std::ranges::upper_bound(months, start, {}, &PackedStatement::start), packed(month));
  }
  make_room(sums, losses);
  return losses;
}

void add_pages_to_sums(Volume& sums, const Volume& pages) {
  std::vector<Statement> unpacked;
  unpacked.reserve(pages.statements.size());
  for (const auto& page : pages.statements) unpacked.push_back(unpack_statement(page.bytes));
  add_to_sums(sums, unpacked);
}

Spans covered_by(const Volume& sums, Time since) {
  Spans covered;
  for (const auto& month : sums.statements) {
    if (*month.start < month_of(since)) continue;
    for (const auto& span : unpack_statement(month.bytes).metered) add_span(covered, span);
  }
  return covered;
}

}  // namespace metrics
