// The tables of `inspect` and `inspect --history`.

#include <fmt/core.h>

#include "exporter/cli/inspect_output.hpp"
#include "exporter/render/figures.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter {
namespace {

using namespace metrics;

/// Such as `2/4`: running of desired, with the minimum of an elastic job.
std::string replicas_text(const JobReport& report) {
  if (!report.desired_replicas) return {};
  auto text = fmt::format("{}/{}", report.running_replicas ? std::to_string(*report.running_replicas) : "?",
                          *report.desired_replicas);
  if (report.required_replicas && report.required_replicas != report.desired_replicas)
    text += fmt::format("(min:{})", *report.required_replicas);
  return text;
}

std::string held_text(const JobReport& report) {
  if (!report.diagnosis) return {};
  const auto& held = report.diagnosis->accelerators;
  // A bare number would pass slices and shares off as cards.
  const bool plain = held.size() <= 1 && report.accelerators_held() == total(held);
  return plain ? amount_text(total(held)) : accelerators_text(held);
}

/// The pod and the node of a failure or a problem.
template <class Located>
std::string place_of(const Located& one) {
  return one.node.empty() ? one.pod : one.pod + '@' + *one.node;
}

Row identity_cells(const JobSummary& one) {
  return {*one.job.job_namespace, one.job.name, *one.job.kind, std::string(name(one.state))};
}

std::string hours_cell(const Accelerators& time_held) {
  return joined(time_held, ",", [&](const Accelerator& held) {
    return (time_held.size() > 1 ? *held.resource + ':' : "") +
           hours_text(static_cast<std::uint64_t>(held.amount), 1);
  });
}

std::string time_cell(Stamp time) { return time ? json::time_text(*time) : ""; }

/// When a job ended, and its failure or else its latest interruption.
struct Ending {
  Stamp at;
  PodFailure failure;
  std::string cause;

  explicit Ending(const JobSummary& one)
      : at(one.deleted || is_finished(one.state) ? one.last_event() : one.completed),
        failure(one.failure.value_or(one.interruptions.empty() ? PodFailure() : one.interruptions.back())),
        cause(one.failure || !one.interruptions.empty() ? name(failure.cause) : "") {}
};

}  // namespace

std::string jobs_table(std::span<const JobSummary> jobs, Time now, bool wide, bool headers) {
  if (jobs.empty()) return {};
  std::vector<Row> rows{
      {"NAMESPACE", "NAME", "KIND", "STATE", "REPLICAS", "ACCELERATORS", "PROBLEM", "REASON", "CAUSE"}};
  if (wide) rows.front().insert(rows.front().end(), {"AGE", "QUEUE", "WAITING", "CULPRIT"});
  rows.front().emplace_back("FOR");
  if (!headers) rows.clear();
  for (const auto& one : jobs) {
    const auto& report = one.present();
    const auto problems = report.problems();
    auto& row = rows.emplace_back(identity_cells(one));
    row.insert(row.end(),
               {replicas_text(report), held_text(report),
                joined(problems, ",", [](const Problem& problem) { return name(problem.kind); }),
                problems.empty() && report.waiting() != nullptr
                    ? std::string(name(report.waiting()->reason))
                    : joined(problems, ",", [](const Problem& problem) { return *problem.reason; }),
                std::string(one.failure ? name(one.failure->cause) : "")});
    if (wide) {
      row.insert(row.end(), {one.job.created ? age_text(*one.job.created, now) : "", one.queue,
                             std::string(report.waiting() != nullptr ? name(report.waiting()->reason) : ""),
                             one.failure        ? place_of(*one.failure)
                             : problems.empty() ? ""
                                                : place_of(problems.front())});
    }
    row.push_back(lasted_text(report, now));
  }
  return text_table(std::move(rows));
}

std::string history_table(std::span<const JobSummary> jobs, bool headers) {
  if (jobs.empty()) return {};
  std::vector<Row> rows{{"NAMESPACE", "NAME", "KIND", "STATE", "ENDED", "DELETED", "HOURS", "INTERRUPTIONS",
                         "CAUSE", "EXIT", "CULPRIT", "USER"}};
  Accelerators total;
  if (!headers) rows.clear();
  for (const auto& one : jobs) {
    const auto [ended, failure, cause] = Ending(one);
    auto& row = rows.emplace_back(identity_cells(one));
    row.insert(row.end(), {time_cell(ended), one.deleted ? "yes" : "no", hours_cell(one.time_held),
                           std::to_string(one.interruptions.size()), cause, failure.exit_code_text(),
                           place_of(failure), one.user});
    for (const auto& [resource, time] : one.time_held) amount_of(total, resource) += time;
  }
  if (headers) rows.push_back({"TOTAL", " ", " ", " ", " ", " ", total.empty() ? "0.0" : hours_cell(total)});
  return text_table(std::move(rows));
}

std::string history_csv(std::span<const JobSummary> jobs, bool headers) {
  std::string text =
      headers ? "namespace,name,kind,state,uid,user,queue,created,started,ended,deleted,resource,hours,"
                "interruptions,cause,exit_code,pod,node,message\n"
              : "";
  for (const auto& one : jobs) {
    const auto [ended, failure, cause] = Ending(one);
    for (const auto& [resource, time] : one.time_held.empty() ? Accelerators{Accelerator()} : one.time_held) {
      auto row = identity_cells(one);
      const bool is_known =
          !resource.empty() || (!one.is_workload && (is_finished(one.state) || one.deleted));
      row.insert(row.end(),
                 {one.job.uid.str(), one.user, one.queue, time_cell(one.job.created), time_cell(one.started),
                  time_cell(ended), one.deleted ? "true" : "false", *resource,
                  is_known ? hours_text(static_cast<std::uint64_t>(time), exact_decimals) : "",
                  std::to_string(one.interruptions.size()), cause, failure.exit_code_text(), failure.pod,
                  *failure.node, failure.message});
      text += joined(row, ",", csv_cell) + '\n';
    }
  }
  return text;
}

}  // namespace exporter
