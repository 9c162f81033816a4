#include <doctest/doctest.h>

#include "metrics/ledger/expiry.hpp"
#include "metrics/ledger/incidents.hpp"
#include "tests/unit/watching.hpp"

using namespace examples;
using namespace metrics;
using enum JobState;

namespace {

Child jobset_with(std::uint32_t restarts) {
  Child set;
  static_cast<Identity&>(set) = {Uid::of("set"), "JobSet", "team", "one", new_year};
  set.owner = Uid::of("one");
  set.restarts_of = "TrainJob";
  set.restarts = restarts;
  set.shape = workers(3, 2);
  return set;
}

Job failed_trainer() {
  auto job = job_in(failed);
  job.shape = workers(1);
  return job;
}

Job old(JobState state, const std::string& name) {
  auto job = job_in(state, name);
  job.created = new_year - 24h;
  return job;
}

}  // namespace

TEST_CASE_FIXTURE(Watching, "a replay feeds the ledger and does not rewind the gauges") {
  version = 20;
  CHECK(list(pytorch, {job_in(succeeded)}) == "10");
  version = 10;
  event(pytorch, job_in(created));
  remove(pytorch, job_in(failed, "brief"));
  CHECK(counts() == "created=2 failed=1 deleted=1");
  const auto live_jobs = engine.live_jobs();
  REQUIRE(live_jobs.jobs.size() == 1);
  CHECK(live_jobs.jobs[0]->state == succeeded);
}

TEST_CASE_FIXTURE(Watching, "without history, a complete list is compared with the records") {
  event(pytorch, job_in(running, "kept"));
  event(pytorch, job_in(running, "lost"));
  engine.note_gap(pytorch, now());
  list(pytorch, {job_in(succeeded, "kept"), job_in(created, "new")});
  CHECK(counts() == "created=3 successful=1 deleted=1");
  restart(1s, {}, {});
  CHECK(state().gaps.at("PyTorchJob").count == 1);
}

TEST_CASE_FIXTURE(Watching, "failures in a row end with a success, in the order in which the jobs ended") {
  const auto ended = [](JobState state, const char* name, std::chrono::seconds when) {
    auto job = job_in(state, name);
    job.completed = new_year + when;
    return job;
  };
  wait(10s);
  for (const auto* name : {"a", "a", "b"}) event(pytorch, ended(failed, name, 1s));
  restart(1s, {}, {});
  CHECK(totals().consecutive_failures == 2);
  engine.note_gap(pytorch, now());
  list(pytorch, {ended(failed, "c", 4s), ended(succeeded, "d", 3s), ended(failed, "e", 2s)});
  CHECK(totals().consecutive_failures == 1);
  event(pytorch, ended(succeeded, "c", 5s));
  CHECK(totals().consecutive_failures == 0);
}

TEST_CASE_FIXTURE(Watching,
                  "in another cluster the ledger trusts no cursor and no horizon, also after a crash") {
  const auto enter = [&](const char* cluster) {
    engine.ledger().post(enter_cluster(state(), Uid::of(cluster), now().wall), now().wall);
  };
  enter("old");
  event(pytorch, old(succeeded, "retired"), Change::added);
  event(pytorch, job_in(running, "left behind"), Change::added);
  wait(10s);
  REQUIRE(series().jobs.retired == 1);
  enter("old");
  CHECK(state().gaps.empty());
  enter("new");
  auto restored = job_in(succeeded, "restored");
  restored.completed = new_year - 1h;
  restart(1s, {old(failed, "native"), restored}, {}, true);
  CHECK(counts() == "created=4 successful=1 failed=1 deleted=2");
  CHECK(state().gaps.at("PyTorchJob").count == 1);
}

TEST_CASE_FIXTURE(Watching, "a cursor from the future is a gap") {
  event(pytorch, job_in(running));
  version = 9;
  CHECK(list(pytorch, {job_in(failed)}) == "9");
  CHECK(counts() == "created=1 failed=1");
  CHECK(state().gaps.at("PyTorchJob").count == 1);
}

TEST_CASE_FIXTURE(Watching, "only a complete list of its own scope proves a deletion") {
  engine.ledger().post(count_job(state(), job_in(running, "elsewhere", "other"), {new_year}), new_year);
  event(pytorch, job_in(running));
  auto garbled = job_in(created);
  garbled.readable = false;
  for (const WatchId id : {pytorch, trainjobs}) engine.note_gap(id, now());
  list(trainjobs, {});
  list(pytorch, {garbled});
  engine.note_gap(pytorch, now());
  list(pytorch, {}, false);
  wait(10s);
  CHECK(counts() == "created=1");
  CHECK(state().record({"PyTorchJob", "other"}, Uid::of("elsewhere")) != nullptr);
}

TEST_CASE_FIXTURE(Watching, "a job that MultiKueue runs in another cluster is shown here, and counts there") {
  auto dispatched = job("PyTorchJob",
                        "{metadata: {name: far, namespace: team, creationTimestamp: '2025-01-01T00:00:00Z'}, "
                        "spec: {runPolicy: {managedBy: kueue.x-k8s.io/multikueue}}}");
  event(pytorch, old(succeeded, "near"), Change::added);
  event(pytorch, dispatched, Change::added);
  wait(10s);
  CHECK(engine.live_jobs().current.at({"PyTorchJob", "team"})[created] == 1);
  dispatched.state = failed;
  remove(pytorch, dispatched);
  CHECK(counts() == "created=1 successful=1");
}

TEST_CASE_FIXTURE(Watching, "a repeated event counts nothing") {
  remove(pytorch, job_in(running));
  const auto repeated = version;
  wait(10s);
  version = repeated - 1;
  remove(pytorch, job_in(running));
  CHECK(counts() == "created=1 deleted=1");
}

TEST_CASE_FIXTURE(Watching, "a forbidden kind hides its gauges and keeps its records") {
  event(pytorch, job_in(running));
  wait(1s);
  engine.set_status(pods, WatchStatus::forbidden, "403", now());
  CHECK(!engine.live_jobs().jobs.at(0)->diagnosis);
  engine.set_status(pytorch, WatchStatus::forbidden, "403", now());
  CHECK(engine.live_jobs().current.empty());
  CHECK(series().jobs.records.size() == 1);
}

TEST_CASE_FIXTURE(Watching, "the jobs of a kind that stays absent for a minute are deleted, and not before") {
  event(pytorch, job_in(running));
  engine.set_status(pytorch, WatchStatus::absent, {}, now());
  for (int answer = 0; answer < 7; ++answer) {
    CHECK(counts() == "created=1");
    engine.note_absent(pytorch, now());
    wait(10s);
  }
  CHECK(counts() == "created=1 deleted=1");
  CHECK(series().jobs.records.empty());
}

TEST_CASE_FIXTURE(Watching,
                  "scrapes share a report, before and after its job is followed, until it differs") {
  const auto report = [&] { return engine.live_jobs().jobs.at(0); };
  event(pytorch, job_in(running));
  const auto first = report();
  CHECK(report() == first);
  wait(1s);
  CHECK(report() == first);
  event(pytorch, job_in(failed));
  CHECK(report()->state == failed);
  CHECK(first->state == running);
}

TEST_CASE_FIXTURE(Watching, "a kind whose versions cannot be read is failing, and holds nothing else back") {
  event(pytorch, job_in(running));
  engine.set_status(pytorch, WatchStatus::absent, {}, now());
  for (int answer = 0; answer < 5; ++answer, wait(10s)) engine.note_absent(pytorch, now());
  engine.note_unreadable(pytorch, "its CRD serves v2", now());
  wait(2min);
  engine.note_absent(pytorch, now());
  CHECK(counts() == "created=1");
  CHECK(engine.states()[pytorch].status() == WatchStatus::failing);
  CHECK(engine.meter_lag(now())->behind < 15s);
}

TEST_CASE("a scrape renews one slice of the reports, and ticks the rest") {
  Watching cluster({.jobs_at_once = 2});
  const auto suspended_jobs = [&] {
    return std::ranges::count(cluster.engine.live_jobs().jobs, suspended, &JobReport::state);
  };
  for (const auto state : {running, suspended}) {
    cluster.wait(3s);
    for (const auto* name : {"a", "b", "c", "d", "e"}) cluster.event(cluster.pytorch, job_in(state, name));
  }
  CHECK(suspended_jobs() == 2);
  cluster.wait(1500ms);
  CHECK(suspended_jobs() == 5);
}

TEST_CASE_FIXTURE(Watching, "a cause waits for a pod that reports after its job is gone") {
  remove(pytorch, failed_trainer());
  wait(3s);
  CHECK(series().jobs.records.size() == 1);
  event(pods, lost(worker("culprit"), Cause::oom, 0s));
  wait(8s);
  CHECK(text(totals().causes) == "oom=1");
  CHECK(series().jobs.records.empty());
  CHECK(state().incidents.at(0).pod == "culprit");
  wait(61min);
  CHECK(state().incidents.empty());
}

TEST_CASE_FIXTURE(Watching, "a first list of pods that fails settles nothing, however long its retry takes") {
  event(pytorch, failed_trainer());
  restart(1s, {failed_trainer()}, {});
  engine.set_status(pods, WatchStatus::failing, "500", now());
  wait(40s);
  CHECK(text(totals().causes).empty());
  list(pods, {lost(worker("culprit"), Cause::oom, 0s)});
  wait(9s);
  CHECK(text(totals().causes) == "oom=1");
}

TEST_CASE_FIXTURE(Watching, "a pending cause survives a restart, with what was known of it") {
  event(pods, lost(worker("culprit"), Cause::evicted, 0s));
  remove(pytorch, failed_trainer());
  wait(1s);
  restart(1s, {}, {});
  wait(10s);
  CHECK(text(totals().causes) == "evicted=1");
  CHECK(state().incidents.at(0).job_name == "one");
  wait(2s);
  CHECK(state().deleted_jobs.empty());
  CHECK(counts() == "created=1 failed=1 deleted=1");
}

TEST_CASE_FIXTURE(Watching,
                  "adopting a rival's commits again and again puts a cause off for a minute at most") {
  remove(pytorch, job_in(failed));
  CommitMachine committer(engine.ledger(), 1s, 1);
  for (std::uint64_t second = 0; second <= 65; ++second) {
    const auto rivals = encode({second + 1, 0, new_year}, state());
    committer.distrust();
    REQUIRE(committer.poll(now()).request);
    engine.on_commit_event(committer.on_reply({StoreReply::Status::ok, {"map", "1"}, rivals, {}, {}}, now()),
                           committer, now());
    for (int round = 0; round < 3; ++round) {
      for (const auto id : engine.take_starts(now())) list(id, {});
    }
    wait(1s);
  }
  CHECK(text(totals().causes) == "unknown=1");
}

TEST_CASE_FIXTURE(Watching, "a name that is resubmitted is several incidents, and they are bounded") {
  auto again = job_in(failed);
  again.uid = Uid::of("resubmitted");
  remove(pytorch, job_in(failed));
  wait(9s);
  event(pytorch, again);
  wait(9s);
  REQUIRE(state().incidents.size() == 2);
  CHECK(state().incidents[0].at < state().incidents[1].at);
  CHECK(std::ranges::count(state().incidents, true, &Incident::superseded) == 1);
  for (int i = 0; i < 1'100; ++i) event(pytorch, job_in(failed, std::to_string(i)));
  wait(9s);
  CHECK(state().incidents.size() == max_incidents);
}

TEST_CASE_FIXTURE(Watching, "a JobSet counts each rise of its restarts, and never a creation") {
  for (const std::uint32_t restarts : {0U, 2U, 2U, 3U}) event(jobsets, jobset_with(restarts));
  remove(jobsets, jobset_with(4));
  CHECK(counts("TrainJob") == "restarted=4");
  CHECK(series("TrainJob").children.records.empty());
}

TEST_CASE_FIXTURE(Watching, "a finished JobSet loses its record, and its restarts do not count again") {
  auto set = jobset_with(2);
  set.finished = true;
  set.created = new_year - 1h;
  event(jobsets, set);
  wait(Engine::pass_interval);
  CHECK(series("TrainJob").children.records.empty());
  engine.note_gap(jobsets, now());
  list(jobsets, {set});
  CHECK(counts("TrainJob") == "restarted=2");
}

TEST_CASE_FIXTURE(Watching,
                  "a JobSet that finishes in a gap counts its restarts, although a younger one is retired") {
  auto slow = jobset_with(0);
  slow.created = new_year - 2h;
  auto quick = jobset_with(1);
  quick.uid = Uid::of("quick");
  quick.created = new_year - 1h;
  quick.finished = true;
  event(jobsets, slow);
  event(jobsets, quick);
  wait(Engine::pass_interval);
  REQUIRE(series("TrainJob").children.horizon > slow.created);
  engine.note_gap(jobsets, now());
  slow.restarts = 3;
  slow.finished = true;
  list(jobsets, {slow, quick});
  CHECK(counts("TrainJob") == "restarted=4");
}

TEST_CASE_FIXTURE(Watching, "a job without pods costs nothing, whatever its spec asks for") {
  auto job = job_in(succeeded);
  job.shape = workers(3, 2);
  job.started = new_year - 100s;
  job.completed = new_year;
  event(pytorch, job);
  wait(20s);
  CHECK(totals().seconds_by_outcome.empty());
  CHECK(totals().held.empty());
}

TEST_CASE_FIXTURE(Watching, "old finished jobs lose their records, and still count once") {
  for (const auto* name : {"a", "b", "c", "d"}) event(pytorch, old(succeeded, name), Change::added);
  event(pytorch, old(running, "slow"), Change::added);
  event(pytorch, job_in(succeeded, "recent"), Change::added);
  wait(10s);
  CHECK(series().jobs.retired == 4);
  CHECK(series().jobs.records.size() == 2);

  event(pytorch, old(succeeded, "a"));
  remove(pytorch, old(succeeded, "b"));
  CHECK(counts() == "created=6 successful=5 deleted=1");
  engine.note_gap(pytorch, now());
  list(pytorch, {old(succeeded, "a"), old(failed, "slow"), job_in(succeeded, "recent")});
  CHECK(counts() == "created=6 successful=5 failed=1 deleted=3");
  event(pytorch, old(succeeded, "late"), Change::added);
  CHECK(counts() == "created=7 successful=6 failed=1 deleted=3");
  CHECK(engine.live_jobs().current.at({"PyTorchJob", "team"})[succeeded] == 3);
}

TEST_CASE_FIXTURE(Watching,
                  "a crowd of old jobs is adopted and retired at once, also while pods are listed") {
  engine.ledger().post(LedgerLoaded({now().wall}), now().wall);
  engine.reset(now());
  std::vector<Object> jobs{old(failed, "old"), job_in(failed, "recent")};
  for (int n = 0; n < 20'000; ++n) jobs.emplace_back(old(succeeded, std::to_string(n)));
  list(pytorch, jobs);
  CHECK(counts() == "created=20002 successful=20000 failed=2");
  CHECK(series().jobs.retired == 20'001);
  CHECK(totals().causes[Cause::unknown] == 1);
  CHECK(series().jobs.records.at(Uid::of("recent")).recovery.pending_cause);
}

TEST_CASE_FIXTURE(Watching,
                  "a job is retired five minutes after its end, and a failed TrainJob after a day") {
  auto job = old(failed, "one");
  job.completed = new_year;
  auto retried = job;
  retried.uid = Uid::of("retried");
  retried.kind = "TrainJob";
  auto abandoned = retried;
  abandoned.uid = Uid::of("abandoned");
  event(pytorch, job, Change::added);
  for (const auto& one : {retried, abandoned}) event(trainjobs, one, Change::added);
  const auto pass = [&](std::chrono::seconds time) {
    elapsed += time - 30s;
    wait(10s);
    for (const auto id : {pytorch, trainjobs}) engine.note_progress(id, {}, now());
    wait(20s);
  };
  pass(290s);
  CHECK(series().jobs.retired == 0);
  pass(50s);
  CHECK(series().jobs.retired == 1);
  pass(23h);
  CHECK(engine.live_jobs().jobs.empty());
  retried.state = succeeded;
  event(trainjobs, retried);
  CHECK(counts("TrainJob") == "created=2 successful=1 failed=2");
  pass(1h);
  CHECK(series("TrainJob").jobs.retired == 2);
}

TEST_CASE_FIXTURE(Watching, "a retired job that revives adds nothing but its deletion") {
  event(pytorch, old(succeeded, "one"), Change::added);
  wait(10s);
  REQUIRE(series().jobs.retired == 1);
  for (const auto state : {running, failed, running, succeeded}) event(pytorch, old(state, "one"));
  remove(pytorch, old(succeeded, "one"));
  CHECK(counts() == "created=1 successful=1 deleted=1");
}

TEST_CASE_FIXTURE(Watching, "an old job that turns up without having been added is taken for a retired one") {
  event(pytorch, old(succeeded, "one"), Change::added);
  wait(10s);
  remove(pytorch, old(running, "revealed"));
  remove(pytorch, old(succeeded, "one"));
  CHECK(counts() == "created=1 successful=1 deleted=1");
}

TEST_CASE_FIXTURE(Watching, "an old batch Job that turns up unfinished is no retired one, and counts") {
  const auto batch = [](JobState state, const char* name) {
    auto job = old(state, name);
    job.kind = "Job";
    return job;
  };
  event(watch("Job"), batch(succeeded, "one"), Change::added);
  wait(10s);
  REQUIRE(series("Job").jobs.retired == 1);
  list(watch("Job"), {batch(succeeded, "one"), batch(running, "revealed")});
  event(watch("Job"), batch(failed, "revealed"));
  CHECK(counts("Job") == "created=2 successful=1 failed=1");
}

TEST_CASE_FIXTURE(Watching, "a series goes after 30 days without a live job, and not before") {
  event(pytorch, job_in(running));
  engine.ledger().post(TimePassed{}, new_year + 40 * 24h);
  remove(pytorch, job_in(running));
  wait(20s);
  const auto emptied = *series().empty_since;
  engine.ledger().post(TimePassed{}, emptied + 30 * 24h - 1s);
  CHECK(counts() == "created=1 deleted=1");
  engine.ledger().post(TimePassed{}, emptied + 30 * 24h);
  CHECK(state().series.empty());
}

TEST_CASE("past their limit, the series that have been empty longest go") {
  Watching cluster({}, {});
  cluster.remove(cluster.pytorch, job_in(running, "first", "first"));
  cluster.wait(30s);
  for (std::size_t i = 0; i < max_empty_series; ++i) {
    cluster.remove(cluster.pytorch, job_in(running, std::to_string(i), std::to_string(i)));
  }
  cluster.wait(10s);
  CHECK(cluster.state().series.size() == max_empty_series);
  CHECK(!cluster.state().series.contains({"PyTorchJob", "first"}));
}

TEST_CASE_FIXTURE(Watching, "a time in the year 10000 leaves the ledger readable") {
  event(trainjobs, job("TrainJob", R"(
metadata: {uid: u, namespace: team, creationTimestamp: '9999-12-31T23:59:59-25:00'}
status: {jobsStatus: [{ready: 1}], conditions: [{type: Suspended, status: 'False', lastTransitionTime: '9999-12-31T23:59:59-25:00'}]})"));
  CHECK(decode(encode({1, 1, new_year}, state())).state == state());
}

TEST_CASE("each namespace has one pod watch, and Namespaces are only watched if they are wanted") {
  const auto watches = [](const Selection& selection, const Kind& kind) {
    return std::ranges::count(plan_watches(selection), kind,
                              [](const Watch& watch) { return watch.scope.kind; });
  };
  CHECK(watches({{"a", "b"}}, "Pod") == 2);
  CHECK(watches({{"a", "b"}}, "Namespace") == 0);
  CHECK(watches({.namespaces = {"a", "b"}, .namespace_objects = true}, "Namespace") == 1);
}

TEST_CASE_FIXTURE(Watching, "the meter waits for the stored book, but not for long") {
  engine.await_book(now().steady);
  wait(9s);
  CHECK(engine.meter_lag(now()).value_or(MeterLag()).reason == MeterWait::book);
  wait(2s);
  CHECK_FALSE(engine.meter_lag(now()).value_or(MeterLag{{}, MeterWait::book}).reason);
}
