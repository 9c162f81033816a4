#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <set>
#include <sstream>

#include "exporter/render/html.hpp"
#include "exporter/render/text.hpp"
#include "exporter/web/job_list.hpp"
#include "kubeapi/base/file.hpp"
#include "metrics/exposition/exposition.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace metrics;

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): GCC has no header for it.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace {

/// AddressSanitizer has an allocator of its own, of which glibc knows nothing.
std::size_t allocated_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
  return mallinfo2().uordblks + mallinfo2().hblkhd;
}

ReportPtr report_of(const Job& job, const std::string& reason = "", std::int64_t held = 0) {
  auto report = std::make_shared<JobReport>();
  report->job = std::make_shared<Job>(job);
  report->state = job.state;
  if (!reason.empty())
    report->diagnosis = {0, 0, gpus(held), {{ProblemKind::partial, reason}}, {}, whole_devices(gpus(held))};
  return report;
}

std::string scrape(const Snapshot& snapshot) {
  Exposition exposition(std::make_shared<Snapshot>(snapshot));
  std::string text;
  for (auto piece = exposition.next(); !piece.empty(); piece = exposition.next()) text += piece;
  return text;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace

TEST_CASE("docs/metrics.md lists every metric with its type and labels, and no other") {
  std::set<std::string> served;
  for (const auto& family : families({PerJob::all, true, PodMetrics::all, {}, {}})) {
    const auto* type = family.type == prometheus::MetricType::Counter ? "counter"
                       : family.type == prometheus::MetricType::Gauge ? "gauge"
                                                                      : "histogram";
    const auto labels = family.labels.empty() ? "" : fmt::format("`{}` ", fmt::join(family.labels, "`, `"));
    served.insert(fmt::format("| `{}` | {} | {}|", family.name, type, labels));
  }
  std::istringstream page(kubeapi::read_file(TJE_SOURCE_DIR "/docs/metrics.md"));
  for (std::string line; std::getline(page, line);) {
    if (const auto at = line.find(", `label_*`"); at != std::string::npos) line.erase(at, 11);
    if (!line.starts_with("| `training_") && !line.starts_with("| `process_")) continue;
    CHECK_MESSAGE(std::erase_if(served, [&](const auto& row) { return line.starts_with(row); }) == 1, line);
  }
  CHECK(fmt::format("{}", fmt::join(served, "\n")) == "");
}

TEST_CASE("all five counters appear together, and histograms are cumulative") {
  LedgerState state;
  auto& totals = state.series[{"TFJob", "team"}].totals;
  totals.counts[Counter::created] = 3;
  for (const auto wait : {10s, 11s, 999'999s}) totals.wait.observe(wait_bounds, wait);
  Snapshot snapshot;
  snapshot.committed = Committed::of({}, state, 0);
  const auto text = scrape(snapshot);
  CHECK(mentions(text, "\ntraining_jobs_created_total{job_namespace=\"team\",framework=\"tensorflow\"} 3\n"));
  CHECK(mentions(text, "\ntraining_jobs_deleted_total{job_namespace=\"team\",framework=\"tensorflow\"} 0\n"));
  CHECK(mentions(
      text, R"(training_jobs_wait_seconds_bucket{job_namespace="team",framework="tensorflow",le="10"} 1)"));
  CHECK(mentions(
      text, R"(training_jobs_wait_seconds_bucket{job_namespace="team",framework="tensorflow",le="30"} 2)"));
  CHECK(mentions(
      text, R"(training_jobs_wait_seconds_bucket{job_namespace="team",framework="tensorflow",le="+Inf"} 3)"));
  CHECK(!mentions(text, "training_operator_"));
}

TEST_CASE("a scrape that stalls holds nothing for each job") {
  const auto empty = allocated_bytes();
  const auto snapshot = std::make_shared<Snapshot>();
  for (int i = 0; i < 20'000; ++i)
    snapshot->live_jobs.jobs.push_back(report_of(job_in(JobState::running, std::to_string(i))));
  const auto before = allocated_bytes();
  REQUIRE(before > empty + 1'000'000);
  Exposition exposition(snapshot);
  CHECK(!exposition.next().empty());
  CHECK(allocated_bytes() < before + 100'000);
}

TEST_CASE("a family that spans many pieces has one header and every sample") {
  Snapshot snapshot;
  for (int i = 0; i < 1'200; ++i) {
    snapshot.live_jobs.jobs.push_back(report_of(job_in(JobState::running, std::to_string(i))));
  }
  LedgerState state;
  for (int i = 0; i < 100; ++i) state.series[{"JAXJob", std::to_string(i)}];
  snapshot.committed = Committed::of({}, state, 0);
  const auto text = scrape(snapshot);
  CHECK(occurrences(text, " training_jobs_wait_seconds ") == 2);
  CHECK(occurrences(text, "\ntraining_jobs_wait_seconds_count{") == 100);
  CHECK(occurrences(text, "# TYPE training_job_state ") == 1);
  CHECK(occurrences(text, "# HELP training_job_state ") == 1);
  CHECK(occurrences(text, "\ntraining_job_state{") == 1'200);
}

TEST_CASE("active jobs are the unfinished, the troubled and the recently finished") {
  Snapshot snapshot;
  snapshot.taken = new_year + 2h;
  auto recent = job_in(JobState::succeeded, "recent");
  recent.completed = new_year + 61min;
  snapshot.live_jobs.jobs = {report_of(job_in(JobState::running)), report_of(recent),
                             report_of(job_in(JobState::failed, "old")),
                             report_of(job_in(JobState::failed, "troubled"), "Failed")};
  CHECK(occurrences(scrape(snapshot), "\ntraining_job_state{") == 3);
  CHECK(!mentions(scrape(snapshot), "\"old\""));
  snapshot.options.per_job = PerJob::all;
  CHECK(occurrences(scrape(snapshot), "\ntraining_job_state{") == 4);
  snapshot.options.per_job = PerJob::none;
  CHECK(scrape(snapshot).empty());
}

TEST_CASE("text from the cluster stays text in metrics, terminals and the page") {
  const std::string reason = "a\"} 1\nforged<script>\x1b[2J\\";
  Snapshot snapshot;
  snapshot.live_jobs.jobs = {report_of(job_in(JobState::running), reason)};
  CHECK(mentions(scrape(snapshot), "reason=\"a\\\"} 1\\nforged<script>\x1b[2J\\\\\"} 1\n"));
  CHECK(exporter::printable("é\n\x1b\xff\xc2\x9b") == R"(é\x0a\x1b\xff\xc2\x9b)");
  CHECK(exporter::text_table({{"é", "b"}, {"\t", ""}}) == "é      b\n\\x09   -\n");
  CHECK(exporter::printable_lines("a\x1b\n") == "a\uFFFD\n");
  CHECK(exporter::printable_json("\"\xc2\x9b\"\n") == "\"\\u009b\"\n");
  CHECK(exporter::html::link(reason, "<b>").html ==
        R"(<a href="a&quot;} 1\x0aforged&lt;script&gt;\x1b[2J\">&lt;b&gt;</a>)");
  CHECK(exporter::html::quotation("a<\nb\x1b\n").html == "<blockquote>a&lt;\nb\\x1b</blockquote>");
}

TEST_CASE("a list keeps the first of many jobs: those that hold most, or in a column's order") {
  const auto first_two = [](const std::string& sort) {
    constexpr std::array<std::string_view, 1> keys{"sort"};
    const exporter::Query query("sort=" + sort, keys);
    exporter::site::FirstJobs jobs(2, query.sort(exporter::site::job_sort_keys()), new_year);
    for (int i = 1; i <= 1'200; ++i) {
      const auto job = job_in(JobState::running, fmt::format("job-{}", i));
      jobs.add({.job = job, .report = report_of(job, "Missing", i * 7 % 1'201)});
    }
    CHECK(jobs.total() == 1'200);
    return exporter::joined(jobs.sorted(), " ", [](const JobSummary& one) { return one.job.name; });
  };
  CHECK(first_two("") == "job-343 job-686");
  CHECK(first_two("holds") == "job-858 job-515");
  CHECK(first_two("-name") == "job-999 job-998");
  CHECK(mentions(failure_of<exporter::UsageError>([&] { first_two("colour"); }), "sort"));
}

TEST_CASE("a query is read as a form sends it, and one that makes no sense names its cause") {
  constexpr std::array<std::string_view, 3> keys{"q", "user", "page"};
  const exporter::Query query("q=+a%26b+c&user=&page=2", keys);
  CHECK(query["q"] == "a&b c");
  CHECK(query.number("page", 5) == 2);
  CHECK(query.with({{"page", ""}, {"user", "\"ada\""}}) == "?q=a%26b%20c&user=%22ada%22");
  for (const auto& [text, cause] : {std::pair{"colour=red", "takes no \"colour\""},
                                    {"q=a&q=b", "q is given twice"},
                                    {"page=0", "from 1 to 5"},
                                    {"page=2x", "from 1 to 5"},
                                    {"page=99999999999999999999999", "from 1 to 5"}}) {
    const auto read = [&keys, given = text] {
      static_cast<void>(exporter::Query(given, keys).number("page", 5));
    };
    CHECK(mentions(failure_of<exporter::UsageError>(read), cause));
  }
}

TEST_CASE("held time keeps the labels that it was stored with") {
  LedgerState state;
  state.series[{"TFJob", "a"}]
      .totals.held[Account{"q", {{"label_old", "x"}}, {}}]["amd.com/gpu"][Activity::running] = 2'500;
  Snapshot snapshot;
  snapshot.options.cost_labels = {"team"};
  snapshot.committed = Committed::of({}, state, 0);
  CHECK(mentions(scrape(snapshot),
                 R"(resource="amd.com/gpu",activity="running",queue="q",label_old="x",label_team=""} 2.5)"));
}
