#include <doctest/doctest.h>

#include "metrics/summary/from_pages.hpp"
#include "tests/unit/watching.hpp"

using namespace examples;
using namespace metrics;

namespace {

/// The pods of the Workflow "flow", which hold two GPUs each.
struct Flow : Watching {
  WorkloadKey key{Uid::of("flow"), "team"};

  Flow() : Watching({.history = true, .cause_delay = 0s}) {}

  Pod step(const std::string& name) {
    auto pod = worker(name, std::chrono::floor<std::chrono::seconds>(elapsed));
    pod.owner_uid = {};
    pod.job_kind = pod.role = {};
    pod.owner = "Workflow";
    pod.asks = true;
    pod.workload = Workload{key.first, "Workflow", "flow", "ada", "h100"};
    event(pods, pod, Change::added);
    return pod;
  }
  void fail(Pod& pod, Cause cause) {
    event(pods, pod = lost(pod, cause, std::chrono::floor<std::chrono::seconds>(elapsed)));
    wait(1s);
  }
  void succeed(Pod& pod) {
    pod.phase = Phase::succeeded;
    pod.done = true;
    pod.runs = false;
    pod.ended = now().wall;
    event(pods, pod);
    wait(1s);
  }
  JobSummary summary() { return engine.workloads().summary(key, now().wall).value_or(JobSummary()); }
  const std::vector<JobSummary>& entries() { return state().outbox.entries; }
};

}  // namespace

TEST_CASE_FIXTURE(Flow, "a workload that is well, or is only deleted, gets no entry and no count") {
  auto first = step("first");
  auto second = step("second");
  wait(20s);
  CHECK(summary().present().running_replicas == 2);
  CHECK(summary().present().problems().empty());
  succeed(first);
  CHECK(summary().present().problems().empty());
  fail(second, Cause::pod_deleted);
  remove(pods, second);
  wait(100s);
  CHECK(entries().empty());
  CHECK(counts(Kind(pods_of_no_job)).empty());
  CHECK(engine.live_jobs().jobs.empty());
}

TEST_CASE_FIXTURE(Flow,
                  "a workload fails of the pod that failed first, and its entry has the hours of its rows") {
  auto earlier = step("earlier");
  wait(50s);
  succeed(earlier);
  auto killed = step("killed");
  auto peer = step("peer");
  wait(30s);
  fail(killed, Cause::oom);
  const auto short_of_one = summary();
  REQUIRE(short_of_one.present().problems().size() == 1);
  CHECK(short_of_one.present().problems()[0].kind == ProblemKind::partial);
  CHECK(entries().at(0).interruptions.at(0).pod == "killed");
  fail(peer, Cause::exit_code);
  // The step that succeeded outlasts the others, and does not make a success of it.
  remove(pods, killed);
  remove(pods, peer);
  wait(100s);
  event(pods, earlier);
  wait(1s);
  CHECK(summary().state == JobState::failed);

  auto found = entries();
  BookCopy book;
  book.add(state().book);
  complete_from_pages(found, book, now().wall);
  REQUIRE(found.size() == 1);
  CHECK(std::tuple(found[0].state, *found[0].job.kind, found[0].user, found[0].queue) ==
        std::tuple(JobState::failed, "Workflow", "ada", "h100"));
  CHECK(found[0].failure.value_or(PodFailure()).cause == Cause::oom);
  CHECK(found[0].interruptions.size() == 1);
  CHECK(found[0].time_held == examples::gpus(std::int64_t{2} * (50 + 30 + 31)));
}

TEST_CASE_FIXTURE(Flow, "a step that is tried again and succeeds makes a success with one interruption") {
  auto first = step("first");
  wait(10s);
  fail(first, Cause::exit_code);
  CHECK(entries().at(0).state == JobState::failed);
  auto again = step("again");
  wait(10s);
  CHECK(summary().present().problems().empty());
  succeed(again);
  CHECK(entries().at(0).state == JobState::succeeded);
  CHECK(entries().at(0).interruptions.size() == 1);
}

TEST_CASE_FIXTURE(Flow,
                  "an entry follows its workload past a restart, although the pod that failed is gone") {
  auto killed = step("killed");
  wait(10s);
  fail(killed, Cause::oom);
  auto again = step("again");
  remove(pods, killed);
  wait(100s);
  engine.ledger().post(HistoryWritten{entries()}, now().wall);
  REQUIRE(entries().empty());
  SUBCASE("it succeeds") {
    restart(1s, {}, {again});
    wait(20s);
    succeed(again);
    CHECK(std::tuple(entries().at(0).state, entries().at(0).deleted) ==
          std::tuple(JobState::succeeded, false));
  }
  SUBCASE("it goes during a gap") {
    restart(600s, {}, {}, true);
    wait(20s);
    CHECK(entries().at(0).deleted);
  }
  CHECK(entries().at(0).needs_pages);
  CHECK(state().open_workloads.empty());
}

TEST_CASE_FIXTURE(
    Flow, "the pod of a counted job forms no workload, before its job has come or after it has gone") {
  auto pod = worker("a");
  pod.asks = true;
  pod.workload = Workload{Uid::of("one"), "PyTorchJob", "one"};
  key.first = Uid::of("one");
  event(pods, pod, Change::added);
  wait(1s);
  CHECK(engine.orphans().size() == 1);
  CHECK(summary().job.name.empty());
  event(pytorch, job_in(JobState::running), Change::added);
  CHECK(engine.orphans().empty());
  CHECK(summary().job.name.empty());
}

TEST_CASE(
    "a workload's hours are its own rows of the stored pages, unless its namespace's have lost theirs") {
  const Symbol gpu = "amd.com/gpu";
  const auto hours_if_folded = [&](const char* folded_namespace) {
    BookCopy book;
    for (const auto day : {new_year, new_year + 24h}) {
      Statement page{day, true, {}, {{day, day + 24h}}};
      for (const auto* name : {"mine", "other"}) {
        page.rows[{.job_namespace = "team", .resource = gpu, .workload = Uid::of(name)}] = 7 * one_device;
        page.workloads[Uid::of(name)] = {"StatefulSet", name};
      }
      page.rows[{.job_namespace = folded_namespace, .resource = gpu, .folding = Folding::workload}] =
          one_device;
      page.seal();
      book.add_pages({{}, {packed(page)}});
    }
    JobSummary entry{{Uid::of("mine"), {}, "team", {}, {}}};
    entry.is_workload = true;
    entry.started = new_year;
    complete_from_pages({&entry, 1}, book, new_year + 48h);
    CHECK(entry.job.name == "mine");
    return entry.time_held;
  };
  CHECK(hours_if_folded("elsewhere") == examples::gpus(14));
  CHECK(hours_if_folded("team").empty());
}

TEST_CASE("the ledger knows up to when no history was kept") {
  Watching without;
  without.wait(100s);
  CHECK(*without.state().history_since >= new_year + 60s);
  Watching with({.history = true});
  with.wait(100s);
  CHECK_FALSE(with.state().history_since);
}

TEST_CASE("a job that went during a gap has its name from the book") {
  Watching cluster({.history = true, .cause_delay = 0s});
  cluster.event(cluster.pytorch, job_in(JobState::running), Change::added);
  cluster.event(cluster.pods, worker("a"), Change::added);
  cluster.wait(60s);
  cluster.engine.note_gap(cluster.pytorch, cluster.now());
  cluster.restart(600s, {}, {}, true);
  cluster.wait(30s);
  auto found = cluster.state().outbox.entries;
  BookCopy book;
  book.add(cluster.state().book);
  complete_from_pages(found, book, cluster.now().wall);
  REQUIRE(found.size() == 1);
  CHECK(std::tuple(found[0].job.name, found[0].deleted, found[0].time_held) ==
        std::tuple("one", true, examples::gpus(std::int64_t{2} * 60)));
}

TEST_CASE_FIXTURE(Flow, "the last words of a step outlast the success of its retry") {
  auto first = step("first");
  wait(10s);
  first = lost(first, Cause::exit_code, std::chrono::floor<std::chrono::seconds>(elapsed));
  auto problem = *first.problem;
  problem.failure.emplace(problem.failure.value_or(PodFailure())).message = "CUDA out of memory";
  first.problem = std::make_shared<PodProblem>(problem);
  event(pods, first);
  wait(1s);
  remove(pods, first);
  wait(100s);
  auto again = step("again");
  wait(10s);
  succeed(again);
  auto entry = entries().at(0);
  drop_past_failure(entry);
  CHECK(entry.interruptions.at(0).message == "CUDA out of memory");
  CHECK(summary().interruptions.at(0).message == "CUDA out of memory");
}

TEST_CASE_FIXTURE(Flow, "a workload's verdict is corrected when its node reports a fault") {
  auto pod = step("solo");
  wait(10s);
  fail(pod, Cause::exit_code);
  wait(15s);
  event(watch("Node"),
        Node{.uid = Uid::of("node"), .name = pod.node, .fault = Fault{"XidCriticalError", now().wall}});
  wait(2s);
  CHECK(entries().at(0).failure.value_or(PodFailure()).cause == Cause::node);
}
