// Nodes: what their accelerators are, and how they are paid for.

#include <algorithm>
#include <array>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/node_health.hpp"
#include "metrics/kinds/offers.hpp"
#include "metrics/kinds/readers.hpp"

namespace metrics {
namespace {

// clang-format off
/// The first of these labels that a node has gives its model.
constexpr std::array<std::string_view, 13> model_labels{
  "nvidia.com/gpu.product", "amd.com/gpu.product-name", "beta.amd.com/gpu.product-name", "habana.ai/device.type",
  "cloud.google.com/gke-accelerator", "cloud.google.com/gke-tpu-accelerator", "karpenter.k8s.aws/instance-gpu-name",
  "karpenter.k8s.aws/instance-accelerator-name", "eks.amazonaws.com/instance-gpu-name", "karpenter.azure.com/sku-gpu-name",
  "gpu.nvidia.com/class", "nebius.com/gpu-name", "node.koordinator.sh/gpu-model"};

/// Each label with the value, in lower case, that makes a node a spot node.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> spot_labels{{
  {"karpenter.sh/capacity-type", "spot"}, {"eks.amazonaws.com/capacityType", "spot"},
  {"cloud.google.com/gke-spot", "true"}, {"cloud.google.com/gke-preemptible", "true"},
  {"kubernetes.azure.com/priority", "spot"}, {"kubernetes.azure.com/scalesetpriority", "spot"},
  {"oci.oraclecloud.com/oke-is-preemptible", "true"}}};
// clang-format on

Hardware read_hardware(json::Node labels, const NodeOffers& offers) {
  Hardware hardware{{}, CapacityType::on_demand, offers.devices};
  for (const auto key : model_labels) {
    if (hardware.model.empty()) hardware.model = fields::label(labels[key].scalar());
  }
  if (hardware.model.empty()) hardware.model = offers.model;
  if (labels["karpenter.sh/capacity-type"].scalar() == "reserved" ||
      labels["eks.amazonaws.com/capacityType"].scalar() == "CAPACITY_BLOCK" ||
      labels["cloud.google.com/reservation-name"])
    hardware.capacity = CapacityType::reserved;
  for (const auto& [key, value] : spot_labels) {
    if (fields::lower(labels[key].scalar()) == value) hardware.capacity = CapacityType::spot;
  }
  return hardware;
}

Object read_node(const Source& source) {
  Node node{fields::uid_of(source.kind, source.metadata), fields::label(source.metadata["name"].text())};
  node.created = json::timestamp(source.metadata["creationTimestamp"]);
  const auto offers = read_offers(source);
  node.hardware = read_hardware(source.metadata["labels"], offers);
  node.allocatable = offers.allocatable;
  read_node_fit(node, source);
  read_node_health(node, source);
  return node;
}

}  // namespace

KindSpec node_kind() {
  return {.id = "Node",
          .plural = "nodes",
          .versions = {"v1"},
          .role = KindRole::evidence,
          .read = read_node,
          .shapes_the_bill = true,
          .namespaced = false,
          .saved_fields =
              "unschedulable taints* training-job-exporter/repaired hami.io/node-*register* "
              "metax-tech.com/node-gpu-devices"};
}

}  // namespace metrics
