// Replays what real controllers wrote through the rules, on the recordings' own clock.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <regex.h>
#include <zlib.h>

#include <numeric>
#include <set>

#include "json/timestamp.hpp"
#include "kubeapi/base/file.hpp"
#include "tests/unit/watching.hpp"

using namespace examples;
using namespace metrics;
using json::Node;
using std::chrono::milliseconds;

namespace {

struct Recorded {
  milliseconds at;
  Change change;
  Kind kind;
  std::int64_t version;
  Object object;
};

milliseconds moment(Node seconds) { return milliseconds(std::llround(std::stod(seconds.scalar()) * 1000)); }

std::string gunzip(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::string text;
  std::array<char, 65'536> buffer{};
  for (int size = 0; (size = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

/// The events in the order of the writes. `began` becomes the recording's start, from the new year on.
std::vector<Recorded> load(const std::string& path, milliseconds& began) {
  std::vector<Recorded> events;
  json::read_documents(gunzip(path), [&](Node line, std::size_t) {
    const auto object = line["object"];
    const auto type = line["type"].text();
    const auto* kind = find_kind(object["apiVersion"].text(), object["kind"].text());
    if (kind == nullptr) return;
    const auto created = json::timestamp(object["metadata"]["creationTimestamp"]).value_or(new_year);
    if (type == "ADDED") began = std::max(began, created - new_year - moment(line["at"]));
    events.push_back({moment(line["at"]),
                      type == "ADDED"     ? Change::added
                      : type == "DELETED" ? Change::deleted
                                          : Change::modified,
                      kind->id, std::stoll(object["metadata"]["resourceVersion"].string()),
                      read_object(*kind, object, {})});
  });
  std::ranges::sort(events, {}, &Recorded::version);
  return events;
}

bool is_among(Node wanted, const std::string& value) {
  if (!wanted.is_array()) return wanted.scalar() == value;
  bool found = false;
  for (const auto one : wanted.items()) found |= one.scalar() == value;
  return found;
}

bool matches(const std::string& pattern, const std::string& text) {
  regex_t compiled{};
  REQUIRE(regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB) == 0);
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

template <class Enum>
std::int64_t sum(const Tally<Enum>& tally) {
  return static_cast<std::int64_t>(std::reduce(tally.values.begin(), tally.values.end()));
}

void check_problems(const LiveJobs& live, Node point) {
  REQUIRE(live.jobs.size() == 1);
  const auto& report = *live.jobs.front();
  std::set<std::string> found;
  for (const auto& problem : report.problems())
    found.insert(fmt::format("{}/{}", name(problem.kind), *problem.reason));
  if (report.waiting() != nullptr) found.insert(fmt::format("waiting/{}", name(report.waiting()->reason)));
  const auto all = fmt::format("{}", fmt::join(found, ","));
  CHECK_MESSAGE(matches(point["match"].string(), all), all);
  if (point["state"]) CHECK(name(report.state) == point["state"].text());
}

void check_cost(const Totals& totals, Node truth) {
  std::int64_t held = 0;
  std::int64_t billed = 0;
  std::int64_t lingering = 0;
  for (const auto& account : totals.held) {
    for (const auto& resource : account.second) {
      held += sum(resource.second) / one_device;
      lingering += static_cast<std::int64_t>(resource.second[Activity::lingering]) / one_device;
    }
  }
  for (const auto& resource : totals.billed) billed += sum(resource.second) / one_device;
  const auto wanted = truth["held"].integer();
  const auto slack = truth["slack"].integer();
  CHECK(std::abs(held - wanted) <= slack);
  CHECK(billed <= held);
  // What is not billed to a run was held after the run's end.
  if (is_among(truth["successful"], "0") || truth["still_held"]) return;
  CHECK(held - billed <= lingering + slack);
  // A job that is resumed within seconds gives its new run what the meter had not reached by then.
  const auto was_suspended = [](const auto& resource) { return resource.second[Outcome::suspended] > 0; };
  if (std::ranges::none_of(totals.billed, was_suspended)) CHECK(held - billed >= lingering - slack);
}

void check_totals(const LedgerState& state, const Totals& totals, Node truth) {
  for (const auto counter : all<Counter>) {
    CHECK_MESSAGE(is_among(truth[name(counter)], std::to_string(totals.counts[counter])),
                  text(totals.counts));
  }
  const auto from_running = totals.transitions.find(JobState::running);
  CHECK((from_running == totals.transitions.end() || from_running->second[JobState::created] == 0));
  if (truth["wait"])
    CHECK(std::abs(static_cast<std::int64_t>(totals.wait.sum) - truth["wait"].integer()) <= 6);
  if (truth["interruptions"]) CHECK(sum(totals.interruptions) == truth["interruptions"].integer());
  if (!truth["cause"]) return;
  const auto failure = std::ranges::find(state.incidents, IncidentType::failure, &Incident::type);
  REQUIRE(failure != state.incidents.end());
  CHECK_MESSAGE(is_among(truth["cause"], std::string(name(failure->cause))), text(totals.causes));
  CHECK(totals.causes[failure->cause] == 1);
  if (const auto pod = truth["failed_pod"])
    CHECK_MESSAGE(fnmatch(pod.string().c_str(), failure->pod.c_str(), 0) == 0, failure->pod);
}

void replay(const std::string& folder, Node truth, const std::vector<std::string>& families) {
  const std::string story(truth.name());
  CAPTURE(story);
  auto began = milliseconds::min();
  const auto events = load(fmt::format("{}/{}.jsonl.gz", folder, story), began);
  Watching cluster({}, {{}, families}, began);
  auto next = events.begin();
  const auto play_until = [&](milliseconds until) {
    for (; cluster.elapsed < began + until; cluster.wait(250ms)) {
      for (; next != events.end() && began + next->at <= cluster.elapsed; ++next) {
        cluster.event(cluster.feed(next->kind), next->object, next->change);
      }
    }
  };
  for (const auto point : truth["problems"].items()) {
    play_until(moment(point["at"]));
    check_problems(cluster.tracker.live_jobs(), point);
  }
  play_until(moment(truth["duration"]));
  cluster.prove();
  cluster.tracker.pass(cluster.now());
  const auto totals = [&] {
    // A job that its owner leaves goes on in another series.
    Totals all;
    for (const auto& [key, series] : cluster.state().series) {
      if (*key.kind == pods_of_no_job) continue;
      const auto earlier = std::exchange(all, series.totals);
      for (const auto counter : metrics::all<Counter>) all.counts[counter] += earlier.counts[counter];
      for (const auto& [resource, time] : earlier.billed) all.billed[*resource + " earlier"] = time;
      for (const auto& rows : earlier.held) all.held[Account{"earlier"}] = rows.second;
    }
    return all;
  };
  if (truth["held"]) check_cost(totals(), truth);
  play_until(moment(truth["duration"]) + 10s);
  check_totals(cluster.state(), totals(), truth);
}

int replay_all(const std::string& name, const std::vector<std::string>& families) {
  const auto folder = TJE_SOURCE_DIR "/tests/fixtures/recordings/" + name;
  int stories = 0;
  json::read_documents(kubeapi::read_file(folder + "/truth.json"), [&](Node truths, std::size_t) {
    for (const auto truth : truths.members()) {
      replay(folder, truth, families);
      ++stories;
    }
  });
  return stories;
}

}  // namespace

TEST_CASE("recordings: the Kubeflow operators") { CHECK(replay_all("kubeflow", {"kubeflow"}) == 90); }

TEST_CASE("recordings: batch Jobs, JobSets, RayJobs and Volcano Jobs") {
  CHECK(replay_all("kinds", kind_families()) == 23);
}

TEST_CASE("recordings: real kubelets") { CHECK(replay_all("live", kind_families()) == 14); }

TEST_CASE("recordings: no child counts as a job, whichever kinds are on") {
  for (const auto* path :
       {"kubeflow/tj-success", "kubeflow/mpi2-success", "kinds/ray-success", "kinds/jobset-success"}) {
    auto began = milliseconds::min();
    auto events = load(fmt::format("{}/tests/fixtures/recordings/{}.jsonl.gz", TJE_SOURCE_DIR, path), began);
    // Children before their owners, which is the order that could mislead.
    std::ranges::stable_partition(
        events, [](const Recorded& one) { return !std::holds_alternative<Job>(one.object); });
    for (const auto& families : {kind_families(), std::vector<std::string>{"batch"}}) {
      Watching cluster({}, {{}, families}, began);
      for (const auto& one : events) {
        if (const auto id = cluster.feed(one.kind); id < cluster.tracker.feeds().size())
          cluster.event(id, one.object, one.change);
      }
      std::uint64_t created = 0;
      for (const auto& entry : cluster.state().series)
        created += entry.second.totals.counts[Counter::created];
      CHECK_MESSAGE(created == (families.size() == 1 ? 0 : 1), std::string(path));
    }
  }
}
