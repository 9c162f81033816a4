// The batch Job: a training job if it asks for accelerators, and a child if another job owns it.

#include <algorithm>
#include <charconv>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::condition;
using fields::count;

constexpr std::string_view role_name = "worker";

Object read_child(const Source& source, const fields::Owner& owner) {
  auto child = fields::start_child(source, owner.uid);
  // Complete ones pile up with their owners, and explain nothing. Only Ray's submitter dates its job's work.
  if (condition(source.status, "Complete") && owner.kind->family != "ray") return Unrelated{child.uid};
  for (const auto* type : {"FailureTarget", "Failed"}) {
    child.failing = static_cast<bool>(fields::condition(source.status, "FailureTarget"));
    child.past_deadline |= condition(source.status, type)["reason"].text() == "DeadlineExceeded";
  }
  return child;
}

/// How many there are in a list such as `1,3-5`.
std::int32_t count_indexes(std::string_view list) {
  std::int64_t total = 0;
  for (const char *next = list.data(), *const end = next + list.size(); next < end; ++next) {
    std::int32_t first = 0;
    next = std::from_chars(next, end, first).ptr;
    auto last = first;
    if (next != end && *next == '-') next = std::from_chars(next + 1, end, last).ptr;
    total += std::int64_t{last} - first + 1;
    if (next == end) break;
  }
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(total, 0, 1'000'000));
}

Role read_role(const Source& source) {
  // The pods of a Job that a JobSet has left still have that JobSet's name for their role.
  const auto in_jobset = source.metadata["labels"]["jobset.sigs.k8s.io/replicatedjob-name"];
  Role role{.name = in_jobset ? Symbol(fields::lower(in_jobset.scalar())) : Symbol(role_name)};
  role.accelerators = read_pod_accelerators(source.spec["template"], source.options);
  const auto parallelism = count(source.spec["parallelism"], 1);
  role.successes_needed = role.completions = count(source.spec["completions"], parallelism);
  role.required = role.replicas = std::min(parallelism, role.completions);
  role.succeeded = count(source.status["succeeded"]);
  // An index that has failed for good is not run again, and the others go on.
  role.completions = std::max(role.completions - count_indexes(source.status["failedIndexes"].scalar()), 0);
  role.required = std::min(role.required, role.completions);
  return role;
}

Object read_job(const Source& source) {
  const auto status = source.status;
  if (const auto owner = fields::known_owner(source.metadata)) return read_child(source, *owner);
  if (!asks_for_accelerators(source.spec["template"], source.options)) {
    return Unrelated{fields::uid_of(source.kind, source.metadata)};
  }
  Tags tags;
  tags.queue = fields::label(source.spec["template"]["metadata"]["labels"]["kai.scheduler/queue"].scalar());
  auto job = fields::start_job(source, std::move(tags));
  job.keeps_state = true;
  job.pod_names = source.spec["completionMode"].text() == "Indexed" ? PodNames::index : PodNames::random;
  job.was_a_child = static_cast<bool>(source.metadata["labels"]["jobset.sigs.k8s.io/jobset-name"]);
  job.shape = Shape{{read_role(source)}};
  if (!fields::enter_resting_state(job, status, "Complete") && count(status["ready"]) > 0) {
    job.state = JobState::running;
  }
  job.started = json::timestamp(status["startTime"]);
  fields::read_deadline(job, source.spec);
  if (is_finished(job.state)) {
    job.completed = Stamp(json::timestamp(status["completionTime"])).or_else(job.state_since);
  }
  // The controller decides first, then deletes the pods, and only then says that the Job has failed.
  const auto doomed = condition(status, "FailureTarget");
  if (doomed && job.state == JobState::failed)
    job.state_since = json::timestamp(doomed["lastTransitionTime"]);
  job.ending = doomed || condition(status, "SuccessCriteriaMet");
  job.reconciled = job.started || !status["conditions"].items().empty();
  job.shows_active = count(status["active"]) > 0;
  job.suspend_requested = source.spec["suspend"].flag();
  fields::read_manager(job, source.spec["managedBy"], "kubernetes.io/job-controller");
  return job;
}

std::optional<Membership> read_membership(const Source& pod) {
  const auto owner = fields::known_owner(pod.metadata);
  const auto owner_uid = owner ? owner->uid : fields::owner_or_orphan(pod, "batch.kubernetes.io/job-name");
  if (!owner_uid || (owner && owner->kind->group != "batch") ||
      !asks_for_accelerators(pod.object, pod.options))
    return std::nullopt;
  return Membership{.owner_uid = *owner_uid, .role = role_name, .job_kind = "Job"};
}

}  // namespace

KindSpec batch_job_kind() {
  return {.id = "Job",
          .group = "batch",
          .plural = "jobs",
          .versions = {"v1"},
          .read = read_job,
          .family = "batch",
          .read_membership = read_membership,
          .outcome_is_final = true,
          .not_always_a_job = true,
          .always_evidence = true,
          .saved_fields = "parallelism completions completionMode activeDeadlineSeconds"};
}

}  // namespace metrics
