#include "metrics/store/statements.hpp"

#include <algorithm>
#include <unordered_map>

namespace metrics {
namespace {

/// A page with more workloads than this leaves out the names that running jobs will give again.
constexpr std::size_t many_workloads = 2'000;
constexpr std::size_t max_book_bytes = std::size_t{512} * 1024;

/// Numbers each text as it first occurs.
struct WordWriter {
  ByteWriter& out;
  std::unordered_map<std::string_view, std::size_t> numbers{};

  void operator()(std::string_view word) {
    const auto [found, fresh] = numbers.try_emplace(word, numbers.size());
    out.number(found->second);
    if (fresh) out.text(word);
  }
};

struct WordReader {
  ByteReader& in;
  std::vector<Symbol> table{};

  /// The place of the next word in `table`.
  std::size_t place() {
    const auto number = in.number();
    if (number > table.size()) damaged("a number is out of range");
    if (number == table.size()) table.emplace_back(in.text());
    return number;
  }
  Symbol operator()() { return table[place()]; }
};

void write_item(ByteWriter& out, WordWriter& word, const Item& item) {
  out.number(static_cast<std::uint64_t>(item.folding) << 7U |
             static_cast<std::uint64_t>(item.hardware.capacity) << 4U |
             static_cast<std::uint64_t>(item.activity));
  for (const auto* text : {&item.job_namespace, &item.kind, &item.queue, &item.resource, &item.hardware.model,
                           &item.owner, &item.user})
    word(**text);
  out.number(item.labels->size());
  for (const auto& [key, value] : *item.labels) {
    word(key);
    word(value);
  }
}

Labels read_labels(WordReader& word, std::uint64_t count) {
  Labels labels;
  for (; count > 0; --count) {
    const auto key = word();
    labels[*key] = *word();
  }
  return labels;
}

/// An item as it is stored, which costs little to read and to pass over.
struct StoredItem {
  static constexpr std::size_t texts = 7;

  std::uint64_t enumerations = 0;
  /// The places of its texts, and then of each label's key and value. Empty before the first item.
  std::vector<std::size_t> words{};

  void read(WordReader& word) {
    enumerations = word.in.number();
    words.clear();
    while (words.size() < texts) words.push_back(word.place());
    for (auto left = word.in.number(); left > 0; --left)
      words.insert(words.end(), {word.place(), word.place()});
  }

  [[nodiscard]] Folding folding() const { return enumerator<Folding>(enumerations >> 7U); }

  [[nodiscard]] Item item(const std::vector<Symbol>& table) const {
    Item found{.activity = enumerator<Activity>(enumerations & 0xFU), .folding = folding()};
    found.hardware.capacity = enumerator<CapacityType>(enumerations >> 4U & 0x7U);
    auto next = words.begin();
    for (auto* text : {&found.job_namespace, &found.kind, &found.queue, &found.resource,
                       &found.hardware.model, &found.owner, &found.user})
      *text = table[*next++];
    Labels labels;
    for (; next != words.end(); next += 2) labels[*table[next[0]]] = *table[next[1]];
    found.labels = labels;
    return found;
  }
};

void read_capacities(ByteReader& in, Statement& statement) {
  for (auto left = in.number(); left > 0; --left) {
    const Statement::Device device{in.text(), Hardware{in.text(), enumerator<CapacityType>(in.number())}};
    statement.capacity[device] = {in.number(), in.number()};
  }
}

constexpr std::uint64_t head_of_one_day = 1;
constexpr std::uint64_t head_lacks_namespaces = 2;

void write_head(ByteWriter& out, const Statement& statement) {
  out.time(*statement.start);
  out.number((statement.of_one_day ? head_of_one_day : 0) |
             (statement.lacks_namespaces ? head_lacks_namespaces : 0));
  out.text(statement.cluster);
  out.number(statement.metered.size());
  for (const auto& span : statement.metered) {
    out.time(span.from);
    out.time(span.until);
  }
  out.number(statement.gap_seconds);
  out.number(statement.refused_postings);
  out.number(statement.unwatched.size());
  for (const auto& where : statement.unwatched) out.text(*where);
  out.number(statement.pages.size());
  for (const auto id : statement.pages) out.fixed(id, 8);
  out.number(statement.capacity.size());
  for (const auto& [device, had] : statement.capacity) {
    out.text(*device.first);
    out.text(*device.second.model);
    for (const auto number : {static_cast<std::uint64_t>(device.second.capacity), had.total, had.down})
      out.number(number);
  }
}

/// The workloads that a statement may name by a number alone: none, and then the jobs of a ledger's records.
struct KnownJob {
  Uid uid{};
  Symbol kind{};
  /// It accrues time, so the next process learns its name again.
  bool runs = false;
};
using KnownJobs = std::vector<KnownJob>;

KnownJobs jobs_of(const LedgerState& state) {
  KnownJobs jobs(1);
  for (const auto& [key, series] : state.series) {
    for (const auto& [uid, record] : series.jobs.records)
      jobs.push_back({uid, key.kind, static_cast<bool>(record.cost.settled_until)});
  }
  return jobs;
}

/// The bits of a row's first number. The rest is the step from the last row's workload to its own.
constexpr std::uint64_t row_has_item = 1;
constexpr std::uint64_t row_has_fraction = 2;
constexpr std::uint64_t row_steps_back = 4;
constexpr unsigned row_step = 3;
constexpr std::uint64_t device_second = one_device;

/// If `brief`, it leaves out the UIDs and names of the `known` jobs that run.
std::string pack_beside(const Statement& statement, const KnownJobs& known, bool brief) {
  ByteWriter out;
  WordWriter word{out};
  write_head(out, statement);
  UidMap<std::size_t> numbers{{Uid(), 0}};
  for (std::size_t i = 0; brief && i < known.size(); ++i) {
    const auto found = known[i].runs ? statement.workloads.find(known[i].uid) : statement.workloads.end();
    if (found != statement.workloads.end() && found->second.kind == known[i].kind) numbers[known[i].uid] = i;
  }
  auto next = known.size();
  std::size_t before = 0;
  for (const Item* last = nullptr; const auto& [item, amount] : statement.rows) {
    const bool differs = last == nullptr || !is_same_but_for_workload(*last, item);
    last = &item;
    const auto [found, fresh] = numbers.try_emplace(item.workload, next);
    const auto number = found->second;
    const bool fraction = amount % device_second != 0;
    out.number(
        (number < before ? (before - number) << row_step | row_steps_back : (number - before) << row_step) |
        (fraction ? row_has_fraction : 0) | (differs ? row_has_item : 0));
    before = number;
    if (differs) write_item(out, word, item);
    if (fresh) {
      const auto& workload = statement.workloads.at(item.workload);
      out.uid(item.workload);
      word(*workload.kind);
      out.text(workload.name);
      ++next;
    }
    out.number(fraction ? amount : amount / device_second);
  }
  return std::move(out.bytes);
}

Statement unpack_beside(std::string_view bytes, const KnownJobs& known, RowFilter only = nullptr) {
  ByteReader in(bytes);
  WordReader word{in};
  const auto start = in.time();
  const auto flags = in.number();
  Statement statement{start, (flags & head_of_one_day) != 0, std::string(in.text())};
  statement.lacks_namespaces = (flags & head_lacks_namespaces) != 0;
  for (auto left = in.number(); left > 0; --left) add_span(statement.metered, {in.time(), in.time()});
  statement.gap_seconds = in.number();
  statement.refused_postings = in.number();
  for (auto left = in.number(); left > 0; --left) statement.unwatched.emplace(in.text());
  for (auto left = in.number(); left > 0; --left) statement.pages.insert(in.fixed(8));
  read_capacities(in, statement);
  std::vector<Uid> named;
  std::uint64_t number = 0;
  StoredItem stored;
  for (std::optional<Item> item; !in.done();) {
    const auto head = in.number();
    if ((head & row_has_item) != 0) {
      stored.read(word);
      item.reset();
    }
    number = (head & row_steps_back) != 0 ? number - (head >> row_step) : number + (head >> row_step);
    if (stored.words.empty() || number > known.size() + named.size()) damaged("a number is out of range");
    const auto is_wanted = [&](Uid uid) { return only == nullptr || only->contains(uid); };
    if (number == known.size() + named.size()) {
      const auto uid = named.emplace_back(in.uid());
      const auto kind = word.place();
      const auto name = in.text();
      if (uid != Uid() && is_wanted(uid)) statement.workloads[uid] = {word.table[kind], std::string(name)};
    }
    const auto workload = number < known.size() ? known[number].uid : named[number - known.size()];
    const auto amount = in.number() * ((head & row_has_fraction) != 0 ? 1 : device_second);
    if (!is_wanted(workload) && stored.folding() == Folding::none) continue;
    if (!item) item = stored.item(word.table);
    item->workload = workload;
    if (number < known.size() && workload != Uid())
      statement.workloads.try_emplace(workload, WorkloadName{known[number].kind});
    statement.rows.try_emplace(statement.rows.end(), *item)->second += amount;
  }
  return statement;
}

}  // namespace

std::string pack(const Statement& statement) { return pack_beside(statement, KnownJobs(1), false); }

Statement unpack_statement(std::string_view bytes, RowFilter only) {
  return unpack_beside(bytes, KnownJobs(1), only);
}

Statement unpack_month_of_0_3(std::string_view bytes) {
  ByteReader in(bytes);
  Statement statement;
  if (const Span span{in.time(), in.time()}; Stamp(span.from)) statement.metered = {span};
  statement.gap_seconds = in.number();
  WordReader table{in};
  for (auto left = in.number(); left > 0; --left) table.table.emplace_back(in.text());
  for (auto left = in.number(); left > 0; --left) {
    const auto enumerations = in.number();
    const auto label_count = in.number();
    Item item{table(),
              table(),
              table(),
              {},
              table(),
              {table(), enumerator<CapacityType>(enumerations >> 4U)},
              enumerator<Activity>(enumerations & 0xFU)};
    item.labels = read_labels(table, label_count);
    statement.rows[coarsened(item, Folding::user)] += in.number();
  }
  read_capacities(in, statement);
  return statement;
}

void write_identity(ByteWriter& out, const BookIdentity& identity) {
  out.uid(identity.id);
  out.text(identity.cluster);
  out.number(identity.label_keys.size());
  for (const auto& entry : identity.label_keys) out.text(entry.second);
}

BookIdentity read_identity(ByteReader& in) {
  BookIdentity identity{in.uid(), std::string(in.text())};
  for (auto left = in.number(); left > 0; --left) {
    const auto key = in.text();
    identity.label_keys[label_name(key)] = key;
  }
  return identity;
}

std::string pack_book(const LedgerState& state, std::size_t room) {
  const auto& book = state.book;
  if (book == Book()) return {};
  ByteWriter out;
  write_identity(out, book.identity);
  out.number(book.ring_size);
  out.time(*book.until);
  struct Part {
    const Statement* statement;
    bool is_open;
    std::string bytes;
  };
  const auto jobs = jobs_of(state);
  std::vector<Part> parts;
  parts.reserve(book.open.size() + book.closed.size() + book.unitemised.size());
  for (const auto& [day, page] : book.open)
    parts.push_back({&page, true, pack_beside(page, jobs, page.workloads.size() > many_workloads)});
  for (const auto& page : book.closed) parts.push_back({&page, false, pack(page)});
  for (const auto& entry : book.unitemised) parts.push_back({&entry.second, false, pack(entry.second)});
  for (const auto count : {book.open.size(), book.closed.size(), book.unitemised.size()}) out.number(count);
  room = std::min(room, max_book_bytes);
  room -= std::min(room, out.bytes.size() + 3 * parts.size());
  // The smallest parts come first, and leave what they do not need of an equal share to the others.
  std::vector<Part*> by_size;
  by_size.reserve(parts.size());
  for (auto& part : parts) by_size.push_back(&part);
  std::ranges::stable_sort(by_size, {}, [](const Part* part) { return part->bytes.size(); });
  for (auto left = by_size.size(); auto* part : by_size) {
    if (const auto share = room / left--; part->bytes.size() > share) {
      const auto pack_part = [&](const Statement& one) {
        return part->is_open ? pack_beside(one, jobs, true) : pack(one);
      };
      auto fitted = *part->statement;
      fitted.fit(share, [&](const Statement& one) { return pack_part(one).size(); });
      part->bytes = pack_part(fitted);
    }
    room -= std::min(room, part->bytes.size());
  }
  for (const auto& part : parts) out.text(part.bytes);
  return std::move(out.bytes);
}

Book unpack_book(std::string_view bytes, const LedgerState& state) {
  const auto jobs = jobs_of(state);
  ByteReader in(bytes);
  Book book{read_identity(in), static_cast<std::uint32_t>(in.number()), in.time()};
  const std::array counts{in.number(), in.number(), in.number()};
  const auto read_into = [&](std::map<Stamp, Statement>& statements, std::uint64_t count,
                             const KnownJobs& known) {
    for (; count > 0; --count) {
      auto statement = unpack_beside(in.text(), known);
      const auto start = statement.start;
      statements[start] = std::move(statement);
    }
  };
  read_into(book.open, counts[0], jobs);
  for (auto left = counts[1]; left > 0; --left) book.closed.push_back(unpack_statement(in.text()));
  read_into(book.unitemised, counts[2], KnownJobs(1));
  return book;
}

}  // namespace metrics
