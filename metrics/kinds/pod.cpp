// Pods: whose they are, and what they hold.

#include <algorithm>
#include <array>

#include "metrics/kinds/attribution.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/pod_status.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

constexpr std::array<std::string_view, 12> known_sidecars{"istio-proxy",
                                                          "linkerd-proxy",
                                                          "envoy",
                                                          "vault-agent",
                                                          "cloud-sql-proxy",
                                                          "cloudsql-proxy",
                                                          "gke-gcsfuse-sidecar",
                                                          "fluent-bit",
                                                          "fluentd",
                                                          "filebeat",
                                                          "tcpx-daemon",
                                                          "metrics-logger-and-collector"};

/// The container that the job's kind names, else the one with the accelerators, else the first that is no
/// known sidecar.
std::string_view main_container(const Source& pod, std::string_view kinds_own) {
  const auto containers = pod.spec["containers"];
  if (!kinds_own.empty() && fields::entry_named(containers, kinds_own)) return kinds_own;
  std::string_view best;
  int best_rank = 0;
  for (const auto container : containers.items()) {
    const auto name = container["name"].text();
    const auto resources = container["resources"];
    const bool sidecar = std::ranges::count(known_sidecars, name) > 0;
    const bool equipped = !read_resources(resources, pod.options).empty() || resources["claims"];
    if (const int rank = equipped ? 3 : sidecar ? 1 : 2; rank > best_rank) {
      best = name;
      best_rank = rank;
    }
  }
  return best;
}

std::optional<Membership> membership_of(const Source& pod) {
  for (const auto& kind : kind_specs()) {
    if (auto member = kind.read_membership != nullptr ? kind.read_membership(pod) : std::nullopt)
      return member;
  }
  return std::nullopt;
}

/// KAI keeps each GPU that it shares out with a pod of its own, in a namespace that is closed to tenants.
DeviceRequest request_of(const Source& pod) {
  auto request = read_device_request(pod.object, pod.options);
  const bool reserves = pod.metadata["labels"]["app"].scalar() == "kai-resource-reservation" &&
                        pod.metadata["namespace"].text() == "kai-resource-reservation";
  return reserves && !request.asks.empty() ? DeviceRequest{.reserved = request.asks.front().whole} : request;
}

/// A scheduler sets PodScheduled when it binds a pod. A pod that names its own node gets that, its phase and
/// the statuses of its containers from the kubelet.
bool is_admitted(json::Node status) {
  const auto reason = status["reason"].text();
  const bool rejected = reason.starts_with("OutOf") || reason == "UnexpectedAdmissionError";
  const bool has_containers =
      !status["containerStatuses"].items().empty() || !status["initContainerStatuses"].items().empty();
  return fields::condition(status, "PodScheduled") || status["phase"].text() == "Running" ||
         (has_containers && !rejected);
}

/// A kubelet gives the same reason to a pod that asks for more than is free, or for more than one share.
bool is_turned_away_for_devices(json::Node status) {
  constexpr std::array<std::string_view, 4> own_faults{"number of devices unavailable", "too large",
                                                       "not enough cpus", "memorymanager"};
  return status["reason"].text() == "UnexpectedAdmissionError" &&
         std::ranges::none_of(own_faults,
                              [&](auto words) { return fields::contains(status["message"].text(), words); });
}

json::Node controller_of(json::Node metadata) {
  for (const auto owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].flag()) return owner;
  }
  return {};
}

Object read_pod(const Source& source) {
  const auto metadata = source.metadata;
  Pod pod;
  pod.uid = fields::uid_of(source.kind, metadata);
  pod.request = request_of(source);
  auto member = membership_of(source).value_or(Membership());
  pod.owner_uid = member.owner_uid;
  pod.asks = !pod.request->asks.empty() || !source.spec["resourceClaims"].items().empty();
  // A pod of KAI's keeps its part of a GPU when its annotations are removed.
  const bool equipped = pod.asks || !pod.request.empty() || is_scheduled_by_kai(source.object);
  if (!pod.has_owner() && !pod.asks && (!equipped || !source.spec["nodeName"])) return Unrelated{pod.uid};

  pod.owned_by_name = member.by_name;
  pod.role = std::move(member.role);
  pod.index = member.index;
  pod.job_kind = std::move(member.job_kind);
  pod.orphaned = member.owner_uid == fields::no_owner;
  const auto controller = controller_of(metadata);
  pod.owner = fields::word(controller["kind"].text());
  if (controller) pod.parent = Uid::of(controller["uid"].text());
  pod.labels = fields::wanted_labels(source);
  if (equipped) pod.workload = read_pod_workload(source, controller);
  if (pod.asks && !pod.has_owner()) {
    pod.own_labels = fields::own_labels(source);
    read_part_in_workload(pod, source);
  }
  pod.name = fields::label(metadata["name"].text());
  pod.job_namespace = fields::label(metadata["namespace"].text());
  pod.node = fields::label(source.spec["nodeName"].text());
  pod.experiment = fields::label(metadata["labels"]["katib.kubeflow.org/experiment"].scalar());
  pod.created = json::timestamp(metadata["creationTimestamp"]);
  pod.terminating = static_cast<bool>(metadata["deletionTimestamp"]);
  if (!pod.node.empty()) {
    pod.scheduled = json::timestamp(fields::condition(source.status, "PodScheduled")["lastTransitionTime"]);
    if (!pod.scheduled)
      pod.scheduled = Stamp(json::timestamp(source.status["startTime"])).or_else(pod.created);
    pod.turned_away = is_turned_away_for_devices(source.status);
    pod.awaits_kubelet = !is_admitted(source.status);
  }
  pod.resolve_request();
  read_pod_status(pod, source, main_container(source, member.main_container));
  return pod;
}

}  // namespace

KindSpec core_pod_kind() {
  return {.id = "Pod",
          .plural = "pods",
          .versions = {"v1"},
          .role = KindRole::pod,
          .read = read_pod,
          .metered = true,
          .saved_fields =
              "kueue.x-k8s.io/pod-group-total-count leaderworkerset.sigs.k8s.io/size "
              "kueue.x-k8s.io/pod-group-name skypilot-cluster-name",
          .saved_stand_in = stand_in_for_step};
}

}  // namespace metrics
