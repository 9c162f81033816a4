// KubeRay's RayJob, and the RayCluster that stands between it and its pods.

#include <algorithm>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::count;

constexpr std::string_view head_role = "head";
/// No worker group can have this name, since it becomes part of a pod's.
constexpr std::string_view submitter_role = "(submitter)";
constexpr std::string_view cluster_label = "ray.io/cluster";

Shape read_shape(const Source& source) {
  const auto cluster = source.spec["rayClusterSpec"];
  const auto accelerators = [&](json::Node group) {
    return read_pod_accelerators(group["template"], source.options);
  };
  Shape shape{{{head_role, accelerators(cluster["headGroupSpec"]), 1, 1}}};
  for (const auto group : cluster["workerGroupSpecs"].items()) {
    if (group["suspend"].flag()) continue;
    Role role{fields::lower(group["groupName"].text()), accelerators(group)};
    const auto hosts = count(group["numOfHosts"], 1);
    const auto least = count(group["minReplicas"]);
    const auto wanted = std::max(least, count(group["replicas"]));
    role.autoscaled = cluster["enableInTreeAutoscaling"].flag();
    role.replicas = fields::times(std::min(wanted, count(group["maxReplicas"], wanted)), hosts);
    role.required = role.autoscaled ? fields::times(least, hosts) : role.replicas;
    shape.roles.push_back(std::move(role));
  }
  const auto mode = source.spec["submissionMode"].text();
  if (mode.empty() || mode == "K8sJobMode") {
    // Once the application is known to Ray, it runs on while its submitter is replaced.
    shape.roles.push_back({.name = submitter_role,
                           .replicas = 1,
                           .required = source.status["jobStatus"].text().empty() ? 1 : 0,
                           .waits_its_turn = source.status["jobDeploymentStatus"].text() != "Running" &&
                                             source.status["jobStatus"].text().empty(),
                           .helper = true});
  }
  return fields::bounded(std::move(shape));
}

void read_state(Job& job, json::Node status) {
  const auto phase = status["jobDeploymentStatus"].text();
  const auto reason = status["reason"].text();
  if (phase == "Running") job.state = JobState::running;
  if (phase == "Retrying") job.state = JobState::restarting;
  if (phase == "Suspended") job.state = JobState::suspended;
  // KubeRay says Complete of an application that was stopped, and its older releases also of one that failed.
  const auto application = status["jobStatus"].text();
  const bool went_wrong = application == "FAILED" || application == "STOPPED";
  if (phase == "Complete") job.state = went_wrong ? JobState::failed : JobState::succeeded;
  job.work_ended = phase == "Running" && (went_wrong || application == "SUCCEEDED");
  if (phase == "Failed" || phase == "ValidationFailed") job.state = JobState::failed;
  if (phase == "ValidationFailed") job.stated_cause = Cause::invalid_spec;
  if (reason.ends_with("DeadlineExceeded")) job.stated_cause = Cause::deadline;
  if (reason == "AppFailed" && fields::contains(status["message"].text(), "exit code")) {
    job.stated_cause = Cause::exit_code;
  }
  job.suspend_requested |= phase == "Suspending";
  job.shows_active = phase == "Running" || phase == "Initializing";
  job.started = json::timestamp(status["startTime"]);
  if (application == "RUNNING") job.submitted = json::timestamp(status["rayJobInfo"]["startTime"]);
  job.reconciled = !phase.empty() || job.started;
  if (is_finished(job.state)) job.completed = job.state_since = json::timestamp(status["endTime"]);
  // `failed` also counts the failure that was not retried.
  const auto failures = count(status["failed"]) - (job.state == JobState::failed ? 1 : 0);
  job.restarts = static_cast<std::uint32_t>(std::max(failures, 0));
}

Object read_job(const Source& source) {
  if (const auto owner = fields::known_owner(source.metadata)) return fields::start_child(source, owner->uid);
  Tags tags;
  tags.message = fields::message(source, source.status["message"]);
  tags.pods_named_after = fields::label(source.status["rayClusterName"].text());
  const auto application = source.status["jobStatus"].text();
  if (application == "FAILED") tags.complaint = "ApplicationFailed";
  if (source.status["jobDeploymentStatus"].text() == "Waiting") tags.complaint = "AwaitsSubmission";
  if (application == "PENDING")
    tags.detail =
        "Ray has not started its application, which may be waiting for its runtime environment or for "
        "resources";
  if (application == "STOPPED") {
    tags.complaint = "ApplicationStopped";
    tags.detail = "Somebody stopped its application in Ray";
  }
  auto job = fields::start_job(source, std::move(tags));
  job.keeps_state = job.counts_restarts = true;
  job.suspend_requested = source.spec["suspend"].flag();
  // A job on a cluster that it only selects has no replicas of its own.
  const bool own_cluster = source.spec["rayClusterSpec"] && source.spec["clusterSelector"].members().empty();
  job.managed_elsewhere = !own_cluster;
  fields::read_manager(job, source.spec["managedBy"], "ray.io/kuberay-operator");
  if (own_cluster) job.shape = read_shape(source);
  read_state(job, source.status);
  fields::read_deadline(job, source.spec);
  return job;
}

std::vector<Remark> read_ray_remarks(json::Node status) {
  if (status["message"].text().empty()) return {};
  const auto application = status["jobStatus"].string();
  return {{Stamp(json::timestamp(status["endTime"])).or_else(json::timestamp(status["startTime"])),
           status["reason"] ? status["reason"].string() : application, status["message"].string(),
           status["reason"] ||
               (application != "RUNNING" && application != "SUCCEEDED" && application != "PENDING")}};
}

Object read_cluster(const Source& source) {
  if (const auto owner = fields::known_owner(source.metadata)) return fields::start_child(source, owner->uid);
  return Unrelated{fields::uid_of(source.kind, source.metadata)};
}

std::optional<Membership> read_membership(const Source& pod) {
  const auto labels = pod.metadata["labels"];
  const bool submitter = !labels[cluster_label];
  const bool of_job = labels["ray.io/originated-from-crd"].scalar() == "RayJob";
  if (submitter) {
    // Before KubeRay 1.7, only the name of its container tells a submitter.
    const bool known = of_job || fields::entry_named(pod.spec["containers"], "ray-job-submitter");
    const auto owner = known ? fields::known_owner(pod.metadata) : std::nullopt;
    return owner ? std::optional(Membership{.owner_uid = owner->uid, .role = submitter_role}) : std::nullopt;
  }
  const auto owner_uid = fields::owner_or_orphan(pod, cluster_label);
  if (!owner_uid) return std::nullopt;
  const bool head = labels["ray.io/node-type"].scalar() == "head";
  // KubeRay takes the first container for Ray's.
  const auto containers = pod.spec["containers"].items();
  return Membership{.owner_uid = *owner_uid,
                    .role = head ? Symbol(head_role) : Symbol(fields::lower(labels["ray.io/group"].scalar())),
                    .main_container = containers.empty() ? "" : (*containers.begin())["name"].text(),
                    .job_kind = of_job ? "RayJob" : ""};
}

}  // namespace

KindSpec ray_job_kind() {
  return {.id = "RayJob",
          .group = "ray.io",
          .plural = "rayjobs",
          .versions = {"v1"},
          .read = read_job,
          .family = "ray",
          .read_membership = read_membership,
          .not_always_a_job = true,
          .read_remarks = read_ray_remarks,
          .saved_fields =
              "rayClusterSpec headGroupSpec workerGroupSpecs groupName replicas minReplicas maxReplicas "
              "numOfHosts enableInTreeAutoscaling submissionMode activeDeadlineSeconds clusterSelector*"};
}

KindSpec ray_cluster_kind() {
  return {.id = "RayCluster",
          .group = "ray.io",
          .plural = "rayclusters",
          .versions = {"v1"},
          .role = KindRole::child,
          .read = read_cluster,
          .child_of = "RayJob"};
}

}  // namespace metrics
