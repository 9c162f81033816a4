#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "exporter/cli/commands.hpp"
#include "exporter/cli/output.hpp"
#include "exporter/cli/save.hpp"
#include "exporter/gather/one_job.hpp"
#include "exporter/render/text.hpp"
#include "exporter/story/story.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/summary/job_json.hpp"

namespace exporter {
namespace {

using metrics::JobSummary;

/// How well a job answers to the name. The lowest is the best.
enum class Match : std::uint8_t { uid, live_job, live_workload, live_pod, gone_job, gone_pod, none };

Match match_of(const JobSummary& one, const Findings& findings, const ExplainOptions& options) {
  const auto fits = [&](const metrics::KindSpec& kind) {
    return options.kind.empty() || is_called(kind, options.kind);
  };
  // A workload's kind may be any, whose plural and group are not known.
  const auto is_its_kind = [&] {
    if (!one.is_workload) return fits(*metrics::find_kind(one.job.kind));
    return options.kind.empty() ||
           metrics::fields::lower(options.kind).starts_with(metrics::fields::lower(*one.job.kind));
  };
  if (one.job.uid == metrics::Uid::of(options.name)) return Match::uid;
  if (one.job.name == options.name && is_its_kind())
    return !one.report ? Match::gone_job : one.is_workload ? Match::live_workload : Match::live_job;
  const bool has_pod = one.any_failure_has(&metrics::PodFailure::pod, options.name) ||
                       std::ranges::count(findings.view_of(one).pods, options.name, &metrics::Pod::name) > 0;
  if (has_pod && fits(metrics::pod_kind())) return one.report ? Match::live_pod : Match::gone_pod;
  return Match::none;
}

/// The jobs that match best. Of those that are gone, only the newest in each namespace counts.
std::vector<JobSummary> find_jobs(const Findings& findings, const ExplainOptions& options) {
  std::map<Match, std::vector<JobSummary>> matches;
  for (const auto& one : findings.jobs) {
    if (const auto match = match_of(one, findings, options); match != Match::none)
      matches[match].push_back(one);
  }
  if (matches.empty()) return {};
  auto found = std::move(matches.begin()->second);
  std::ranges::stable_sort(found, std::greater(), [](const JobSummary& one) {
    return std::pair(one.job.created.or_else(one.updated), one.updated);
  });
  std::vector<JobSummary> newest;
  std::set<metrics::Symbol> namespaces;
  for (auto& one : found) {
    if (one.report || namespaces.insert(one.job.job_namespace).second) newest.push_back(std::move(one));
  }
  return newest;
}

/// Nothing if no job matches.
std::optional<Focus> choose(const Findings& findings, const ExplainOptions& options) {
  const auto jobs = find_jobs(findings, options);
  if (jobs.size() > 1) {
    const auto names = joined(jobs, ", ", [](const JobSummary& one) {
      return fmt::format("-n {} {}/{}", *one.job.job_namespace, *one.job.kind, one.job.name);
    });
    throw UsageError(fmt::format("several jobs are called {}; name one: {}", options.name, names));
  }
  if (jobs.empty()) return std::nullopt;
  return Focus{
      .job = jobs.front().job, .is_workload = jobs.front().is_workload, .sources = !options.save.empty()};
}

/// The findings have the job that is meant, or none.
Findings gather_chosen(ExplainOptions options) {
  if (!options.files.empty()) {
    auto findings = gather(options, {.sources = !options.save.empty()});
    const auto focus = choose(findings, options);
    focus ? narrow_to(findings, focus->job) : findings.jobs.clear();
    return findings;
  }
  const auto reader = Reader::connect(options);
  auto& namespaces = options.selection.namespaces;
  if (namespaces.empty() && !options.all_namespaces) namespaces = {reader->cluster().default_namespace()};
  auto focus = choose(find_jobs_called(*reader, options, options.name), options);
  if (!focus) {
    auto findings = find_anything_called(*reader, options, options.name);
    focus = choose(findings, options);
    findings.jobs.clear();
    if (!focus) return findings;
  }
  return gather_one(*reader, options, std::move(*focus));
}

/// Reads `workflow/nightly` as NAMESPACE/NAME, and as KIND/NAME if that finds nothing. A pipe can only be
/// read once.
Findings gather_by_either_reading(ExplainOptions options) {
  auto findings = gather_chosen(options);
  const auto is_file = [](const std::string& path) { return std::filesystem::is_regular_file(path); };
  if (!findings.jobs.empty() || !options.namespaces_if_kind || !std::ranges::all_of(options.files, is_file))
    return findings;
  options.kind = options.selection.namespaces.front();
  options.selection.namespaces = *options.namespaces_if_kind;
  auto of_kind = gather_chosen(options);
  return of_kind.jobs.empty() ? std::move(findings) : std::move(of_kind);
}

bool wants_colour() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return ::isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace

int run(const ExplainOptions& options) {
  const auto findings = gather_by_either_reading(options);
  auto notes =
      notes_about(findings.notes, {About::input, About::jobs, About::rights, About::history, About::ledger});
  if (findings.jobs.empty()) {
    finish_output(notes);
    auto orphans = findings.orphans;
    std::erase_if(orphans, [&](const auto& one) {
      return one.name != options.name && one.workload->name != options.name;
    });
    if (!orphans.empty())
      throw std::runtime_error(fmt::format("there is no training job {} in {}. {}", options.name,
                                           findings.source, about_orphans(orphans)));
    if (findings.is_partial)
      throw std::runtime_error(
          fmt::format("{} is not among what you may read in {}", options.name, findings.source));
    throw std::runtime_error(fmt::format(
        "there is no training job {} in {}. The command inspect lists those that there are, and "
        "with --history those that there were. A workload of which no pod failed is only on the bill",
        options.name, findings.source));
  }

  const auto& summary = findings.jobs.front();
  if (!options.save.empty()) save(options.save, findings);
  if (options.output == "table") {
    std::cout << story_text(story_of(summary, findings, options), wants_colour());
  } else {
    print_structured(to_json(summary), options.output);
  }
  // Jobs of other kinds do not matter to this one.
  if (summary.present().diagnosis) notes = notes_about(findings.notes, {About::rights, About::history});
  if (!summary.report) notes = notes_about(findings.notes, {About::history});
  finish_output(notes);
  return options.exit_code && !summary.present().problems().empty() ? problem_status : 0;
}

}  // namespace exporter
