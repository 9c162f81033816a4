// The PodGroups of Volcano and scheduler-plugins, and Volcano's queues: whether a gang is queued.

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

Object read_pod_group(const Source& source) {
  const auto phase = source.status["phase"].text();
  Admission admission;
  admission.gang = true;
  admission.enqueued = phase == "Inqueue" || phase == "Scheduling";
  if (phase == "Pending" || admission.enqueued) admission.waiting = WaitReason::gang;
  admission.queue = fields::label(source.spec["queue"].text());
  admission.priority_class = fields::label(source.spec["priorityClassName"].text());
  if (admission.waiting && !admission.queue.empty())
    admission.queued_at = json::timestamp(source.metadata["creationTimestamp"]);
  admission.members = fields::count(source.spec["minMember"]);
  admission.needs = read_resource_list(source.spec["minResources"], source.options);
  if (admission.waiting) admission.least = read_amounts(source.spec["minResources"], source.options);
  return fields::admission_of_owner(source, std::move(admission),
                                    fields::condition(source.status, "Unschedulable"));
}

Object read_queue(const Source& source) {
  auto capability = read_amounts(source.spec["capability"], source.options);
  // Volcano takes no CPU or no memory for no limit, and no accelerators at its word.
  std::erase_if(capability,
                [](const auto& one) { return one.second == 0 && !fields::contains(*one.first, "/"); });
  return Queue{fields::uid_of(source.kind, source.metadata), fields::label(source.metadata["name"].text()),
               std::move(capability), source.status["state"].text().starts_with("Clos")};
}

KindSpec pod_group_kind(const char* id, std::string_view group, std::string_view version) {
  return {.id = id,
          .group = group,
          .kind = "PodGroup",
          .plural = "podgroups",
          .versions = {version},
          .role = KindRole::evidence,
          .read = read_pod_group,
          .saved_fields = "queue priorityClassName minMember minResources*"};
}

}  // namespace

KindSpec volcano_queue_kind() {
  return {.id = "Queue",
          .group = "scheduling.volcano.sh",
          .plural = "queues",
          .versions = {"v1beta1"},
          .role = KindRole::evidence,
          .read = read_queue,
          .namespaced = false,
          .saved_fields = "capability*"};
}

KindSpec volcano_pod_group_kind() { return pod_group_kind("PodGroup", "scheduling.volcano.sh", "v1beta1"); }

KindSpec coscheduling_pod_group_kind() {
  return pod_group_kind("CoschedulingPodGroup", "scheduling.x-k8s.io", "v1alpha1");
}

}  // namespace metrics
