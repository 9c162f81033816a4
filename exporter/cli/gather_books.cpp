#include "exporter/cli/gather_books.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include <boost/asio/io_context.hpp>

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

/// Empty if the ledger was read.
std::string why_unread(const kubeapi::ConfigMapValue::Reply& reply, const std::string& path) {
  if (reply.response.status == 404 || reply.blank)
    return fmt::format("there is no ledger in ConfigMap {}: check --state-namespace and --state-name", path);
  if (reply.response.ok()) return {};
  return fmt::format("{} read ConfigMap {}: {}", reply.response.status == 403 ? "you may not" : "cannot",
                     path, reply.response.error);
}

void add_ledger(metrics::BookCopy& book, const metrics::LedgerState& state) {
  book.add(state.book);
  for (const auto& entry : state.meters)
    book.began = std::min(book.began.or_else(entry.second.since), entry.second.since);
}

void add_sums(metrics::BookCopy& book, const metrics::Volume& sums) {
  book.add(sums.identity);
  book.sums.insert(book.sums.end(), sums.statements.begin(), sums.statements.end());
}

struct ClusterReader {
  explicit ClusterReader(const Options& options) : cluster(loop, options) {}

  boost::asio::io_context loop{1};
  Cluster cluster;
};

void fetch_ring(metrics::BookCopy& book, Cluster& cluster, const std::string& where, std::size_t size) {
  std::vector<std::string> missing;
  for (std::size_t slot = 0; slot < size; ++slot) {
    const auto name = cluster.state_name() + ring_suffix(slot);
    const auto reply = read_value(cluster, where, name, pages_key);
    if (!reply.response.ok() && reply.response.status != 404)
      return book.notes.push_back(why_unread(reply, fmt::format("{}/{}", where, name)));
    if (!reply.value) {
      missing.push_back(name);
      continue;
    }
    // The ring is filled in order.
    for (const auto& earlier : std::exchange(missing, {}))
      book.notes.push_back(fmt::format("ConfigMap {}/{} is missing", where, earlier));
    try {
      book.add_pages(metrics::decode_volume(*reply.value));
    } catch (const metrics::FormatError& error) {
      book.notes.push_back(fmt::format("ConfigMap {}/{} {}", where, name, error.what()));
    }
  }
}

Books books_of_cluster(const Options& options) {
  const auto reader = std::make_shared<ClusterReader>(options);
  // In this order, a page that is just being moved is seen at least once.
  const auto [reply, where] = find_ledger(reader->cluster, options);
  const auto path = fmt::format("{}/{}", where, options.state_name);
  Books books{{metrics::BookCopy()}, {}, reader->cluster.now().wall};
  auto& book = books.books.front();
  std::size_t ring_size = ServeOptions().ring_size;
  try {
    if (const auto why = why_unread(reply, path); !why.empty()) {
      if (!reply.response.ok() && reply.response.status != 404) throw std::runtime_error(why);
      books.faults.push_back(why);
    } else {
      const auto state = metrics::decode(reply.value.value_or("")).state;
      add_ledger(book, state);
      book.identity.id = book_id(state);
      ring_size = state.book.ring_size;
    }
  } catch (const metrics::FormatError& error) {
    books.faults.push_back(fmt::format("the ledger in ConfigMap {} {}", path, error.what()));
  }
  const auto sums =
      read_value(reader->cluster, where, options.state_name + std::string(statements_suffix), statements_key);
  if (!sums.value && !books.faults.empty()) throw std::runtime_error(books.faults.front());
  try {
    if (sums.value) add_sums(book, metrics::decode_volume(*sums.value));
    if (!sums.response.ok() && sums.response.status != 404)
      books.faults.push_back(why_unread(sums, path + std::string(statements_suffix)));
  } catch (const metrics::FormatError& error) {
    books.faults.push_back(fmt::format("ConfigMap {}{} {}", path, statements_suffix, error.what()));
  }
  book.fetch_pages = [reader, ring_size, in = where](metrics::BookCopy& copy) {
    fetch_ring(copy, reader->cluster, in, ring_size);
  };
  return books;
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
    ClusterReader reader(options);
    const auto [reply, where] = find_ledger(reader.cluster, options);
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
  if (options.files.empty()) return books_of_cluster(options);
  Shelf shelf;
  for (const auto& path : options.files) {
    std::error_code ignored;
    std::filesystem::is_directory(path, ignored) ? read_export(path, shelf.books, shelf.faults)
                                                 : shelf.add_file(path);
  }
  return std::move(shelf).sorted();
}

}  // namespace exporter
