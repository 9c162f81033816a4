// The kinds of the Training Operator, and the MPI Operator's MPIJob, which shares their layout.

#include <algorithm>
#include <array>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::condition;
using fields::count;

struct Framework {
  std::string_view kind;
  std::string_view plural;
  /// Also the name of its main container.
  std::string_view name;
  std::string_view replica_specs;
  /// Whether a replica type without a restartPolicy is restarted.
  bool restarts_by_default;
  /// The replica types whose success ends the job; without any of them, the workers decide.
  std::array<std::string_view, 2> leads;

  [[nodiscard]] bool is_mpi() const { return name == "mpi"; }
};

// clang-format off
constexpr std::array<Framework, 7> frameworks{{
  {"PyTorchJob", "pytorchjobs", "pytorch",    "pytorchReplicaSpecs", true,  {"master"}},
  {"TFJob",      "tfjobs",      "tensorflow", "tfReplicaSpecs",      false, {"chief", "master"}},
  {"XGBoostJob", "xgboostjobs", "xgboost",    "xgbReplicaSpecs",     false, {"master"}},
  {"PaddleJob",  "paddlejobs",  "paddle",     "paddleReplicaSpecs",  true,  {"master"}},
  {"JAXJob",     "jaxjobs",     "jax",        "jaxReplicaSpecs",     false, {}},
  {"MXJob",      "mxjobs",      "mxnet",      "mxReplicaSpecs",      false, {"scheduler"}},
  {"MPIJob",     "mpijobs",     "mpi",        "mpiReplicaSpecs",     false, {"launcher"}},
}};
// clang-format on

constexpr std::string_view job_name_label = "training.kubeflow.org/job-name";

json::Node replica_status(json::Node status, std::string_view role) {
  for (const auto entry : status["replicaStatuses"].members()) {
    if (fields::lower(entry.name()) == role) return entry;
  }
  return {};
}

/// Returns whether a failed replica is waiting to be replaced.
bool read_roles(Job& job, Shape& shape, const Framework& framework, const Source& source) {
  bool replacing = false;
  for (const auto replica : source.spec[framework.replica_specs].members()) {
    if (!replica) continue;
    Role role{.name = fields::lower(replica.name())};
    const bool mpi_worker = framework.is_mpi() && *role.name == "worker";
    role.required = role.replicas = count(replica["replicas"], mpi_worker ? 0 : 1);
    role.follows_others =
        *role.name == "launcher" && source.spec["launcherCreationPolicy"].text() == "WaitForWorkersReady";
    // A launcher that also works takes index 0.
    role.first_index = mpi_worker && source.spec["runLauncherAsWorker"].flag() ? 1 : 0;
    const auto pod_spec = replica["template"]["spec"];
    role.accelerators = read_pod_accelerators(replica["template"], source.options);
    if (job.awaits_gang) role.needs = read_template_needs(replica["template"], source.options);
    job.lacks_container |=
        !framework.is_mpi() && !fields::entry_named(pod_spec["containers"], framework.name);

    const auto counts = replica_status(source.status, *role.name);
    const auto active = count(counts["active"]);
    job.shows_active |= active > 0;
    role.succeeded = count(counts["succeeded"]);
    const auto policy = replica["restartPolicy"].text();
    const bool restarts = policy.empty() ? framework.restarts_by_default : policy != "Never";
    replacing |= restarts && count(counts["failed"]) > 0 && role.replicas > active + role.succeeded;
    shape.roles.push_back(std::move(role));
  }
  return replacing;
}

void apply_success_rule(std::vector<Role>& roles, const Framework& framework, json::Node spec) {
  const auto leads = [&](const Role& role) {
    return role.replicas > 0 && !role.name.empty() && std::ranges::count(framework.leads, *role.name) > 0;
  };
  std::ranges::stable_partition(roles, leads);
  const bool has_lead = !roles.empty() && leads(roles.front());
  const auto elastic = framework.name == "pytorch" ? spec["elasticPolicy"] : json::Node();
  for (auto& role : roles) {
    if (leads(role)) role.successes_needed = role.replicas;
    if (*role.name != "worker") continue;
    if (elastic) {
      role.required = count(elastic["minReplicas"], count(elastic["maxReplicas"], role.replicas));
      role.successes_needed = 1;
    } else if (!has_lead) {
      role.first_decides = framework.name == "tensorflow" && spec["successPolicy"].text() != "AllWorkers";
      role.successes_needed = role.first_decides ? 1 : role.replicas;
    }
  }
}

/// Each failed launcher but the last had a successor. The last is still counted as active while it is being
/// stopped, so only a success or a pod can show that it has one too.
void count_launchers(Job& job, json::Node launcher) {
  const auto failed = static_cast<std::uint32_t>(count(launcher["failed"]));
  if (failed == 0) return;
  const bool succeeded = count(launcher["succeeded"]) > 0;
  job.restarts = succeeded ? failed : failed - 1;
  job.doubtful_restart = !succeeded && count(launcher["active"]) > 0 && !job.completed;
}

Object read_job(const Source& source) {
  const auto& framework = *std::ranges::find(frameworks, source.kind.kind, &Framework::kind);
  const bool mpi_operator = framework.is_mpi() && source.object["apiVersion"].text() != "kubeflow.org/v1";
  const auto status = source.status;
  Tags tags;
  tags.queue = fields::label(source.spec["runPolicy"]["schedulingPolicy"]["queue"].text());
  auto job = fields::start_job(source, std::move(tags));
  job.started = json::timestamp(status["startTime"]);
  job.awaits_gang = status["lastReconcileTime"] && !job.started;
  Shape shape;
  const bool replacing = read_roles(job, shape, framework, source);
  apply_success_rule(shape.roles, framework, source.spec);
  job.shape = fields::bounded(std::move(shape));

  const auto running = condition(status, "Running");
  if (!fields::enter_resting_state(job, status, "Succeeded")) {
    if (!mpi_operator && (replacing || condition(status, "Restarting"))) {
      job.state = JobState::restarting;
    } else if (running) {
      job.state = JobState::running;
      job.state_since = json::timestamp(running["lastTransitionTime"]);
    }
  }
  job.reconciled = !status["conditions"].items().empty();
  job.completed = json::timestamp(status["completionTime"]);
  job.resumed = json::timestamp(condition(status, "Suspended", false)["lastTransitionTime"]);
  job.may_go_on = framework.is_mpi() && job.state == JobState::failed && !job.completed;
  job.known_by_name = framework.is_mpi();
  if (mpi_operator) count_launchers(job, replica_status(status, "launcher"));

  const auto policy = source.spec["runPolicy"];
  fields::read_deadline(job, policy);
  job.suspend_requested = policy["suspend"].flag();
  fields::read_manager(job, policy["managedBy"],
                       mpi_operator ? "kubeflow.org/mpi-operator" : "kubeflow.org/training-operator");
  return job;
}

/// The label `training.kubeflow.org/<name>`. The standalone operators wrote `<name>` or `tf-<name>`.
json::Node replica_label(json::Node labels, std::string_view name) {
  json::Node old;
  for (const auto one : labels.members()) {
    if (!one.name().ends_with(name)) continue;
    if (one.name().starts_with("training.kubeflow.org/")) return one;
    if (!fields::contains(one.name(), "/")) old = one;
  }
  return old;
}

/// A pod that has lost its owner still names its operator, or has that framework's container.
const Framework* framework_of_orphan(const Source& pod) {
  const auto named = pod.metadata["labels"]["training.kubeflow.org/operator-name"].scalar();
  const auto* found = std::ranges::find_if(frameworks, [&](const Framework& one) {
    return named.empty() ? static_cast<bool>(fields::entry_named(pod.spec["containers"], one.name))
                         : named.starts_with(fields::lower(one.kind)) || named.starts_with(one.name);
  });
  return found == frameworks.end() ? nullptr : found;
}

std::optional<Membership> read_membership(const Source& pod) {
  const auto labels = pod.metadata["labels"];
  const auto owner = fields::known_owner(pod.metadata);
  const auto* framework =
      owner ? std::ranges::find(frameworks, owner->kind->kind, &Framework::kind) : nullptr;
  const auto job_name = labels[job_name_label].scalar();
  Membership member;
  if (owner && framework != frameworks.end()) {
    member = {.owner_uid = owner->uid, .main_container = framework->name, .job_kind = framework->kind};
  } else if (owner && !job_name.empty() && owner->name == job_name + "-launcher") {
    // The batch Job between the two may not be readable, and may be deleted before the pod.
    member = {.owner_uid = uid_for_name("MPIJob", pod.metadata["namespace"].text(), job_name),
              .by_name = true,
              .job_kind = "MPIJob"};
  } else if (const auto owner_uid = fields::owner_or_orphan(pod, job_name_label); owner_uid && !owner) {
    framework = framework_of_orphan(pod);
    if (framework == nullptr) return std::nullopt;
    member = {.owner_uid = *owner_uid, .main_container = framework->name, .job_kind = framework->kind};
  } else {
    return std::nullopt;
  }
  const auto type = replica_label(labels, "replica-type");
  member.role = fields::lower((type ? type : replica_label(labels, "job-role")).scalar());
  member.index = fields::number_in(replica_label(labels, "replica-index"));
  return member;
}

}  // namespace

std::vector<KindSpec> training_operator_kinds() {
  std::vector<KindSpec> kinds;
  for (const auto& framework : frameworks) {
    kinds.push_back(
        {.id = framework.kind,
         .group = "kubeflow.org",
         .plural = framework.plural,
         .versions = {"v1"},
         .read = read_job,
         .family = "kubeflow",
         .framework = framework.name,
         .saved_fields =
             "*ReplicaSpecs* replicas runPolicy schedulingPolicy queue activeDeadlineSeconds elasticPolicy "
             "minReplicas maxReplicas successPolicy runLauncherAsWorker launcherCreationPolicy"});
    if (framework.is_mpi()) kinds.back().versions = {"v2beta1", "v1"};
  }
  // One reader serves the pods of them all.
  kinds.front().read_membership = read_membership;
  return kinds;
}

}  // namespace metrics
