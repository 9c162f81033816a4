#include "metrics/ledger/months.hpp"

#include "metrics/ledger/format.hpp"

namespace metrics {
namespace {

constexpr std::string_view archive_magic = "TJXS";
constexpr std::uint64_t archive_format = 1;

}  // namespace

bool Months::close(Time metered) {
  const Stamp open = month_of(metered);
  if (open <= closed_until) return false;
  closed_until = open;
  // While the archive is refused, closed months must not fill the ledger. The latest keeps its detail
  // longest.
  std::size_t bytes = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): clang 16 cannot compile libstdc++ 12's views.
  for (auto month = statements.rbegin(); month != statements.rend(); ++month) {
    if (month->first >= open) continue;
    if (bytes + month->second.bytes() > Statement::max_bytes) month->second = month->second.coarsened();
    bytes += month->second.bytes();
  }
  return true;
}

Archive merged(Archive archive, const std::map<Stamp, Statement>& more) {
  for (const auto& [month, statement] : more) archive.try_emplace({month, statement.since}, statement);
  while (encode_archive(archive).size() > max_ledger_bytes) archive.erase(archive.begin());
  return archive;
}

std::string encode_archive(const Archive& archive) {
  ByteWriter out{std::string(archive_magic)};
  out.number(archive_format);
  for (const auto& [key, statement] : archive) {
    out.number(static_cast<std::uint64_t>((*key.first).time_since_epoch().count()));
    out.text(statement.pack());
  }
  return seal(std::move(out.bytes));
}

Archive decode_archive(std::string_view bytes) {
  ByteReader in(unseal(bytes, archive_magic));
  if (in.number() != archive_format) throw FormatError("is in a format that needs a newer release");
  Archive archive;
  while (!in.done()) {
    const Stamp month = Time(std::chrono::seconds(in.number() & 0xFFFF'FFFFU));
    auto statement = Statement::unpack(in.text());
    archive[{month, statement.since}] = statement;
  }
  return archive;
}

}  // namespace metrics
