#include <doctest/doctest.h>
#include <fmt/core.h>

#include <numeric>

#include "exporter/render/history_file.hpp"
#include "json/unicode.hpp"
#include "metrics/engine/history_pace.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/ledger/incidents.hpp"
#include "metrics/store/format.hpp"
#include "metrics/summary/job_filter.hpp"
#include "tests/unit/training.hpp"

using namespace examples;
using namespace exporter;
using namespace metrics;

namespace {

JobSummary ended(const std::string& name, JobState state, const std::string& where = "team",
                 std::chrono::seconds when = 0s) {
  return entry_of(job_in(state, name, where), {state}, new_year + when);
}

JobSummary lost_at(std::chrono::seconds when, IncidentType type = IncidentType::interruption) {
  return update_of(
      {{.cause = Cause::oom, .at = new_year + when, .exit_code = 137, .pod = "one-0", .node = "gpu-3"},
       {"PyTorchJob", "team"},
       Uid::of("one"),
       "one",
       type});
}

std::string written(std::string_view file, std::span<const JobSummary> updates, Time now) {
  return with_updates(read_history(file, updates.front().job.job_namespace), updates, now);
}

std::vector<JobSummary> entries_in(std::string_view file) { return read_history(file, "team").entries; }

}  // namespace

TEST_CASE("an update that is written twice makes one entry, and a later one takes nothing away") {
  auto end = ended("one", JobState::failed, "team", 60s);
  end.time_held = {{"amd.com/gpu", one_device * 9 * 3'600}};
  const std::vector news{lost_at(10s), lost_at(50s, IncidentType::failure), end};
  const auto file = written({}, news, new_year + 1min);
  CHECK(written(file, news, new_year + 1min) == file);

  auto deletion = ended("one", JobState::created, "team", 1h);
  deletion.job.name.clear();
  deletion.deleted = true;
  CHECK(entries_in(written({}, {&deletion, 1}, new_year + 1h)).empty());
  const auto entries = entries_in(written(file, {&deletion, 1}, new_year + 1h));
  end.deleted = true;
  end.updated = new_year + 1h;
  end.failure = news[1].failure;
  end.interruptions = news[0].interruptions;
  CHECK(entries == std::vector{end});
}

TEST_CASE("an update that has no times leaves those of the entry") {
  auto entry = ended("one", JobState::failed);
  entry.job.created = entry.started = entry.completed = new_year;
  JobSummary deletion{entry.job, JobState::failed, true};
  deletion.job.created = {};
  deletion.updated = new_year + 1h;
  auto expected = entry;
  expected.deleted = true;
  expected.updated = deletion.updated;
  CHECK(updated(entry, deletion) == expected);
}

TEST_CASE("an entry keeps the latest ten interruptions, for 30 days") {
  std::vector<JobSummary> news;
  for (int i = 1; i <= 12; ++i) news.push_back(lost_at(1s * i));
  const auto file = written({}, news, new_year);
  CHECK(entries_in(file).at(0).interruptions.at(0).at == Stamp(new_year + 3s));
  const auto later = ended("two", JobState::succeeded, "team", 30 * 24h);
  CHECK(entries_in(written(file, {&later, 1}, new_year + 30 * 24h + 12s)).size() == 2);
  CHECK(entries_in(written(file, {&later, 1}, new_year + 30 * 24h + 13s)) == std::vector{later});
}

TEST_CASE("a full history gives up successes first") {
  std::vector news{ended("old failure", JobState::failed)};
  for (int i = 1; i <= 4'000; ++i)
    news.push_back(ended(std::to_string(i), JobState::succeeded, "team", 1s * i));
  const auto history = read_history(written({}, news, new_year), "team");
  const auto& entries = history.entries;
  CHECK(history.full_until == Stamp(*entries.back().updated - 1s));
  CHECK((entries.size() > 2'500 && entries.size() < 4'000));
  CHECK(entries.at(0).job.name == "old failure");
  CHECK(entries.at(1).job.name == "4000");
}

TEST_CASE(
    "whatever a tenant puts into its history, the next news is kept, and no other namespace is spoken for") {
  const auto theirs = ended("theirs", JobState::failed, "other");
  const auto ours = ended("ours", JobState::failed);
  const auto foreign = written({}, {&theirs, 1}, new_year);
  for (const auto& file : {std::string("not gzip"), foreign, foreign.substr(0, foreign.size() / 2)}) {
    CHECK(mentions(damage_note(read_history(file, "team"), "team"), "team/training-job-history is damaged"));
    const auto repaired = written(file, {&ours, 1}, new_year);
    CHECK(entries_in(repaired) == std::vector{ours});
    CHECK(mentions(damage_note(read_history(repaired, "team"), "team"),
                   "found damaged at 2026-01-01T00:00:00Z"));
    CHECK(damage_note(read_history(written(repaired, {&ours, 1}, new_year + 31 * 24h), "team"), "team")
              .empty());
  }
}

TEST_CASE(
    "a burst waits in memory, and of what a commit has no room for, a namespace loses its own successes") {
  LedgerState state;
  auto failed = updated(lost_at(1s, IncidentType::failure), lost_at(0s));
  auto quiet = updated(ended("quiet", JobState::failed, "quiet"), {.job = {}, .failure = failed.failure});
  quiet.failure->message = "CUDA out of memory";
  quiet.user = "ada";
  state.outbox.add(quiet);
  state.outbox.add(failed);
  for (int i = 0; i < 3'000; ++i)
    state.outbox.add(ended(std::to_string(i), JobState::succeeded, "team", 1s * i));
  CHECK(state.outbox.entries.size() == 3'002);

  const auto bytes = encode({1, 1, new_year}, state);
  CHECK(bytes.size() <= Outbox::max_stored_bytes);
  const auto stored = decode(bytes).state.outbox;
  CHECK(stored.entries.at(0) == quiet);
  CHECK(stored.entries.at(1) == failed);
  CHECK(stored.entries.size() + stored.dropped == 3'002);

  for (int i = 0; i < 25'000; ++i)
    state.outbox.add(ended(fmt::format("{:a>200}", i), JobState::succeeded, "team"));
  CHECK(state.outbox.entries.size() < Outbox::max_bytes / 200);
  CHECK(state.outbox.entries.size() + state.outbox.dropped == 28'002);
  CHECK(state.outbox.entries.at(0) == quiet);
}

TEST_CASE("a job whose updates are all dropped counts as lost once") {
  Ledger ledger({}, true);
  auto job = job_in(JobState::failed);
  for (const bool deleted : {false, true}) {
    ledger.post(count_job(ledger.state(), job, {new_year, std::nullopt, deleted, !deleted}), new_year);
    REQUIRE(ledger.state().outbox.entries.size() == 1);
    ledger.post(HistoryDropped{ledger.state().outbox.entries}, new_year);
  }
  CHECK(ledger.state().outbox.entries.empty());
  CHECK(ledger.state().outbox.dropped == 1);
}

TEST_CASE("a failure keeps the message of the interruption that it came of, when its pod is long gone") {
  auto interrupted = lost_at(10s);
  interrupted.interruptions.at(0).message = "CUDA out of memory";
  const auto entry = updated(updated({}, interrupted), lost_at(1h, IncidentType::failure));
  CHECK(entry.failure.value_or(PodFailure()).message == "CUDA out of memory");
  CHECK(entry.interruptions.at(0).message.empty());
}

TEST_CASE("the incidents of a job make it failed in either order, unless it has gone on since") {
  const Incident failure{
      {.at = new_year}, {"PyTorchJob", "team"}, Uid::of("one"), "one", IncidentType::failure};
  auto interruption = failure;
  interruption.type = IncidentType::interruption;
  CHECK(with_incident(with_incident(JobSummary(), interruption), failure).state == JobState::failed);
  CHECK(with_incident(with_incident(JobSummary(), failure), interruption).state == JobState::failed);
  CHECK(with_incident(ended("one", JobState::succeeded, "team", 1s), failure).state == JobState::succeeded);
}

TEST_CASE("a long termination message is cut to its error") {
  const std::string error = "torch.OutOfMemoryError: CUDA out of memory.";
  const auto frames = fmt::format("Traceback\n{:x>300}\n  loss.backward()\n", "");
  CHECK(fields::gist_of_log(frames + error + '\n') == "  loss.backward()\n" + error);
  std::string advice;
  for (int i = 0; i < 200; ++i) advice += "é";
  const auto gist = fields::gist_of_log(frames + error + advice + " The end");
  CHECK((gist.starts_with(error) && gist.ends_with("é The end") && gist.size() <= 256));
  CHECK(json::valid_utf8(gist) == gist);
}

TEST_CASE("labels without a prefix are kept first, and a selector doubts an entry that has lost some") {
  const Labels labels{{"experiment", "lr-1"}, {"example.com/long", std::string(60, 'x')}, {"empty", ""}};
  CHECK(PackedLabels(labels, 512).unpacked() == labels);
  auto job = job_in(JobState::failed);
  const JobFilter filter{.selector = LabelSelector::parse("example.com/long").value_or(LabelSelector())};
  job.own_labels = PackedLabels(labels, 80);
  const auto entry = entry_of(job, {}, new_year);
  CHECK(entry.labels == Labels{{"experiment", "lr-1"}, {"empty", ""}});
  CHECK((!filter.matches(entry, new_year) && filter.is_in_doubt(entry, new_year)));
  job.own_labels = PackedLabels({}, 80);
  CHECK(!filter.is_in_doubt(entry_of(job, {}, new_year), new_year));
}

TEST_CASE("histories write 4 MiB a minute at most, and a padded one delays no other") {
  for (const int teams : {15, 100}) {
    HistoryPace pace;
    std::map<Symbol, std::vector<int>> seconds;
    std::vector<std::size_t> bytes(600);
    for (int second = 0; second < 600; ++second) {
      const auto now = at(1s * second).steady;
      pace.note_waiting("padded", now);
      for (int team = 0; team < teams && second % 120 == 30; ++team)
        pace.note_waiting(std::to_string(team), now);
      while (const auto where = pace.take_due(now)) {
        const std::size_t size = **where == "padded" ? 800'000 : 150'000;
        pace.note_written(*where, size, now);
        bytes.at(static_cast<std::size_t>(second)) += size;
        seconds[*where].push_back(second);
      }
      const auto end = bytes.begin() + second + 1;
      REQUIRE(std::reduce(end - std::min(second + 1, 60), end) <=
              HistoryPace::bytes_a_minute + 800'000 - std::size_t{256} * 1024);
    }
    REQUIRE(std::ssize(seconds) == teams + 1);
    if (teams == 15) CHECK(seconds.at("9") == std::vector{35, 155, 275, 395, 515});
  }
}

TEST_CASE("the entry of a job whose pod lingers follows its hours, and has the Namespace's cost label") {
  Training cluster({.cost_labels = {"team"}, .history = true, .cause_delay = 0s});
  cluster.event(cluster.watch("Namespace"), Namespace{Uid::of("team"), "team", {{"team", "speech"}}});
  const auto seconds = [&] {
    return cluster.state().outbox.entries.at(0).time_held.at(0).amount / one_device;
  };
  cluster.wait(100s);
  cluster.become(JobState::succeeded);
  cluster.wait(1s);
  CHECK(cluster.state().outbox.entries.at(0).labels == Labels{{"team", "speech"}});
  cluster.wait(999s);
  CHECK(seconds() >= 4 * 1'000);
  cluster.remove(cluster.pods, cluster.a);
  cluster.remove(cluster.pods, cluster.b);
  cluster.engine.note_progress(cluster.pytorch, std::to_string(++cluster.version), cluster.now());
  cluster.wait(60s);
  CHECK(cluster.series().jobs.retired == 1);
  CHECK(seconds() == 4 * 1'100);
}
