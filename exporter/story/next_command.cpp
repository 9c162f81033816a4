#include "exporter/story/story.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/text.hpp"

namespace exporter {
namespace {

using namespace metrics;

/// Only the log of a container that ended by itself says why.
std::string look_at(const Pod& pod) {
  const auto* problem = pod.problem.get();
  const auto* failure = problem == nullptr ? nullptr
                        : problem->failure ? &*problem->failure
                        : problem->earlier ? &*problem->earlier
                                           : nullptr;
  const bool exited = failure != nullptr && failure->exit_code &&
                      (failure->cause == Cause::exit_code || failure->cause == Cause::oom);
  const auto container = exited ? failure->container : problem != nullptr ? problem->container : Symbol();
  const bool has_log = exited || (!container.empty() && pod.runs);
  if (!has_log) return "describe pod " + shell_word(pod.name);
  return "logs " + shell_word(pod.name) + (container.empty() ? "" : " -c " + shell_word(*container)) +
         (exited && (!problem->crash_reason.empty() || !problem->failure) ? " --previous" : "");
}

/// The pod whose log is the job's: its submitter, else the first of its leading role.
const Pod* speaker_of(const JobView& view) {
  const auto found = std::ranges::min_element(view.pods, {}, [&](const Pod* pod) {
    const auto* role = view.shape->find(pod->role);
    return std::tuple(role == nullptr || !role->helper, !pod->runs, role != view.shape->roles.data(),
                      pod->index, pod->name);
  });
  return found == view.pods.end() || (*found)->node.empty() ? nullptr : *found;
}

std::string arguments(const JobSummary& summary, const JobView& view) {
  const auto& report = summary.present();
  const auto& job = view.job;
  const auto problems = report.problems();
  const auto* problem = problems.empty() ? nullptr : &problems.front();
  const bool by_its_log =
      job.work_ended || (problem == nullptr && !summary.failure && report.waiting() == nullptr) ||
      (summary.failure && summary.failure->pod.empty() && summary.failure->cause == Cause::exit_code);
  if (const auto* speaker = by_its_log ? speaker_of(view) : nullptr)
    return (speaker->runs && !job.work_ended ? "logs -f " : "logs ") + shell_word(speaker->name);
  const auto named = std::ranges::find(view.pods,
                                       summary.failure      ? summary.failure->pod
                                       : problem != nullptr ? problem->pod
                                                            : "",
                                       &Pod::name);
  if (named != view.pods.end()) return look_at(**named);
  const bool queued =
      report.waiting() != nullptr || (problem != nullptr && problem->kind == ProblemKind::not_admitted);
  if (const auto* admission = view.queue != nullptr && !view.queue->admitted ? view.queue : view.gang;
      queued && admission != nullptr)
    return "describe " + admission->resource + ' ' + shell_word(admission->name);
  const auto lacks_node = std::ranges::find_if(view.pods, [](const Pod* pod) { return pod->node.empty(); });
  if (queued && lacks_node != view.pods.end()) return look_at(**lacks_node);
  if (summary.is_workload && !view.pods.empty()) return look_at(*view.pods.front());
  if (summary.deleted || summary.is_workload) return "get events";
  const auto& kind = *find_kind(summary.job.kind);
  return fmt::format("describe {}.{} {}", kind.plural, kind.group, shell_word(summary.job.name));
}

}  // namespace

std::string next_command(const JobSummary& summary, const JobView& view, const Options& options) {
  std::string command = "kubectl ";
  if (!options.kubeconfig.empty()) command += "--kubeconfig " + shell_word(options.kubeconfig) + ' ';
  if (!options.context.empty()) command += "--context " + shell_word(options.context) + ' ';
  if (!summary.job.job_namespace.empty()) command += "-n " + shell_word(*summary.job.job_namespace) + ' ';
  return command + arguments(summary, view);
}

}  // namespace exporter
