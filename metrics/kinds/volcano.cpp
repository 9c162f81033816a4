// Volcano's Job.

#include <algorithm>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::count;

bool completes_the_job(json::Node policies) {
  for (const auto policy : policies.items()) {
    bool on_completion = policy["event"].text() == "TaskCompleted";
    for (const auto event : policy["events"].items()) on_completion |= event.text() == "TaskCompleted";
    if (on_completion && policy["action"].text() == "CompleteJob") return true;
  }
  return false;
}

Shape read_shape(const Source& source) {
  Shape shape;
  std::int64_t total = 0;
  const auto counts_of = [&](json::Node task) {
    return source.status["taskStatusCount"][task.text()]["phase"];
  };
  for (const auto task : source.spec["tasks"].items()) {
    Role role{.name = fields::lower(task["name"].text())};
    role.accelerators = read_pod_accelerators(task["template"], source.options);
    if (source.status["state"]["phase"].text() == "Pending")
      role.needs = read_template_needs(task["template"], source.options);
    role.replicas = count(task["replicas"]);
    role.required = std::min(count(task["minAvailable"], role.replicas), role.replicas);
    role.succeeded = count(counts_of(task["name"])["Succeeded"]);
    if (completes_the_job(task["policies"]) || completes_the_job(source.spec["policies"])) {
      role.successes_needed = role.replicas;
    }
    for (const auto other : task["dependsOn"]["name"].items()) {
      role.waits_its_turn |= count(counts_of(other)["Running"]) + count(counts_of(other)["Succeeded"]) == 0;
    }
    total += role.required;
    shape.roles.push_back(std::move(role));
  }
  // Below the sum of the tasks' minimums, Volcano goes by the job's alone.
  shape.required_in_all = count(source.spec["minAvailable"]);
  shape.successes_in_all = count(source.spec["minSuccess"]);
  const bool by_tasks = !source.spec["minAvailable"] || shape.required_in_all >= total;
  // Without a policy that ends it earlier, the job is complete when all its pods are.
  shape.any_role_decides = shape.sum(&Role::successes_needed) > 0;
  for (auto& role : shape.roles) {
    if (!by_tasks) role.required = 0;
    if (!shape.any_role_decides) role.successes_needed = role.replicas;
  }
  if (shape.required_in_all == total) shape.required_in_all = 0;
  return fields::bounded(std::move(shape));
}

void read_state(Job& job, const Source& source) {
  const auto phase = source.status["state"]["phase"].text();
  // The attempt that uses up maxRetry passes through Restarting on its way to Failed.
  const bool out_of_retries =
      count(source.status["retryCount"]) >= std::max(count(source.spec["maxRetry"], 3), 1);
  job.counts_resumes = true;
  job.restarts = static_cast<std::uint32_t>(count(source.status["retryCount"]) - (out_of_retries ? 1 : 0));
  for (const auto entry : source.status["conditions"].items()) {
    if (entry["status"].text() == "Aborted") job.resumed = json::timestamp(entry["lastTransitionTime"]);
  }
  job.reconciled = !phase.empty();
  job.suspend_requested = phase == "Aborting" || phase == "Aborted";
  job.ending = phase == "Completing" || phase == "Terminating" || (phase == "Restarting" && out_of_retries);
  if (phase == "Running") job.state = JobState::running;
  if (phase == "Restarting" && !out_of_retries) job.state = JobState::restarting;
  if (phase == "Aborted") job.state = JobState::suspended;
  if (phase == "Completed") job.state = JobState::succeeded;
  if (phase == "Failed" || phase == "Terminated") job.state = JobState::failed;
  if (phase == "Failed" && out_of_retries) job.stated_cause = Cause::backoff_limit;
  // While the job is active, this time moves with every pod.
  if (!is_active(job.state)) job.state_since = json::timestamp(source.status["state"]["lastTransitionTime"]);
  if (is_finished(job.state)) job.completed = job.state_since;
}

Object read_job(const Source& source) {
  if (const auto owner = fields::known_owner(source.metadata)) return fields::start_child(source, owner->uid);
  Tags tags;
  tags.queue = fields::label(source.spec["queue"].text());
  tags.message = fields::message(source, source.status["state"]["message"]);
  auto job = fields::start_job(source, std::move(tags));
  job.keeps_state = true;
  job.shape = read_shape(source);
  job.started = job.created;
  job.shows_active = count(source.status["running"]) + count(source.status["pending"]) > 0;
  read_state(job, source);
  return job;
}

std::optional<Membership> read_membership(const Source& pod) {
  const auto labels = pod.metadata["labels"];
  const auto owner_uid = fields::owner_or_orphan(pod, "volcano.sh/job-name");
  if (!owner_uid) return std::nullopt;
  return Membership{.owner_uid = *owner_uid,
                    .role = fields::lower(labels["volcano.sh/task-spec"].scalar()),
                    .index = fields::number_in(labels["volcano.sh/task-index"]),
                    .job_kind = "VolcanoJob"};
}

}  // namespace

KindSpec volcano_job_kind() {
  return {.id = "VolcanoJob",
          .group = "batch.volcano.sh",
          .kind = "Job",
          .plural = "jobs",
          .versions = {"v1alpha1"},
          .read = read_job,
          .family = "volcano",
          .read_membership = read_membership,
          .not_always_a_job = true,
          .saved_fields =
              "queue tasks replicas minAvailable minSuccess maxRetry dependsOn policies action event events"};
}

}  // namespace metrics
