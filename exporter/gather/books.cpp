#include "exporter/gather/books.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "metrics/store/format.hpp"

namespace exporter {
namespace {

/// The ConfigMaps of the ring, of which only a few are in memory at once.
class RingReader : public std::enable_shared_from_this<RingReader> {
 public:
  RingReader(Reader& reader, std::string where) : reader_(reader), where_(std::move(where)) {}

  void list_pages(metrics::BookCopy& book, std::size_t size) {
    std::vector<std::string> missing;
    for (std::size_t slot = 0; slot < size; ++slot) {
      try {
        const auto* volume = fetch(slot);
        if (volume == nullptr) {
          missing.push_back(path_of(slot));
          continue;
        }
        // The ring is filled in order.
        for (const auto& earlier : std::exchange(missing, {}))
          book.notes.push_back(fmt::format("ConfigMap {} is missing", earlier));
        book.add(volume->identity);
        for (const auto& page : volume->statements)
          book.pages.push_back(
              {page.start, page.id, std::bind_front(&RingReader::read, shared_from_this(), slot, page.id)});
      } catch (const metrics::FormatError& error) {
        book.notes.push_back(fmt::format("ConfigMap {} {}", path_of(slot), error.what()));
      } catch (const std::runtime_error& error) {
        book.notes.emplace_back(error.what());
        return;
      }
    }
    if (size > 0 && missing.size() == size && !book.sums.empty())
      book.notes.push_back(fmt::format("there are no pages in ConfigMap {}", missing.front()));
  }

 private:
  static constexpr std::size_t max_kept_slots = 8;

  [[nodiscard]] std::string path_of(std::size_t slot) const {
    return fmt::format("{}/{}{}", where_, reader_.cluster().state_name(), ring_suffix(slot));
  }

  /// Null if the slot is empty.
  const metrics::Volume* fetch(std::size_t slot) {
    if (const auto kept = slots_.find(slot); kept != slots_.end()) return &kept->second;
    const auto reply =
        reader_.read_value(where_, reader_.cluster().state_name() + ring_suffix(slot), pages_key);
    if (!reply.response.ok() && reply.response.status != 404)
      throw std::runtime_error(why_unread(reply, path_of(slot)));
    if (!reply.value) return nullptr;
    if (slots_.size() >= max_kept_slots) slots_.clear();
    return &slots_.emplace(slot, metrics::decode_volume(*reply.value)).first->second;
  }

  metrics::Statement read(std::size_t slot, std::uint64_t id, metrics::RowFilter only) {
    reader_.pause();
    if (const auto* volume = fetch(slot)) {
      const auto page = std::ranges::find(volume->statements, id, &metrics::PackedStatement::id);
      if (page != volume->statements.end()) return metrics::unpack_statement(page->bytes, only);
    }
    throw std::runtime_error(fmt::format("a page has just left ConfigMap {}", path_of(slot)));
  }

  Reader& reader_;
  std::string where_;
  std::map<std::size_t, metrics::Volume> slots_;
};

/// They are read after the ledger, so that a page which is just being moved is seen at least once.
void add_sums_and_ring(Books& books, Reader& reader, const std::string& where, std::size_t ring_size,
                       bool expects_sums) {
  auto& book = books.books.front();
  const auto name = reader.cluster().state_name() + std::string(statements_suffix);
  const auto sums = reader.read_value(where, name, statements_key);
  if (!sums.value && !books.faults.empty()) throw std::runtime_error(books.faults.front());
  try {
    if (sums.value) add_sums(book, metrics::decode_volume(*sums.value));
    if (!sums.response.ok() && sums.response.status != 404)
      books.faults.push_back(why_unread(sums, fmt::format("{}/{}", where, name)));
    if (sums.response.status == 404 && expects_sums)
      book.notes.push_back(fmt::format("ConfigMap {}/{} is missing", where, name));
  } catch (const metrics::FormatError& error) {
    books.faults.push_back(fmt::format("ConfigMap {}/{} {}", where, name, error.what()));
  }
  book.fetch_pages = [ring = std::make_shared<RingReader>(reader, where),
                      ring_size](metrics::BookCopy& copy) { ring->list_pages(copy, ring_size); };
}

}  // namespace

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

std::pair<kubeapi::ConfigMapValue::Reply, std::string> find_ledger(Reader& reader, const Options& options) {
  const auto& own = reader.cluster().state_namespace();
  auto reply = reader.read_value(own, options.state_name, ledger_key);
  if (!reply.value && options.state_namespace.empty()) {
    const std::string usual(program_name);
    if (auto installed = reader.read_value(usual, options.state_name, ledger_key);
        installed.value || (installed.response.status == 403 && reply.response.status == 404))
      return {std::move(installed), usual};
  }
  return {std::move(reply), own};
}

Books books_of_cluster(Reader& reader, const Options& options) {
  const auto [reply, where] = find_ledger(reader, options);
  const auto path = fmt::format("{}/{}", where, options.state_name);
  Books books{{metrics::BookCopy()}, {}, reader.cluster().now().wall};
  auto& book = books.books.front();
  std::size_t ring_size = ServeOptions().ring_size;
  bool expects_sums = false;
  try {
    if (const auto why = why_unread(reply, path); !why.empty()) {
      if (!reply.response.ok() && reply.response.status != 404) throw std::runtime_error(why);
      books.faults.push_back(why);
    } else {
      const auto state = metrics::decode(reply.value.value_or("")).state;
      add_ledger(book, state);
      book.identity.id = book_id(state);
      ring_size = state.book.ring_size;
      expects_sums = has_archived(state);
    }
  } catch (const metrics::FormatError& error) {
    books.faults.push_back(fmt::format("the ledger in ConfigMap {} {}", path, error.what()));
  }
  add_sums_and_ring(books, reader, where, ring_size, expects_sums);
  return books;
}

Books books_of_server(Reader& reader, const Options& options, const metrics::LedgerState& ledger) {
  Books books{{metrics::BookCopy()}, {}, reader.cluster().now().wall};
  add_ledger(books.books.front(), ledger);
  if (!options.read_only)
    add_sums_and_ring(books, reader, reader.cluster().state_namespace(), ledger.book.ring_size,
                      has_archived(ledger));
  return books;
}

}  // namespace exporter
