#include "exporter/cli/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "exporter/cli/gather.hpp"
#include "exporter/cli/inspect.hpp"
#include "exporter/cli/inspect_output.hpp"
#include "exporter/cli/save.hpp"

namespace exporter {
namespace {

/// The jobs of that name, or else those that have a pod of that name.
std::vector<const Finding*> find_jobs(const Findings& findings, const Command& command) {
  const auto fits = [&](const metrics::KindSpec& kind) {
    return command.kind.empty() || is_called(kind, command.kind);
  };
  std::vector<const Finding*> found;
  for (const auto& one : findings.jobs) {
    const auto& job = *one.report->job;
    if (job.name == command.job && fits(*metrics::find_kind(job.kind))) found.push_back(&one);
  }
  for (const auto& one :
       found.empty() && fits(metrics::pod_kind()) ? std::span(findings.jobs) : std::span<const Finding>()) {
    const auto* entry = findings.inventory->find(one.report->job->uid);
    if ((one.failure && one.failure->pod == command.job) ||
        (entry != nullptr &&
         std::ranges::count(findings.inventory->view(*entry).pods, command.job, &metrics::Pod::name) > 0)) {
      found.push_back(&one);
    }
  }
  return found;
}

bool wants_colour() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return ::isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace

int explain(const Options& options) {
  const auto& command = options.command;
  const auto& wanted = command.job;
  auto findings = gather(options);
  const auto found = find_jobs(findings, command);
  std::vector<std::string> names;
  for (const auto* one : found) {
    const auto& job = *one->report->job;
    names.push_back(fmt::format("-n {} {}/{}", *job.job_namespace, *job.kind, job.name));
  }
  if (found.size() > 1)
    throw UsageError(fmt::format("several jobs are called {}; name one: {}", wanted, fmt::join(names, ", ")));
  if (found.empty()) {
    finish_output(findings.notes);
    throw std::runtime_error(
        fmt::format("there is no training job {} in {}. The command inspect lists those that there are",
                    wanted, findings.source));
  }
  if (!command.save.empty()) save(command.save, findings, {found.front(), 1});
  if (command.output == "table") {
    std::cout << story_of(*found.front(), findings, options, wants_colour());
  } else {
    print_structured(story_json(*found.front()), command.output);
  }
  // Researchers seldom have rights to every kind, and what is left out of other kinds is nothing to this job.
  const auto& report = *found.front()->report;
  if (report.diagnosis)
    std::erase_if(findings.notes, [](const auto& note) { return !note.starts_with("reasons"); });
  finish_output(findings.notes);
  return options.command.exit_code && !report.problems().empty() ? problem_status : 0;
}

}  // namespace exporter
