// What fits into the ledger, and what no tenant can do to it.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "metrics/ledger/expiry.hpp"
#include "metrics/ledger/incidents.hpp"
#include "metrics/ledger/ledger.hpp"
#include "metrics/rules/counting.hpp"
#include "metrics/store/format.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace metrics;

namespace {

struct Filling {
  Ledger ledger{{}, true};
  Time now = new_year;

  /// Returns the label that the time was billed to.
  std::string hold(const std::string& where, const std::string& team,
                   const std::string& resource = "amd.com/gpu") {
    const Account account{"a100", {{"label_team", team}}};
    for (const auto activity : all<Activity>) {
      const Usage usage{
          {{"TrainJob", where}}, account, Accelerators{{resource, 8 * one_device}}, {}, activity};
      // As much as eight GPUs hold in a year.
      ledger.post(UsageBilled{usage, now, now + 1h, 8'760}, now);
    }
    return ledger.state().series.at({"TrainJob", where}).totals.held.contains(account) ? team : "other";
  }

  struct Mix {
    Kind kind = "TrainJob";
    /// One in so many jobs holds accelerators.
    int holders = 1;
    /// Whether each job has a queue and a label of its own, and its pods ask for as many made-up names as
    /// they can.
    bool greedy = false;
  };

  static Accelerators made_up(int job) {
    Accelerators all;
    for (int i = 0; i < 20; ++i)
      amount_of(all, i == 0 ? fmt::format("{:x>76}/gpu", job) : fmt::format("{}{}/gpu", i, job % 10)) +=
          one_device;
    return all;
  }

  /// Jobs in 100 namespaces, of which one in five has restarted. Those that hold GPUs have for 30 days, and
  /// have two rows in the open page.
  void add_jobs(int count, const Mix& mix) {
    ledger.post(MeterMoved{{}, {now, now}}, now);
    for (int i = 0; i < count; ++i) {
      auto job = job_in(JobState::running, fmt::format("fine-tuning-{}", i), fmt::format("team-{}", i % 100));
      job.kind = mix.kind;
      ledger.post(count_job(ledger.state(), job, {now}), now);
      Child set;
      static_cast<Identity&>(set) = {Uid::of("set-" + job.name), "JobSet", job.job_namespace, job.name, now};
      set.restarts_of = job.kind;
      set.restarts = i % 5 == 0 ? 1 : 0;
      if (*mix.kind == "TrainJob") ledger.post(count_child(ledger.state(), set, {now}), now);
      if (i / 100 % mix.holders != 0) continue;
      Recovery whole;
      whole.gang_state = GangState::whole;
      const auto own = mix.greedy ? fmt::format("{:q>63}", i) : "a100";
      Usage usage{key_of(job),
                  Account{own, {{"label_team", own}}},
                  mix.greedy ? made_up(i) : gpus(8),
                  {},
                  Activity::starting,
                  Workload{job.uid, job.kind, job.name, fmt::format("user-{}@example.com", i % 500)}};
      ledger.post({RecoveryChanged{key_of(job), whole}, UsageBilled{usage, now - 30 * 24h, now, 1, true}},
                  now);
      if (!mix.greedy || i < 200) ledger.post(UsageBilled{usage, now, now + 1min}, now);
      usage.activity = Activity::running;
      if (!mix.greedy) ledger.post(RateChanged{{}, usage}, now);
      ledger.post(AccountOpened{key_of(job), Account{own, {{"label_team", own}}},
                                usage.accelerators->front().resource},
                  now);
    }
    ledger.post(MeterMoved{{}, {now, now + 23h}}, now + 23h);
    now += 23h;
  }

  void reach_every_cap() {
    for (int i = 0; i < 100 * 25; ++i) hold(fmt::format("team-{}", i % 100), std::to_string(i / 100));
    for (int i = 0; i < 200 * 10; ++i) hold(fmt::format("lab-{}", i / 10), std::to_string(i % 10));
    for (int i = 0; i < 400; ++i) {
      const auto name = fmt::format("{:n>200}", i);
      ledger.post(IncidentShown{{{.cause = Cause::oom, .at = now, .pod = name},
                                 {"TrainJob", "team-1"},
                                 Uid::of(name),
                                 name,
                                 IncidentType::interruption}},
                  now);
    }
    for (int i = 0; i < 1'500; ++i) {
      const auto job = job_in(JobState::running, "job", fmt::format("{:n>63}", i));
      ledger.post(count_job(ledger.state(), job, {.now = now, .deleted = true}), now);
      ledger.post(JobForgotten{key_of(job)}, now);
    }
    ledger.post(TimePassed{}, now);
    fill_nodes_months_and_outbox();
  }

  void fill_nodes_months_and_outbox() {
    for (std::uint32_t i = 0; i < 4'000; ++i) {
      const std::vector<Symbol> node{fmt::format("ip-10-0-0-{}.eu-central-1.compute.internal", i % 250)};
      const auto name = fmt::format("{:n>63}", i);
      const Identity job{Uid::of(std::to_string(i)), "TrainJob", fmt::format("team-{}", i % 333), name, now};
      ledger.post({RunEnded{job.job_namespace, node, {}, now}, PodTurnedAway{node[0], now + 1s * i},
                   NodeBlamed{{Uid::of(*node[0]), node[0]}, job, i * 1'000'003, 1, now, now}},
                  now);
    }
    // The jobs that are deleted while their pods linger also fill the outbox.
    for (int i = 0; i < 400; ++i) {
      const auto job = job_in(JobState::running, fmt::format("{:d>250}", i), "team-1");
      ledger.post(count_job(ledger.state(), job, {.now = now, .deleted = true}), now);
      ledger.post(HistoryUpdated{{job}}, now);
    }
    for (std::size_t i = 0; i < 2 * max_open_workloads; ++i) {
      const Identity flow{Uid::of(fmt::format("flow {}", i)), "Workflow", fmt::format("{:n>63}", i), "flow",
                          now};
      ledger.post(HistoryUpdated{{.job = flow, .state = JobState::running, .is_workload = true}}, now);
    }
    CHECK(ledger.state().open_workloads.size() == max_open_workloads);
    // Three closed months that the archive has refused.
    auto state = ledger.settled_state();
    for (int month = -3; month < 0; ++month) {
      auto& sums = state.book.unitemised[month_of(now, month)] = {month_of(now, month)};
      for (const auto& page : state.book.open) sums.add_sums(page.second);
    }
    ledger.post(LedgerLoaded(state), now);
  }

  /// Checks that the ledger fits, and that a restart finds every job, total and hour.
  LedgerState stored() {
    const auto& state = ledger.settled_state();
    const auto bytes = encode({1, 1, now}, state);
    CHECK(bytes.size() <= max_ledger_bytes);
    CHECK(state.refused.sum() == 0);
    auto read = decode(bytes).state;
    const auto sums = [](const LedgerState& of) {
      std::array<std::uint64_t, 3> all{};
      for (const auto& page : of.book.open) all[0] += page.second.total();
      for (const auto& [key, series] : of.series) {
        all[1] += series.jobs.records.size();
        for (const auto& job : series.jobs.records) {
          for (const auto& usage : job.second.cost.usage) all[2] += usage.total;
        }
      }
      return all;
    };
    CHECK(sums(read) == sums(state));
    CHECK(std::ranges::all_of(state.series, [&](const auto& series) {
      return read.series.at(series.first).totals == series.second.totals;
    }));
    return read;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Filling, "30,000 unfinished jobs fit, whatever their pods ask for") {
  SUBCASE("TrainJobs, of which one in four holds accelerators") { add_jobs(30'000, {"TrainJob", 4, true}); }
  SUBCASE("PyTorchJobs, which all do") { add_jobs(30'000, {"PyTorchJob", 1, true}); }
  CHECK(stored().series.size() == 100);
}

TEST_CASE_FIXTURE(Filling,
                  "10,000 running jobs keep their rows in a ledger that may be written four times a minute") {
  add_jobs(10'000, {"PyTorchJob"});
  const auto read = stored();
  CHECK(read.book.open.at(new_year).rows == ledger.state().book.open.at(new_year).rows);
  CHECK(encode({1, 1, now}, ledger.state()).size() < 400 * 1024);
}

TEST_CASE_FIXTURE(Filling, "10,000 running TrainJobs fit with every cap reached") {
  add_jobs(10'000, {});
  reach_every_cap();
  CHECK(hold("team-1", "one more") == "other");
  CHECK(hold("one-more", "speech") == "other");
  CHECK(ledger.state().incidents.size() < 400);
  CHECK(ledger.state().series.size() < 100 + 200 + 1'500);
  std::size_t of_empty_series = 0;
  for (const auto& [key, series] : ledger.state().series)
    of_empty_series += series.empty_since ? stored_bytes(key, series, now) : 0;
  CHECK(of_empty_series <= max_empty_series_bytes);
  CHECK(ledger.state().deleted_jobs.size() < 400);
  const auto read = stored();
  CHECK(read.outbox.dropped > 0);
  CHECK(std::ranges::none_of(read.book.open.at(new_year).rows,
                             [](const auto& row) { return row.first.folding >= Folding::job_namespace; }));
}

TEST_CASE_FIXTURE(
    Filling, "a crowded ledger leaves out the accounts of the namespace that crowds it, and no other's") {
  const auto open = [&](const std::string& where, const Account& account) {
    const auto job = job_in(JobState::running, account.queue, where);
    ledger.post(count_job(ledger.state(), job, {now}), now);
    ledger.post(AccountOpened{key_of(job), account, "amd.com/gpu"}, now);
  };
  for (int i = 0; i < 5'000; ++i) open("noisy", {fmt::format("{:q>253}", i)});
  open("quiet", {"a-queue-of-its-own"});
  const auto read = stored();
  CHECK(read.series.at({"PyTorchJob", "noisy"}).jobs.records.begin()->second.cost.account->queue == "other");
  CHECK(read.series.at({"PyTorchJob", "quiet"}) == ledger.state().series.at({"PyTorchJob", "quiet"}));
}

TEST_CASE_FIXTURE(Filling, "a namespace folds its own labels, says so, and takes no slot from another") {
  for (std::size_t i = 0; i < Slots::per_namespace; ++i)
    CHECK(hold("noisy", std::to_string(i)) == std::to_string(i));
  CHECK(hold("noisy", "late") == "other");
  CHECK(hold("noisy", "later") == "other");
  CHECK(hold("noisy", "0") == "0");
  CHECK(ledger.state().folds == 2 * all<Activity>.size());
  CHECK(ledger.take_journal().folding == std::vector<Symbol>{"noisy"});
  for (int i = 0; i < 10'000; ++i) hold(fmt::format("noisy-{}", i % 100), std::to_string(i));
  CHECK(hold("quiet", "speech") == "speech");
}

TEST_CASE_FIXTURE(Filling, "an account that has held nothing for 30 days gives its slot to a new one") {
  for (std::size_t i = 0; i < Slots::per_namespace; ++i) hold("team", std::to_string(i));
  now += series_lifetime - 1h;
  CHECK(hold("team", "early") == "other");
  hold("team", "7");
  now += 1h;
  CHECK(hold("team", "new") == "new");
  // Those of "other", "7" and "new".
  CHECK(ledger.state().series.at({"TrainJob", "team"}).totals.held.size() == 3);
}

TEST_CASE_FIXTURE(Filling, "made-up resource names share one total") {
  for (int i = 0; i < 100; ++i) hold("team", "speech", fmt::format("x.example/gpu{}", i));
  const auto& rows = ledger.state().series.at({"TrainJob", "team"}).totals.held.begin()->second;
  CHECK(rows.size() == max_resources + 1);
  CHECK(rows.at("other").sum() == (100 - max_resources) * rows.at("x.example/gpu0").sum());
}

TEST_CASE_FIXTURE(Filling, "a resource that finds no slot keeps its name on the bill") {
  ledger.post(MeterMoved{{}, {now, now}}, now);
  for (std::size_t i = 0; i < Slots::per_namespace; ++i) hold("team", std::to_string(i));
  hold("team", "0", "x.example/gpu");
  const auto& held = ledger.state().series.at({"TrainJob", "team"}).totals.held;
  CHECK(held.at(Account{"other", {{"label_team", "other"}}}).begin()->first == Symbol("other"));
  CHECK(std::ranges::any_of(ledger.state().book.open.at(new_year).rows, [](const auto& row) {
    return *row.first.resource == "x.example/gpu" && value_of(*row.first.labels, "label_team") == "0";
  }));
}

TEST_CASE("one namespace's incidents push out its own") {
  const auto incident = [](const char* where, int number) {
    return Incident{{.at = new_year + 1s * number},
                    {"TFJob", where},
                    Uid::of(std::to_string(number)),
                    std::to_string(number)};
  };
  std::vector incidents{incident("quiet", 0)};
  for (int i = 1; i < 1'100; ++i) incidents = with_incident(std::move(incidents), incident("noisy", i));
  REQUIRE(incidents.size() == max_incidents);
  CHECK(incidents[0].job_name == "0");
  CHECK(incidents[1].job_name == "101");
}
