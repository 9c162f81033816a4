#include "exporter/cli/gather_books.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "exporter/cli/export.hpp"
#include "exporter/gather/gather.hpp"
#include "kubeapi/base/base64.hpp"

namespace exporter {
namespace {

/// A ConfigMap's value.
struct StoredValue {
  std::string_view key;
  std::string bytes;
  /// For a message.
  std::string place;
};

std::vector<StoredValue> values_in(const std::string& path) {
  std::vector<StoredValue> values;
  const auto take = [&](json::Node object) {
    for (const auto key : {ledger_key, statements_key, pages_key}) {
      if (const auto value = object["binaryData"][key]) {
        values.push_back({key, kubeapi::from_base64(value.text()).value_or(""),
                          fmt::format("ConfigMap {} in {}", object["metadata"]["name"].text(), path)});
      }
    }
  };
  read_input(path, [&](json::Node document) {
    take(document);
    for (const auto item : document["items"].items()) take(item);
  });
  return values;
}

/// Sorts the parts that files hold into their books.
struct Shelf {
  std::map<metrics::Uid, metrics::BookCopy> books{};
  std::vector<metrics::StoredLedger> ledgers{};
  /// The sums of 0.3 do not say whose they are. Each comes with the book of the ledger before it in its file.
  std::vector<std::pair<metrics::Uid, metrics::Volume>> nameless{};
  std::vector<std::string> faults{};
  std::vector<std::string> notes{};

  void add_file(const std::string& path) {
    const auto values = values_in(path);
    if (values.empty()) throw UsageError(path + " holds none of the exporter's ConfigMaps");
    metrics::Uid last;
    for (const auto& value : values) {
      try {
        if (value.key == ledger_key) {
          last = book_id(ledgers.emplace_back(metrics::decode(value.bytes)).state);
          continue;
        }
        auto volume = metrics::decode_volume(value.bytes);
        const auto id = volume.identity.id;
        if (id == metrics::Uid()) {
          nameless.emplace_back(last, std::move(volume));
        } else {
          value.key == pages_key ? books[id].add_pages(std::move(volume)) : add_sums(books[id], volume);
        }
      } catch (const metrics::FormatError& error) {
        (value.key == pages_key ? notes : faults).push_back(fmt::format("{} {}", value.place, error.what()));
      }
    }
  }

  Books sorted() && {
    Books all{{}, std::move(faults), {}};
    std::ranges::stable_sort(ledgers, std::greater(), [](const auto& one) { return one.stamp.written; });
    for (const auto& ledger : ledgers) add_ledger(books[book_id(ledger.state)], ledger.state);
    for (auto& [id, sums] : nameless) {
      if (sums.statements.empty()) continue;
      const bool alone = id == metrics::Uid();
      const auto own = metrics::Uid::of(sums.statements.front().bytes);
      add_sums(books[!alone ? id : ledgers.size() == 1 ? book_id(ledgers.front().state) : own], sums);
    }
    if (books.empty())
      throw UsageError(fmt::format("{}", fmt::join(all.faults.empty() ? notes : all.faults, "; ")));
    for (auto& [id, book] : books) {
      book.identity.id = id;
      if (const auto until = book.until()) all.now = std::max(all.now, *until - std::chrono::seconds(1));
      all.books.push_back(std::move(book));
    }
    if (!ledgers.empty()) all.now = std::max(all.now, ledgers.front().stamp.written);
    auto& shown = all.books.front().notes;
    shown.insert(shown.end(), notes.begin(), notes.end());
    return all;
  }
};

}  // namespace

FoundLedger gather_ledger(const CommandOptions& options) {
  std::vector<StoredValue> values;
  if (options.files.empty()) {
    const auto [reply, where] = find_ledger(*Reader::connect(options), options);
    const auto path = fmt::format("{}/{}", where, options.state_name);
    if (const auto why = why_unread(reply, path); !why.empty()) throw std::runtime_error(why);
    values.push_back({ledger_key, reply.value.value_or(""), "ConfigMap " + options.state_name});
  }
  for (const auto& path : options.files) {
    for (auto& value : values_in(path)) {
      if (value.key == ledger_key) values.push_back({ledger_key, std::move(value.bytes), path});
    }
  }
  if (values.size() != 1)
    throw UsageError(fmt::format("the input must hold one ledger ConfigMap, and holds {}", values.size()));
  try {
    return {metrics::decode(values.front().bytes), values.front().bytes.size()};
  } catch (const metrics::FormatError& error) {
    const auto message = fmt::format("the ledger in {} {}", values.front().place, error.what());
    if (options.files.empty()) throw std::runtime_error(message);
    throw UsageError(message);
  }
}

Books gather_books(const CommandOptions& options) {
  if (options.files.empty()) {
    auto reader = Reader::connect(options);
    auto books = books_of_cluster(*reader, options);
    books.own_reader = std::move(reader);
    return books;
  }
  Shelf shelf;
  for (const auto& path : options.files) {
    std::error_code ignored;
    std::filesystem::is_directory(path, ignored) ? read_export(path, shelf.books, shelf.faults)
                                                 : shelf.add_file(path);
  }
  return std::move(shelf).sorted();
}

}  // namespace exporter
