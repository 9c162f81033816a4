// Kubeflow Trainer's TrainJob. Its shape, its restarts and the way to its pods are in its JobSet.

#include <algorithm>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::count;

Object read_job(const Source& source) {
  const auto spec = source.spec;
  const auto status = source.status;
  Tags tags;
  tags.runtime = fields::label(spec["runtimeRef"]["name"].text());
  auto job = fields::start_job(source, std::move(tags));
  job.keeps_state = job.shaped_by_child = true;
  const bool resting = fields::enter_resting_state(job, status, "Complete");
  for (const auto entry : status["jobsStatus"].items()) {
    const bool ready = count(entry["ready"]) > 0;
    job.shows_active |= ready || count(entry["active"]) > 0;
    if (ready && !resting && !entry["name"].text().ends_with("initializer")) job.state = JobState::running;
  }
  job.reconciled = !status["conditions"].items().empty() || !status["jobsStatus"].items().empty();
  job.suspend_requested = spec["suspend"].flag();
  fields::read_manager(job, spec["managedBy"], "trainer.kubeflow.org/trainjob-controller");
  fields::time_by_conditions(job, status);

  if (const auto percent = status["trainerStatus"]["progressPercentage"]) {
    job.progress_percent = static_cast<std::uint8_t>(std::min(count(percent), 100));
  }
  if (const auto trainer = spec["trainer"]; trainer["numNodes"]) {
    const auto nodes = count(trainer["numNodes"]);
    job.shape = Shape{{{.name = "node",
                        .accelerators = read_resources(trainer["resourcesPerNode"], source.options),
                        .replicas = nodes,
                        .required = nodes}}};
  }
  return job;
}

}  // namespace

KindSpec trainjob_kind() {
  return {.id = "TrainJob",
          .group = "trainer.kubeflow.org",
          .plural = "trainjobs",
          .versions = {"v1alpha1"},
          .read = read_job,
          .family = "kubeflow",
          .framework = "trainjob",
          .can_be_retried = true,
          .saved_fields = "runtimeRef trainer numNodes resourcesPerNode"};
}

}  // namespace metrics
