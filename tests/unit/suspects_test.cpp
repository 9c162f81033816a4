#include <doctest/doctest.h>
#include <fmt/core.h>

#include "metrics/ledger/node_book.hpp"
#include "tests/unit/examples.hpp"
#include "tests/unit/simulation/dice.hpp"

using namespace examples;
using namespace metrics;

namespace {

/// A cluster in which each node takes part in 100 runs a month. Its 20 namespaces have jobs of 1 to 16 nodes,
/// of which 2% to 40% fail, on any of their nodes. Besides:
/// - one run in 50 is a sweep with a typo, whose eight trials share a node and fail together;
/// - a node loses power once in three years. Four jobs die of that, and one time in five it is noticed too
/// late;
/// - a fifth of the nodes are spot or autoscaled, and come back under the same name as another machine every
/// ten runs.
class BusyCluster {
 public:
  BusyCluster(std::uint32_t size, std::uint64_t seed) : dice_(seed) {
    book_.node_count = size;
    for (std::uint32_t i = 0; i < size; ++i)
      nodes_.push_back({Uid::of(std::to_string(i)), fmt::format("node-{}", i)});
  }
  BusyCluster(BusyCluster other, std::uint64_t seed) : BusyCluster(std::move(other)) {
    dice_ = simulation::Dice(seed);
  }

  /// How many nodes are named for their runs in a month without a bad one.
  std::size_t false_names() {
    std::set<Symbol> named;
    for (auto left = static_cast<std::int64_t>(nodes_.size()) * 100; left > 0;) {
      const auto blames = blames_;
      left -= static_cast<std::int64_t>(run(false));
      for (const auto& suspect : blames_ == blames ? std::vector<Suspect>() : suspects(book_, now_)) {
        if (suspect.breaks_runs) named.insert(suspect.node);
      }
    }
    return named.size();
  }

  /// How many runs a node breaks before it is named, if it breaks half of them.
  std::size_t failures_to_name() {
    for (broken_ = 0; std::ranges::count(suspects(book_, now_), nodes_.front().name, &Suspect::node) == 0;) {
      for (std::size_t others = 0; others < std::min<std::size_t>(nodes_.size() / 6, 40); ++others)
        run(false);
      run(true);
    }
    return broken_;
  }

 private:
  const Node& any_sound_node() { return nodes_[1 + dice_.below(nodes_.size() - 1)]; }

  void fail(const Symbol& team, const std::vector<Symbol>& nodes, const Node& first,
            std::chrono::seconds lasted, Stamp fault = {}) {
    book_.add(RunEnded{team, nodes, nodes.front(), now_}, now_);
    ++blames_;
    book_.add(NodeBlamed{first,
                         {{blames_, 0}, {}, team, "job", {}},
                         blames_,
                         static_cast<std::uint32_t>(nodes.size()),
                         now_ - lasted,
                         now_,
                         fault},
              now_);
  }

  /// Each job has a replica on the dead node, and one on a sound node that exits first.
  void cut_power(const Symbol& team) {
    const auto& dead = any_sound_node();
    const auto& survivor = any_sound_node();
    const bool noticed = dice_.percent(80);
    for (int job = 0; job < 4; ++job)
      fail(team, {survivor.name, dead.name}, noticed ? dead : survivor, 7h, noticed ? now_ : Stamp());
    book_.observe(dead, now_);
  }

  std::size_t run(bool on_bad_node) {
    const auto number = dice_.below(20);
    const Symbol team = fmt::format("team-{}", number);
    const auto size = std::min<std::size_t>(std::size_t{1} << dice_.below(5), nodes_.size() - 1);
    const auto first = dice_.below(nodes_.size() - 1);
    auto& lead = nodes_[on_bad_node ? 0 : 1 + first];
    std::vector<Symbol> names{lead.name};
    for (std::size_t i = 1; i < size; ++i)
      names.push_back(nodes_[1 + (first + i) % (nodes_.size() - 1)].name);
    elapsed_ += std::chrono::duration<double>(30 * 24h) * size / (nodes_.size() * 100);
    now_ = new_year + std::chrono::floor<std::chrono::seconds>(elapsed_);

    const bool broken = on_bad_node && dice_.percent(50);
    broken_ += broken ? 1 : 0;
    if (broken || dice_.percent(2 + 2 * number)) {
      // A run takes seven hours on average.
      const auto place = broken ? 0 : dice_.below(size);
      std::swap(names.front(), names[place]);
      fail(team, names, place == 0 ? lead : nodes_[1 + (first + place) % (nodes_.size() - 1)],
           std::chrono::seconds(dice_.below(50'000)));
    } else {
      book_.add(RunEnded{team, names, {}, now_, now_ - std::chrono::seconds(dice_.below(50'000))}, now_);
    }
    if (const auto& packed = any_sound_node(); dice_.below(50) == 0) {
      const Symbol unlucky = fmt::format("team-{}", dice_.below(20));
      for (int trial = 0; trial < 8; ++trial) fail(unlucky, {packed.name}, packed, 150s);
    }
    if (dice_.below(3'600) < size) cut_power(team);
    if (!on_bad_node && first % 5 == 0 && dice_.below(10) < size) {
      ++lead.uid.high;
      book_.observe(lead, now_);
    }
    if (++runs_ % 64 == 0) book_.expire(now_);
    return size;
  }

  simulation::Dice dice_;
  NodeBook book_;
  std::vector<Node> nodes_;
  std::chrono::duration<double> elapsed_{};
  Time now_ = new_year;
  std::uint32_t runs_ = 0;
  std::uint32_t blames_ = 0;
  std::size_t broken_ = 0;
};

struct Evidence {
  NodeBook book{.nodes = {}, .namespaces = {}, .storms = {}, .node_count = 250};
  Time now = new_year;
  std::uint32_t jobs = 0;

  static Node node(const std::string& name) { return {Uid::of(name), name}; }

  /// The node has a fault from now on, and is seen with it at its start and its end.
  void fault(Node faulty, std::chrono::seconds lasts) {
    const auto well = faulty;
    faulty.fault = Fault{"XidCriticalError", now};
    book.observe(faulty, now);
    book.observe(faulty, now += lasts);
    book.observe(well, now);
  }

  void succeed(const std::string& where) { book.add(RunEnded{"team", {where}, {}, now}, now); }

  /// A job of one pod, which began a minute ago.
  void fail(const std::string& where, Stamp fault_since = {}) {
    book.add(RunEnded{"team", {where}, where, now}, now);
    ++jobs;
    book.add(
        NodeBlamed{node(where), {{jobs, 0}, {}, "team", "job", {}}, jobs, 1, now - 1min, now, fault_since},
        now);
  }

  void make_a_suspect() {
    for (int i = 0; i < 80; ++i) succeed("elsewhere");
    for (int i = 0; i < 8; ++i) fail("bad");
  }

  std::size_t named() {
    book.expire(now);
    return suspects(book, now).size();
  }
};

}  // namespace

// docs/nodes.md has the figures that this prints with --success.
TEST_CASE("a sound node is named less than once a month, and a bad one within 25 failures") {
  for (const std::uint32_t size : {10U, 250U, 5'000U}) {
    const std::size_t months = size == 10 ? 1'000 : size == 250 ? 40 : 2;
    std::size_t false_names = 0;
    for (std::size_t seed = 0; seed < months; ++seed) false_names += BusyCluster(size, seed).false_names();
    std::vector<std::size_t> needed;
    BusyCluster warm(size, months);
    static_cast<void>(warm.false_names());
    for (std::uint64_t seed = 0; seed < 41; ++seed)
      needed.push_back(BusyCluster(warm, seed).failures_to_name());
    std::ranges::sort(needed);
    INFO(
        fmt::format("{} nodes: {} false names in {} months; a bad node is named after {} failures, 9 times "
                    "in 10 after {}",
                    size, false_names, months, needed[20], needed[36]));
    CHECK((false_names < months && needed[36] <= 25));
  }
}

TEST_CASE_FIXTURE(Evidence, "one rank of one job counts once, and the records are capped") {
  for (int i = 0; i < 50; ++i)
    book.add(NodeBlamed{node("a"), {{}, {}, "team", "job", {}}, 7, 4, now, now}, now);
  CHECK(book.nodes.at("a").blames.at("team").count == 1);
  for (std::uint32_t i = 0; i < 1'000; ++i) {
    fail(std::to_string(i));
    book.add(RunEnded{std::to_string(i), {"a"}}, now);
  }
  CHECK(book.nodes.size() == NodeBook::max_nodes);
  CHECK(book.namespaces.size() == NodeBook::max_namespaces);
}

TEST_CASE_FIXTURE(Evidence,
                  "a namespace's failures on one node count once, unless it succeeds elsewhere meanwhile") {
  for (int i = 0; i < 200; ++i) succeed("elsewhere");
  now += 2min;
  book.add(RunEnded{"team", {"long before"}, {}, now, now - 1h}, now);
  succeed("packed");
  for (int i = 0; i < 8; ++i) fail("packed");
  CHECK(book.nodes.at("packed").blames.at("team").count == 1);
  succeed("elsewhere");
  succeed("packed");
  fail("packed");
  CHECK(book.nodes.at("packed").blames.at("team").count == 2);
}

TEST_CASE_FIXTURE(Evidence, "the success of a long run lets each round of failures count once") {
  for (int round = 0; round < 3; ++round) {
    now += 1h;
    book.add(RunEnded{"team", {"elsewhere"}, {}, now, now - 24h}, now);
    for (int trial = 0; trial < 8; ++trial) fail("bad");
  }
  CHECK(book.nodes.at("bad").blames.at("team").count == 3);
}

TEST_CASE_FIXTURE(Evidence, "a suspect stays one when nodes join, and until it is repaired or replaced") {
  make_a_suspect();
  REQUIRE(named() == 1);
  book.node_count = 4'000'000'000;
  fail("bad");
  auto bad = node("bad");
  for (const auto repaired : {now - 1h, now + 1h}) {
    bad.repaired = repaired;
    book.observe(bad, now);
    CHECK(named() == 1);
  }
  book.node_count = 250;
  bad.repaired = now;
  CHECK(book.observe(bad, now));
  CHECK(named() == 0);
  now += 1h;
  make_a_suspect();
  book.observe(bad, now);
  CHECK(named() == 1);
  bad.uid = Uid::of("new machine");
  book.observe(bad, now);
  CHECK(named() == 0);
}

TEST_CASE_FIXTURE(Evidence, "nodes with one fault each leave room for a node that breaks runs") {
  for (int i = 0; i < 300; ++i, now += 1h) fault(node(std::to_string(i)), 10min);
  for (int i = 0; i < 12; ++i) {
    for (int good = 0; good < 30; ++good) succeed("elsewhere");
    fail("bad");
    fail(fmt::format("unlucky-{}", i));
  }
  CHECK(suspects(book, now) == std::vector{Suspect{"bad", true}});
}

TEST_CASE_FIXTURE(Evidence, "two faults within 30 days name a node until 7 days after the last has cleared") {
  fault(node("a"), 5h);
  CHECK(named() == 0);
  now += 29 * 24h;
  fault(node("a"), 12 * 24h);
  now += 7 * 24h - 1s;
  CHECK(named() == 1);
  now += 1s;
  CHECK(named() == 0);
}

TEST_CASE_FIXTURE(Evidence, "a fault counts once it has lasted five minutes or cost a pod") {
  for (int i = 0; i < 3; ++i, now += 1h) fault(node("blips"), 299s);
  CHECK(named() == 0);
  for (int pod = 0; pod < 4; ++pod) fail("dies", now);
  book.observe(node("dies"), now);
  CHECK(named() == 0);
  now += 20min;
  fail("dies", now);
  CHECK(named() == 1);
}

TEST_CASE_FIXTURE(Evidence, "two faults in half an hour are one only while the node is cordoned") {
  auto in_repair = node("in repair");
  in_repair.cordoned = true;
  for (int i = 0; i < 2; ++i, now += 5min) {
    fault(in_repair, 5min);
    fault(node("in service"), 5min);
  }
  CHECK(suspects(book, now) == std::vector{Suspect{.node = "in service", .faults_repeat = true}});
}

TEST_CASE_FIXTURE(Evidence, "faults that strike eight nodes at once do not count, and seven do") {
  for (int round = 0; round < 2; ++round) {
    for (const int size : {8, 7}) {
      const auto began = now += 24h;
      for (int i = 0; i < size; ++i, now = began) fault(node(fmt::format("{}-{}", size, i)), 1h);
    }
  }
  CHECK(named() == 7);
}
