#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>

#include "tests/unit/examples.hpp"
#include "tests/unit/simulation/invariants.hpp"
#include "tests/unit/simulation/model_exporter.hpp"

using namespace simulation;
using namespace std::chrono_literals;

namespace {

/// What a schedule may do besides crashes, freezes, cut connections, lost replies and late writes.
enum class Weather : std::uint8_t {
  /// Nothing, and every pod says when it ended, so counts and held time must end up true.
  nothing_hidden,
  /// Unruly pods, and kinds that are forbidden or not served for a while, so only the counts must.
  history_intact,
  /// 410s, changes of scope and undead jobs, which may lose counts.
  history_lost,
  /// Those, and the ConfigMap deleted, which may also take counts back.
  ledger_lost,
  /// etcd is restored from a backup, which takes the truth itself back.
  etcd_restored,
  /// As `nothing_hidden`, but both replicas are stopped, and the ledger is reset or restored from a backup.
  ledger_replaced,
};

class Schedule {
 public:
  explicit Schedule(std::uint64_t seed)
      : weather_(static_cast<Weather>(seed % 6)),
        world_{Dice(seed),
               ModelServer({!hides_nothing(), !keeps_history(), keeps_ledger(), keeps_ledger()})} {
    // Most schedules cross the end of a month.
    world_.now.wall = metrics::month_of(world_.now.wall, 1) - 1s * world_.dice.below(300);
  }

  void run() {
    // History starts at the first cursors: what comes and goes before them is unknowable.
    world_.server.add_node("n");
    start(0, {});
    calm_down(12);
    start(1, {});
    world_.fault_percent = world_.dice.below(8);
    world_.skewed = world_.dice.percent(30);
    world_.refuses = !hides_nothing();
    for (int step = 0; step < 600; ++step) disturb();

    world_.fault_percent = 0;
    world_.unreadable = {};
    world_.server.set_full(false);
    pass(4s);
    world_.server.finish_all_pods(world_.now.wall);
    replicas_[1] = {};
    if (world_.dice.percent(50) || !keeps_history()) start(0, {});
    while (!world_.stray_writes.empty()) land_stray_write();
    calm_down(30);
    pass(2min);
    calm_down(45);
    const auto& process = *replicas_[0].process;
    require(process.shown() != nullptr, "nothing is shown");
    check_the_end(process.shown()->totals, process.live_jobs(), world_.server.truth(world_.now.wall),
                  {.live_jobs = weather_ != Weather::etcd_restored,
                   .counts = keeps_history() && !was_reset_,
                   .billed = billed()});
    check_the_meter_runs();
    if (weather_ != Weather::etcd_restored)
      check_bill(world_.server.stored()->state, world_.archive, world_.server.truth(world_.now.wall));
  }

  [[nodiscard]] bool has_filled_the_ring() const { return world_.archive.pages_gone > 0; }

 private:
  struct Replica {
    std::unique_ptr<ModelExporter> process;
    metrics::Instant frozen_until;
    /// Until this, its pod watches only deliver when the schedule picks them.
    metrics::Instant pods_late_until;
    /// What this process showed last.
    std::shared_ptr<const metrics::Committed> shown;
  };

  /// With what the schedule knew of that ledger.
  struct LedgerBackup {
    std::string content;
    std::optional<ModelArchive::Stated> stated_before;
    bool was_reset = false;
  };

  [[nodiscard]] bool hides_nothing() const {
    return weather_ == Weather::nothing_hidden || weather_ == Weather::ledger_replaced;
  }
  [[nodiscard]] bool keeps_history() const { return hides_nothing() || weather_ == Weather::history_intact; }

  [[nodiscard]] bool keeps_ledger() const { return weather_ <= Weather::history_intact; }

  [[nodiscard]] Billed billed() const {
    if (was_reset_) return Billed::nobody;
    if (keeps_history()) return hides_nothing() ? Billed::all : Billed::pods_that_said_when_they_ended;
    return weather_ == Weather::history_lost && !rescopes_ ? Billed::pods_that_still_exist : Billed::nobody;
  }

  /// Whatever has gone before, a new pod is billed to the second.
  void check_the_meter_runs() {
    const auto held = [this] { return held_in_all(replicas_[0].process->shown()->totals); };
    const auto billed = [this] {
      return world_.archive.billed(world_.server.stored()->state.book) / metrics::one_device;
    };
    const auto before = held();
    const auto billed_before = billed();
    auto& server = world_.server;
    const auto pod = server.add_pod(server.add_job({"PyTorchJob", "a"}, world_.now.wall), world_.now.wall);
    calm_down(17);
    server.set(pod, "Succeeded", world_.now.wall);
    calm_down(8);
    require(held() - before == std::uint64_t{2} * 17, "a pod after the faults is not billed to the second");
    require(billed() - billed_before == held() - before, "the bill has not risen as the counters have");
  }

  void start(std::size_t replica, const std::vector<std::string>& namespaces) {
    replicas_.at(replica) = {
        std::make_unique<ModelExporter>(world_, modelled_watches(namespaces)), {}, {}, nullptr};
  }

  void pass(std::chrono::milliseconds time) { world_.pass(time); }

  void land_stray_write() {
    auto& writes = world_.stray_writes;
    if (writes.empty()) return;
    std::swap(writes[world_.dice.below(writes.size())], writes.back());
    world_.server.execute(writes.back());
    writes.pop_back();
  }

  void crash(std::size_t replica) {
    const std::array<std::vector<std::string>, 4> scopes{{{}, {"a"}, {"b"}, {"a", "b"}}};
    start(replica, scopes.at(rescopes_ ? world_.dice.below(scopes.size()) : 0));
  }

  /// A cursor from the future is only noticed until the versions have caught up with it, so the exporters get
  /// a moment before the cluster goes on.
  void restore() {
    if (!backup_) return void(backup_ = world_.server);
    replicas_[0].process->lose_server();
    world_.server.restore(*std::exchange(backup_, std::nullopt));
    start(1, {});
    world_.stray_writes.clear();
    world_.server.set_full(false);
    const auto faults = std::exchange(world_.fault_percent, 0);
    pass(2min);
    calm_down(25);
    world_.fault_percent = faults;
  }

  /// Before the meter has moved, a ledger has no cursor from which it could catch up.
  void back_up_ledger() {
    const auto stored = world_.server.stored();
    const auto has_moved = [](const auto& meter) { return meter.second.until > meter.second.since; };
    if (stored && std::ranges::any_of(stored->state.meters, has_moved))
      ledger_backup_ = {world_.server.ledger_content(), stated_before_, was_reset_};
  }

  /// As the manual says to: with no replica running.
  void replace_ledger() {
    replicas_ = {};
    world_.stray_writes.clear();
    if (ledger_backup_ && world_.dice.percent(70)) {
      world_.server.restore_ledger(ledger_backup_->content);
      stated_before_ = ledger_backup_->stated_before.value_or(ModelArchive::Stated());
      was_reset_ = ledger_backup_->was_reset;
    } else {
      world_.server.delete_ledger();
      stated_before_ = world_.archive.stated();
      was_reset_ = true;
    }
    start(0, {});
    start(1, {});
  }

  /// A day closes a page. Over so long a time, a node's wrong clock cannot be told from a right one.
  std::chrono::seconds longest_pause() { return hides_nothing() && world_.dice.percent(80) ? 24h : 400s; }

  void disturb() {
    auto& dice = world_.dice;
    const auto which = dice.below(replicas_.size());
    auto& replica = replicas_.at(which);
    // The longest pauses let finished jobs grow old enough to be retired.
    pass(dice.below(150) == 0   ? longest_pause()
         : dice.below(150) == 0 ? 20s
                                : std::chrono::milliseconds(dice.below(300)));
    if (dice.percent(14)) world_.server.operate(dice, world_.now.wall);
    if (dice.percent(4)) land_stray_write();
    if (dice.below(200) == 0) world_.server.annotate_ledger();
    if (dice.below(150) == 0 && !keeps_history()) world_.server.compact();
    if (dice.below(300) == 0 && weather_ == Weather::ledger_lost) world_.server.delete_ledger();
    if (dice.below(150) == 0 && weather_ == Weather::etcd_restored) restore();
    if (weather_ == Weather::ledger_replaced) {
      if (dice.below(300) == 0) back_up_ledger();
      if (dice.below(250) == 0) replace_ledger();
    }
    if (dice.below(40) == 0) world_.server.set_full(dice.percent(15));
    if (dice.below(100) == 0)
      replica.pods_late_until = world_.now.steady + std::chrono::seconds(dice.below(60));
    if (dice.below(200) == 0 && weather_ == Weather::history_intact)
      world_.unreadable = world_.unreadable.empty() ? "PyTorchJob" : "";
    if (dice.below(120) == 0) crash(which);
    if (dice.below(150) == 0)
      replica.frozen_until = world_.now.steady + std::chrono::seconds(4 + dice.below(12));
    if (replica.frozen_until <= world_.now.steady) {
      dice.percent(25) ? replica.process->step_store()
                       : replica.process->step_request(dice.below(replica.process->watches()));
      if (dice.percent(10)) replica.process->step_archive();
      if (dice.percent(5)) replica.process->step_history();
      check(replica);
    }
    for (auto& one : replicas_) {
      if (one.frozen_until > world_.now.steady) continue;
      one.process->drain(one.pods_late_until <= world_.now.steady && dice.percent(30));
      one.process->tick();
    }
  }

  void calm_down(int rounds) {
    auto& process = *replicas_[0].process;
    for (int round = 0; round < rounds; ++round) {
      pass(1s);
      process.run_smoothly();
      check(replicas_[0]);
    }
  }

  void check(Replica& replica) const {
    const auto shown = replica.process->shown();
    const auto before = std::exchange(replica.shown, shown);
    if (!shown || shown == before || weather_ == Weather::etcd_restored) return;
    check_within(shown->totals, world_.server.truth(world_.now.wall));
    if (weather_ == Weather::ledger_lost) return;
    require(!before || none_below(shown->totals, before->totals), "a shown total fell");
    const auto stored = world_.server.stored();
    require(stored && none_below(metrics::Committed::of({}, stored->state, 0)->totals, shown->totals),
            "a crash now would take a shown total back");
    check_statements(stored->state, world_.archive, stated_before_);
  }

  Weather weather_;
  World world_;
  /// Whether a process may come back with other --namespaces.
  bool rescopes_ =
      (weather_ == Weather::history_lost || weather_ == Weather::ledger_lost) && world_.dice.percent(60);
  std::optional<ModelServer> backup_;
  std::optional<LedgerBackup> ledger_backup_;
  /// The counters began later than the cluster did.
  bool was_reset_ = false;
  /// Nothing until the ledger has been replaced.
  std::optional<ModelArchive::Stated> stated_before_;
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
  std::uint64_t full_rings = 0;
  for (auto seed = first; seed < first + schedules; ++seed) {
    Schedule schedule(seed);
    const auto failure = examples::failure_of<std::exception>([&] { schedule.run(); });
    CHECK_MESSAGE(failure.empty(),
                  fmt::format("{}. Replay it with: ./dev simulate --seed {}", failure, seed));
    full_rings += schedule.has_filled_the_ring() ? 1U : 0U;
  }
  CHECK(full_rings >= schedules / 50);
}
