#include "exporter/cli/export.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <charconv>
#include <filesystem>
#include <iostream>

#include "exporter/cli/output.hpp"
#include "kubeapi/base/file.hpp"
#include "kubeapi/base/url.hpp"
#include "metrics/summary/columns.hpp"
#include "metrics/summary/prices.hpp"

namespace exporter {
namespace {

namespace fs = std::filesystem;

/// The file appears whole or not at all. Engines pass over a name that starts with a point.
void write_whole(const fs::path& path, std::string_view bytes, bool zipped) {
  fs::create_directories(path.parent_path());
  const auto partial = path.parent_path() / ".partial";
  auto* file = gzopen(partial.c_str(), zipped ? "wb" : "wbT");
  const bool written = file != nullptr && gzfwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (file == nullptr || gzclose(file) != Z_OK || !written)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  fs::rename(partial, path);
}

/// Throws `std::runtime_error`, which names the file.
metrics::Volume volume_in(const fs::path& path) {
  try {
    auto volume = metrics::decode_volume(kubeapi::read_file(path.string()));
    if (volume.statements.size() != 1) metrics::damaged("it must hold one statement");
    return volume;
  } catch (const metrics::FormatError& error) {
    throw std::runtime_error(fmt::format("{} {}", path.string(), error.what()));
  }
}

void write_rows_of(const metrics::BookCopy& book, const metrics::Statement& page, const fs::path& folder) {
  const auto cluster = page.cluster.empty() ? metrics::BookCopy{{book.identity.id}}.name() : page.cluster;
  std::string rows;
  for (const auto& [item, time] : page.rows) {
    if (time > 0) rows += to_json(metrics::UsageRow{book, cluster, page, item, use_of(item)}, time) + '\n';
  }
  if (rows.empty()) return;
  // A page that covers the same time again, after a restore, takes the place of the earlier one in a bucket.
  const auto began = page.metered.empty() ? *page.start : page.metered.front().from;
  write_whole(folder / "usage" / ("cluster=" + kubeapi::url_encode(cluster)) /
                  ("day=" + metrics::day_text(*page.start)) /
                  fmt::format("{}-{}.jsonl.gz", book.identity.id.str(), began.time_since_epoch().count()),
              rows, true);
}

/// After a restore, the book and a folder may have different pages for the same time. The folder's rows then
/// stay, and the book's later pages join them one by one, provided that those are all at hand.
void drop_sums_that_pages_replace(metrics::BookCopy& book, const metrics::PackedStatement& of_folder) {
  auto at_hand = metrics::unpack_statement(of_folder.bytes).pages;
  for (const auto& page : book.pages) at_hand.insert(page.id);
  std::erase_if(book.sums, [&](const metrics::PackedStatement& sums) {
    return sums.start == of_folder.start &&
           std::ranges::includes(at_hand, metrics::unpack_statement(sums.bytes).pages);
  });
}

/// Returns the number of pages that were new.
std::size_t export_month(metrics::BookCopy& book, metrics::Time month, const fs::path& folder) {
  const auto own = folder / "book" / book.identity.id.str() / metrics::month_text(month);
  const auto file_of = [&](const metrics::Statement& page) {
    return own / fmt::format("{}-{:016x}.page", metrics::day_text(*page.start), page.id());
  };
  // The folder may have more of the month than the book has, as when an old backup is exported.
  const auto sums_file = own / "month.sums";
  const auto before = fs::exists(sums_file) ? volume_in(sums_file) : metrics::Volume();
  for (const auto& own_sums : before.statements) drop_sums_that_pages_replace(book, own_sums);
  book.sums.insert(book.sums.end(), before.statements.begin(), before.statements.end());
  std::size_t written = 0;
  const auto read = read_month(
      book, month, [](const metrics::Statement& /*sums*/) { return true; },
      [&](const metrics::Statement& page) {
        if (fs::exists(file_of(page))) return;
        write_rows_of(book, page, folder);
        write_whole(file_of(page), metrics::encode_volume({book.identity, {packed(page)}}), false);
        ++written;
      });
  if (read.sums.pages.empty()) return written;
  const metrics::Volume sums{book.identity, {packed(read.sums)}};
  if (sums != before) write_whole(sums_file, encode_volume(sums), false);
  const auto files = std::ranges::count_if(fs::directory_iterator(own), [](const fs::directory_entry& entry) {
    return entry.path().extension() == ".page";
  });
  if (!read.rest.rows.empty() && files < std::ssize(read.sums.pages)) {
    book.notes.push_back(
        fmt::format("some hours of {} have no rows in usage/, because their pages are gone. "
                    "report still counts them",
                    metrics::month_text(month)));
  }
  return written;
}

/// Nothing unless the file is named as a page is.
std::optional<metrics::StoredPage> page_named(const fs::path& path) {
  const auto stem = path.stem().string();
  const auto day = metrics::parse_day(stem.substr(0, 10));
  std::uint64_t id = 0;
  if (!day || stem.size() != 27 ||
      std::from_chars(&stem[11], stem.data() + stem.size(), id, 16).ec != std::errc())
    return std::nullopt;
  return metrics::StoredPage{*day, id, [path](metrics::RowFilter only) {
                               return metrics::unpack_statement(volume_in(path).statements.front().bytes,
                                                                only);
                             }};
}

}  // namespace

int export_books(Books& books, const metrics::Spans& months, const std::string& folder) {
  std::size_t written = 0;
  auto notes = books.faults;
  fs::create_directories(fs::path(folder) / "book");
  for (auto& book : books.books) {
    // The months of 0.3 that are still in a ledger have no pages, and may be closed.
    std::erase_if(book.open, [&](const metrics::Statement& one) {
      return one.of_one_day || metrics::month_of(*one.start, 1) > books.now;
    });
    if (book.fetch_pages) std::exchange(book.fetch_pages, {})(book);
    for (const auto month : book.months()) {
      if (months.empty() || !within(months, metrics::whole_month(month)).empty())
        written += export_month(book, month, folder);
    }
    notes.insert(notes.end(), book.notes.begin(), book.notes.end());
  }
  std::cout << fmt::format("Exported {} new {}.\n", written, written == 1 ? "page" : "pages");
  finish_output(notes);
  return books.faults.empty() ? 0 : 1;
}

void read_export(const std::string& folder, std::map<metrics::Uid, metrics::BookCopy>& books,
                 std::vector<std::string>& faults) {
  const auto root = fs::path(folder) / "book";
  bool found = false;
  for (const auto& entry :
       fs::is_directory(root) ? fs::recursive_directory_iterator(root) : fs::recursive_directory_iterator()) {
    const auto& path = entry.path();
    const auto page = path.extension() == ".page" ? page_named(path) : std::nullopt;
    if (!page && path.filename() != "month.sums") continue;
    found = true;
    auto& book = books[metrics::Uid::of(path.parent_path().parent_path().filename().string())];
    try {
      if (page) {
        book.pages.push_back(*page);
      } else {
        auto sums = volume_in(path);
        book.add(sums.identity);
        book.sums.push_back(std::move(sums.statements.front()));
      }
    } catch (const std::runtime_error& error) {
      faults.emplace_back(error.what());
    }
  }
  if (!found)
    throw UsageError(folder + " is a folder, and has nothing that report --export has written in book/");
}

}  // namespace exporter
