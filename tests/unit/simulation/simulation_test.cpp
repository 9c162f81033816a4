#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <numeric>

#include "tests/unit/examples.hpp"
#include "tests/unit/simulation/model_exporter.hpp"

using namespace simulation;
using namespace std::chrono_literals;
using metrics::Counter;

namespace {

/// What a schedule may do besides crashes, freezes, cut connections, lost replies and late writes.
enum class Weather : std::uint8_t {
  /// Nothing, so the totals must end up true.
  history_intact,
  /// 410s and changes of scope, which may lose counts.
  history_lost,
  /// Those, and the ConfigMap deleted, which may also take counts back.
  ledger_lost,
};

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

class Schedule {
 public:
  explicit Schedule(std::uint64_t seed) : world_{Dice(seed)}, weather_(static_cast<Weather>(seed % 3)) {}

  void run() {
    // History starts at the first cursors: what comes and goes before them is unknowable.
    start(0, {});
    calm_down(12);
    start(1, {});
    world_.fault_percent = world_.dice.below(8);
    for (int step = 0; step < 700; ++step) disturb();

    world_.fault_percent = 0;
    replicas_[1] = {};
    if (world_.dice.percent(50) || weather_ != Weather::history_intact) start(0, {});
    while (!world_.stray_writes.empty()) land_stray_write();
    calm_down(120);
    check_the_end();
  }

 private:
  struct Replica {
    std::unique_ptr<ModelExporter> process;
    int frozen_steps = 0;
    /// What this process showed last.
    std::shared_ptr<const metrics::Committed> shown;
  };

  void start(std::size_t replica, const std::vector<std::string>& namespaces) {
    replicas_.at(replica) = {std::make_unique<ModelExporter>(world_, namespaces), 0, nullptr};
  }

  void pass(std::chrono::milliseconds time) {
    world_.now.steady += time;
    world_.now.wall += std::chrono::floor<std::chrono::seconds>(time);
  }

  void land_stray_write() {
    auto& writes = world_.stray_writes;
    if (writes.empty()) return;
    std::swap(writes[world_.dice.below(writes.size())], writes.back());
    world_.server.execute(writes.back());
    writes.pop_back();
  }

  void crash(std::size_t replica) {
    const std::array<std::vector<std::string>, 4> scopes{{{}, {"a"}, {"b"}, {"a", "b"}}};
    start(replica, scopes.at(weather_ == Weather::history_intact ? 0 : world_.dice.below(scopes.size())));
  }

  void disturb() {
    auto& dice = world_.dice;
    const auto which = dice.below(replicas_.size());
    auto& replica = replicas_.at(which);
    pass(std::chrono::milliseconds(dice.percent(1) ? 20'000 : dice.below(300)));
    if (dice.percent(12)) world_.server.operate(dice);
    if (dice.percent(4)) land_stray_write();
    if (dice.below(200) == 0) world_.server.annotate_ledger();
    if (dice.below(150) == 0 && weather_ != Weather::history_intact) world_.server.compact();
    if (dice.below(300) == 0 && weather_ == Weather::ledger_lost) world_.server.delete_ledger();
    if (dice.below(120) == 0) crash(which);
    if (dice.below(150) == 0) replica.frozen_steps = static_cast<int>(dice.below(100));
    if (replica.frozen_steps-- > 0) return;
    dice.percent(30) ? replica.process->step_store()
                     : replica.process->step_feed(dice.below(replica.process->feeds()));
    check(replica);
  }

  void calm_down(int rounds) {
    auto& process = *replicas_[0].process;
    for (int round = 0; round < rounds; ++round) {
      pass(10s);
      process.step_store();
      for (metrics::FeedId id = 0; id < process.feeds(); ++id) process.step_feed(id);
      check(replicas_[0]);
    }
  }

  static bool none_below(const metrics::AllTotals& later, const metrics::AllTotals& earlier) {
    return std::ranges::all_of(earlier, [&](const auto& entry) {
      const auto found = later.find(entry.first);
      return found != later.end() && std::ranges::all_of(metrics::all<Counter>, [&](Counter counter) {
               return found->second.counts[counter] >= entry.second.counts[counter];
             });
    });
  }

  void check(Replica& replica) const {
    const auto shown = replica.process->shown();
    const auto before = std::exchange(replica.shown, shown);
    if (!shown || shown == before) return;
    metrics::AllTotals truth;
    for (const auto& [key, counts] : world_.server.truth()) truth[key].counts = counts;
    require(none_below(truth, shown->totals), "a total exceeds the truth");
    if (weather_ == Weather::ledger_lost) return;
    require(!before || none_below(shown->totals, before->totals), "a shown total fell");
    const auto stored = world_.server.stored();
    require(stored && none_below(stored->state.totals(), shown->totals),
            "a crash now would take a shown total back");
  }

  void check_the_end() {
    const auto shown = replicas_[0].process->shown();
    require(shown != nullptr, "nothing is shown");
    std::size_t live = 0;
    for (const auto& [key, truth] : world_.server.truth()) {
      const auto found = shown->totals.find(key);
      const auto totals = found == shown->totals.end() ? metrics::Totals{} : found->second;
      const auto alive = [](const metrics::Counts& counts) {
        return counts[Counter::created] - counts[Counter::deleted];
      };
      live += alive(truth);
      require(alive(totals.counts) == alive(truth), "created - deleted is not the number of live jobs");
      require(std::reduce(totals.causes.values.begin(), totals.causes.values.end()) ==
                  totals.counts[Counter::failed],
              "the causes do not add up");
      require(weather_ != Weather::history_intact || totals.counts == truth,
              "with history intact, the totals are not true");
    }
    require(replicas_[0].process->live_jobs() == live, "the gauges are not current");
  }

  World world_;
  Weather weather_;
  std::array<Replica, 2> replicas_;
};

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : fallback;
}

}  // namespace

TEST_CASE("simulation: no schedule of faults counts twice, and none loses a count while history lasts") {
  const auto first = setting("TJE_FIRST_SEED", 1);
  const auto schedules = setting("TJE_SCHEDULES", 10'000);
  for (auto seed = first; seed < first + schedules; ++seed) {
    const auto failure = examples::failure_of<std::exception>([seed] { Schedule(seed).run(); });
    REQUIRE_MESSAGE(failure.empty(),
                    fmt::format("{}. Replay it with: ./dev simulate --seed {}", failure, seed));
  }
}
