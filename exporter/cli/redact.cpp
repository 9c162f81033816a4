#include "exporter/cli/redact.hpp"

#include <set>
#include <vector>

#include "json/writer.hpp"

namespace exporter {
namespace {

using Keys = std::set<std::string_view>;

/// A list of what may be kept, so that a field which nobody has thought of is left out.
const Keys& read_keys() {
  // clang-format off
  static const Keys keys{
    // Any object.
    "metadata", "spec", "status", "name", "generateName", "namespace", "uid", "resourceVersion", "creationTimestamp",
    "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers", "ownerReferences", "apiVersion", "kind", "controller",
    "labels", "annotations", "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices",
    "resource.kubernetes.io/extended-resource-claim",
    // Pods and their templates.
    "template", "containers", "initContainers", "resources", "limits", "requests", "claims", "resourceClaims",
    "restartPolicy", "nodeName", "schedulerName", "schedulingGates",
    // Jobs.
    "replicas", "runPolicy", "suspend", "managedBy", "schedulingPolicy", "queue", "elasticPolicy", "minReplicas",
    "maxReplicas", "successPolicy", "runLauncherAsWorker", "runtimeRef", "trainer", "numNodes", "resourcesPerNode",
    "replicatedJobs", "startupPolicy", "startupPolicyOrder", "operator", "targetReplicatedJobs", "dependsOn", "parallelism",
    "completions", "tasks", "minAvailable", "maxRetry", "policies", "action", "event", "rayClusterSpec", "headGroupSpec",
    "workerGroupSpecs", "groupName", "numOfHosts", "enableInTreeAutoscaling", "submissionMode", "clusterSelector",
    // Queues, Nodes and Events.
    "active", "minResources", "capability", "unschedulable", "taints", "key", "effect", "timeAdded", "involvedObject", "type", "reason",
    "message", "count", "series", "lastObservedTime", "lastTimestamp", "eventTime"};
  // clang-format on
  return keys;
}

std::string copy(json::Node node, bool whole) {
  static const Keys kept_whole{"status",          "labels",       "limits",    "requests",
                               "clusterSelector", "minResources", "capability"};
  static const Keys unread_status{"images",      "nodeInfo",     "addresses", "image",     "imageID",
                                  "containerID", "volumeMounts", "podIP",     "podIPs",    "hostIP",
                                  "hostIPs",     "dashboardURL", "config",    "admission", "user"};
  if (node.is_array()) {
    std::vector<std::string> items;
    for (const auto item : node.items()) items.push_back(item ? copy(item, whole) : "null");
    return json::array(items);
  }
  if (!node.is_object()) return node.dump();
  json::Object object;
  for (const auto member : node.members()) {
    const auto key = member.name();
    const bool read =
        read_keys().contains(key) || key.ends_with("ReplicaSpecs") || node.name().ends_with("ReplicaSpecs");
    if (member && (whole ? !unread_status.contains(key) || node.name() == "labels" : read))
      object.raw(key, copy(member, whole || kept_whole.contains(key)));
  }
  return object.str();
}

}  // namespace

std::string redacted(const metrics::KindSpec& kind, json::Node object) {
  auto text = copy(object, false);
  // The items of a list do not say what they are.
  if (object["kind"]) return text;
  auto type = json::Object()
                  .text("apiVersion", kind.api_version(kind.versions.front()))
                  .text("kind", kind.kind)
                  .str();
  type.back() = ',';
  return type + text.substr(1);
}

}  // namespace exporter
