// JobSet: a job of its own, or the child that carries out a TrainJob.

#include <algorithm>
#include <unordered_map>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::count;
using fields::times;

constexpr std::string_view name_label = "jobset.sigs.k8s.io/jobset-name";

/// The entries of a list by their names, so that a JobSet of many replicated jobs is read in linear time.
class Named {
 public:
  explicit Named(json::Node list) {
    for (const auto entry : list.items())
      entries_.emplace((entry.is_text() ? entry : entry["name"]).text(), entry);
  }
  json::Node operator[](std::string_view name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? json::Node() : found->second;
  }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  std::unordered_map<std::string_view, json::Node> entries_;
};

Shape read_shape(const Source& source) {
  const auto spec = source.spec;
  const bool in_order = spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  const Named specs(spec["replicatedJobs"]);
  const Named statuses(source.status["replicatedJobsStatus"]);
  const Named targets(spec["successPolicy"]["targetReplicatedJobs"]);
  // Whether every batch Job of a replicated job is complete, or at least ready.
  const auto has_reached = [&](std::string_view name, bool complete) {
    const auto status = statuses[name];
    return count(status["succeeded"]) + (complete ? 0 : count(status["ready"])) >=
           count(specs[name]["replicas"], 1);
  };
  Shape shape;
  shape.any_role_decides = spec["successPolicy"]["operator"].text() == "Any";
  bool earlier_ones_ready = true;
  for (const auto replicated : spec["replicatedJobs"].items()) {
    const auto name = replicated["name"].text();
    const auto batch = replicated["template"]["spec"];
    const auto jobs = count(replicated["replicas"], 1);
    const auto parallelism = count(batch["parallelism"], 1);
    const auto completions = count(batch["completions"], parallelism);
    const auto status = statuses[name];

    Role role{.name = fields::lower(name)};
    role.accelerators = read_pod_accelerators(batch["template"], source.options);
    role.required = role.replicas = times(jobs, std::min(parallelism, completions));
    role.completions = times(jobs, completions);
    role.succeeded = times(count(status["succeeded"]), completions);
    if (targets.empty() || targets[name]) role.successes_needed = role.completions;
    role.waits_its_turn = in_order && !earlier_ones_ready;
    for (const auto dependency : replicated["dependsOn"].items()) {
      role.waits_its_turn |= !has_reached(dependency["name"].text(), dependency["status"].text() != "Ready");
    }
    // Once it has batch Jobs its turn has come, whatever happens to the others later.
    role.waits_its_turn &= count(status["active"]) + count(status["ready"]) == 0;
    earlier_ones_ready &= has_reached(name, false);
    shape.roles.push_back(std::move(role));
  }
  return fields::bounded(std::move(shape));
}

/// Restarts of the whole JobSet, and of single batch Jobs.
std::uint32_t read_restarts(json::Node status) {
  auto restarts = count(status["restarts"]);
  for (const auto entry : status["replicatedJobsStatus"].items()) {
    for (const auto one : entry["jobRestarts"].items()) restarts = times(restarts + count(one), 1);
  }
  return static_cast<std::uint32_t>(restarts);
}

Child read_child(const Source& source, const fields::Owner& owner) {
  auto child = fields::start_child(source, owner.uid);
  child.known_by_name = true;
  child.finished =
      fields::condition(source.status, "Completed") || fields::condition(source.status, "Failed");
  if (owner.kind->id == source.kind.child_of) {
    child.restarts_of = owner.kind->id;
    child.restarts = read_restarts(source.status);
    child.shape = read_shape(source);
  }
  return child;
}

Object read_jobset(const Source& source) {
  if (const auto owner = fields::known_owner(source.metadata)) return read_child(source, *owner);
  auto job = fields::start_job(source);
  job.keeps_state = job.counts_restarts = job.known_by_name = true;
  job.restarts = read_restarts(source.status);
  job.shape = read_shape(source);
  const bool resting = fields::enter_resting_state(job, source.status, "Completed");
  const bool all_started = std::ranges::none_of(job.shape->roles, &Role::waits_its_turn);
  for (const auto entry : source.status["replicatedJobsStatus"].items()) {
    const bool ready = count(entry["ready"]) > 0;
    job.reconciled = true;
    job.shows_active |= ready || count(entry["active"]) > 0;
    if (ready && !resting && all_started) job.state = JobState::running;
  }
  job.suspend_requested = source.spec["suspend"].flag();
  fields::read_manager(job, source.spec["managedBy"], "jobset.sigs.k8s.io/jobset-controller");
  fields::time_by_conditions(job, source.status);
  return job;
}

std::optional<Membership> read_membership(const Source& pod) {
  const auto labels = pod.metadata["labels"];
  const auto name = labels[name_label];
  if (!name) return std::nullopt;
  // Before JobSet 0.9, pods carry no UID.
  const auto uid = labels["jobset.sigs.k8s.io/jobset-uid"].text();
  return Membership{.owner_uid = uid.empty()
                                     ? uid_for_name("JobSet", pod.metadata["namespace"].text(), name.scalar())
                                     : Uid::of(uid),
                    .by_name = uid.empty(),
                    .role = fields::lower(labels["jobset.sigs.k8s.io/replicatedjob-name"].scalar()),
                    .main_container = "node",
                    .job_kind = "JobSet"};
}

}  // namespace

KindSpec jobset_kind() {
  return {.id = "JobSet",
          .group = "jobset.x-k8s.io",
          .plural = "jobsets",
          .versions = {"v1alpha2"},
          .read = read_jobset,
          .family = "jobset",
          .read_membership = read_membership,
          .child_of = "TrainJob",
          .counts_restarts = true,
          .not_always_a_job = true,
          .saved_fields =
              "replicatedJobs replicas parallelism completions dependsOn startupPolicy* successPolicy "
              "operator targetReplicatedJobs"};
}

}  // namespace metrics
