// Checks that hold for every saved situation, and at every moment of every recording.

#include "exporter/story/story.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <filesystem>

#include "exporter/cli/save.hpp"
#include "json/parser.hpp"
#include "metrics/store/format.hpp"
#include "tests/unit/recordings.hpp"
#include "tests/unit/watching.hpp"

namespace {

using namespace examples;
using namespace metrics;
using exporter::Passage;

/// A story, taken apart as its reader would.
struct Told {
  std::string all;
  /// The lines above the table of replicas.
  std::string facts{};
  std::string advice{};
  std::vector<Passage> replicas{};
  std::vector<Passage> moments{};

  explicit Told(const exporter::Story& story) : all(story_text(story, false)) {
    bool above = true;
    for (const auto& passage : story) {
      above &= passage.lead != "Replicas:" && passage.lead != "Timeline:" && passage.lead != "What to do:";
      if (above) facts += passage.lead + ' ' + passage.text + '\n';
      if (passage.part == Passage::Part::advice) advice = passage.text;
      if (passage.part == Passage::Part::replicas) replicas.push_back(passage);
      if (passage.part == Passage::Part::moment) moments.push_back(passage);
    }
  }

  [[nodiscard]] bool says(std::string_view fact) const { return mentions(facts, fact); }
};

/// Each fact, with words that the advice below it must not have.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> contradictions{{
    {"has no memory limit", "limits.memory"},
    {"past its limit of", "requests.memory"},
    {"Its node reports no fault", "It was the node"},
    {"Its node has the fault", "Correct the program"},
    {"was evicted or preempted", "Correct the program"},
    {"had not all started", "activeDeadlineSeconds"},
    {"will not admit it", "Wait "},
    {"will never be admitted", "Wait "},
    {"it is queued", "Wait "},
    {"is on hold", "ask for less"},
    {"is large enough", "No node fits"},
    {"all nodes together", "until the other pods are placed"},
    {"is meant to stop", "submit it again"},
    {"Healthy", "."},
}};

void check_table(const JobReport& report, const Told& told) {
  std::int64_t running = 0;
  for (const auto& row : told.replicas) {
    if (row.cells[2].starts_with("Running") && row.cells[1] != "(submitter)")
      running += std::stoll(row.cells[0]);
  }
  const bool all_well =
      std::ranges::count(told.replicas, exporter::Tone::plain, &Passage::tone) == std::ssize(told.replicas);
  if (report.running_replicas) CHECK(running == *report.running_replicas);
  if (told.says("Healthy")) CHECK((all_well && running > 0 && running >= report.required_replicas));
  if (told.says("fewer replicas than it needs")) CHECK(!all_well);
}

void check_timeline(const JobSummary& summary, const JobView& view, const Told& told) {
  Stamp started;
  for (const auto* pod : view.pods) started = std::max(started, pod->started);
  for (const auto& moment : told.moments) {
    if (told.says("Healthy") && started && moment.tone == exporter::Tone::bad)
      CHECK(moment.cells[0] <= json::time_text(*started));
  }
  const auto* oom = summary.failure ? exporter::oom_of(summary.failure->pod, view) : nullptr;
  if (oom != nullptr) CHECK(std::ranges::count(told.moments, "OOMKilled", &Passage::lead) > 0);
  if (told.says("somebody deleted"))
    CHECK(std::ranges::none_of(told.moments, [](const Passage& one) {
      return one.lead.starts_with("Evict") || one.lead.starts_with("Preempt");
    }));
}

/// Returns the facts and the advice.
std::string check_story(const JobSummary& summary, const exporter::Findings& findings,
                        const exporter::Options& options) {
  const Told told(story_of(summary, findings, options));
  INFO(told.all);
  const auto& report = summary.present();
  const auto* waiting = report.waiting();
  CHECK(told.advice.empty() == (report.problems().empty() && !summary.failure && waiting == nullptr));
  if (told.advice.starts_with("Wait "))
    CHECK((waiting != nullptr && waiting->understood && report.problems().empty()));
  for (const auto& pair : contradictions)
    CHECK_FALSE((told.says(pair.first) && mentions(told.advice, pair.second)));
  if (summary.report) check_table(report, told);
  check_timeline(summary, findings.view_of(summary), told);
  return told.facts + told.advice;
}

std::string verdict_of(const JobReport& report) {
  auto text = fmt::format("{} {}", name(report.state), report.running_replicas.value_or(-1));
  for (const auto& problem : report.problems())
    text += fmt::format(", {}/{} {} {}", name(problem.kind), *problem.reason, problem.pod, problem.detail);
  if (const auto* waiting = report.waiting()) text += fmt::format(", waiting/{}", name(waiting->reason));
  return text;
}

/// The same objects, as the server and the command see them.
class BothViews {
 public:
  explicit BothViews(std::chrono::milliseconds began) : server(EngineOptions{}, {}, began) {
    options_.selection.all_events = true;
  }

  void apply(const KindSpec& kind, json::Node object, Change change) {
    const auto metadata = object["metadata"];
    const auto key = fmt::format("{} {} {}", *kind.id, metadata["namespace"].text(), metadata["name"].text());
    change == Change::deleted ? void(objects_.erase(key)) : void(objects_[key] = {&kind, object.dump()});
    const bool watched = kind.kind != event_id || object["type"].text() == "Warning" ||
                         object["reason"].text() == "Evict" || object["reason"].text() == "Disrupted";
    if (const auto id = server.watch(kind.id); watched && id < server.engine.watches().size())
      server.event(id, read_object(kind, object, {}), change);
  }

  /// With `saving`, also checks that --save leaves out nothing that the verdict needs. Returns what the
  /// command tells.
  std::string check(bool saving) {
    std::vector<const exporter::SourceText*> sources;
    std::vector<std::string> texts;
    for (const auto& entry : objects_) {
      sources.push_back(&entry.second);
      texts.push_back(entry.second.json);
    }
    const auto findings = command_on(sources, texts);
    std::string told;
    for (const auto& summary : findings.jobs) told += check_story(summary, findings, options_);
    std::map<Uid, std::string> served;
    for (const auto& report : server.engine.live_jobs().jobs) served[report->job->uid] = verdict_of(*report);
    compare(findings, served);
    if (saving) compare(command_on(sources, redacted(sources)), served);
    return told;
  }

  Watching server;

 private:
  exporter::Findings command_on(const std::vector<const exporter::SourceText*>& sources,
                                const std::vector<std::string>& texts) {
    exporter::ClusterSnapshot snapshot(options_, false);
    for (const auto& kind : kind_specs()) snapshot.note_listed({kind.id}, WatchStatus::ok);
    for (std::size_t i = 0; i < texts.size(); ++i) snapshot.add(*sources[i]->kind, parser_.parse(texts[i]));
    snapshot.add_ledger(encode({1, 1, server.now().wall}, server.state()));
    return std::move(snapshot).conclude(server.now().wall);
  }

  static void compare(const exporter::Findings& findings, std::map<Uid, std::string> served) {
    // Only the server remembers whose pods those are, once the object between them and their job has been
    // deleted.
    for (const auto& entry : findings.inventory->pods().by_owner()) {
      const auto is_adrift = [&](const Pod* pod) {
        return pod->has_owner() && pod->alive() && findings.inventory->job_of(pod->uid) == nullptr;
      };
      if (std::ranges::any_of(entry.second, is_adrift)) return;
    }
    for (const auto& summary : findings.jobs) {
      // The server stops showing a job that ended well in the past.
      const bool shown = served.contains(summary.job.uid) || !is_finished(summary.state) ||
                         !summary.present().problems().empty();
      if (summary.report && !summary.is_workload && shown)
        CHECK(verdict_of(*summary.report) == served[summary.job.uid]);
    }
  }

  exporter::Options options_;
  json::Parser parser_;
  std::map<std::string, exporter::SourceText> objects_;
};

void check_recording(const Recording& story, json::Node truth) {
  CAPTURE(std::string(truth.name()));
  BothViews views(story.began);
  json::Parser parser;
  int seen = 0;
  for (auto next = story.events.begin(); next != story.events.end();) {
    CAPTURE(next->version);
    views.server.wait(story.began + next->at - views.server.elapsed);
    // A moment is one tick of the server.
    for (const auto until = next->at + 250ms; next != story.events.end() && next->at < until; ++next)
      views.apply(*find_kind(next->kind), parser.parse(next->json), next->change);
    views.server.engine.tick(views.server.now());
    views.check(++seen % 8 == 0);
  }
}

void check_saved(json::Node list) {
  std::vector<json::Node> objects;
  Stamp latest = new_year;
  for (const auto object : list["items"].items()) {
    objects.push_back(object);
    latest = std::max<Stamp>(latest, json::timestamp(object["metadata"]["creationTimestamp"]));
  }
  for (int round = 0; round < 2; ++round, std::ranges::reverse(objects)) {
    BothViews views(*latest - new_year + 12h);
    for (const auto object : objects) {
      const auto* kind = find_kind(object["apiVersion"].text(), object["kind"].text());
      if (kind != nullptr) views.apply(*kind, object, Change::added);
      views.server.wait(500ms);
    }
    views.server.wait(35s);
    const auto told = views.check(true);
    for (const auto phrase : list["tells"].items()) CHECK_MESSAGE(mentions(told, phrase.text()), told);
  }
}

}  // namespace

TEST_CASE("stories: every moment of every recording agrees with itself, and with the server") {
  for (const auto* folder : {"kubeflow", "kinds", "live"}) CHECK(each_recording(folder, check_recording) > 0);
}

TEST_CASE("stories: every saved situation does, in whichever order its objects arrive") {
  for (const std::string folder : {"saved", "reports", "situations"}) {
    for (const auto& file : std::filesystem::directory_iterator(TJE_SOURCE_DIR "/tests/fixtures/" + folder)) {
      CAPTURE(file.path().stem().string());
      json::read_documents(kubeapi::read_file(file.path()),
                           [](json::Node list, std::size_t) { check_saved(list); });
    }
  }
}
