#include "metrics/kinds/node_health.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "json/timestamp.hpp"
#include "metrics/kinds/fields.hpp"

namespace metrics {
namespace {

// clang-format off
/// Patterns for the types of conditions, each with the status that is a fault.
constexpr std::array<std::pair<const char*, bool>, 26> fault_conditions{{
  // EKS's node monitoring agent.
  {"AcceleratedHardwareReady", false}, {"KernelReady", false}, {"NetworkingReady", false}, {"StorageReady", false},
  {"ContainerRuntimeReady", false},
  // node-problem-detector, and GKE.
  {"CperHardwareErrorFatal", true}, {"DiskBadBlock", true}, {"KernelDeadlock", true}, {"XfsShutdown", true},
  {"ReadonlyFilesystem", true}, {"XidCriticalError", true},
  // NVSentinel.
  {"Gpu*Watch", true}, {"SysLogsXIDError", true}, {"SysLogsSXIDError", true}, {"SysLogsGPUFallenOff", true},
  {"GpuDcgmUnresponsive", true}, {"MultipleRemediations", true}, {"Repeated*", true},
  // AMD, OCI and Nebius.
  {"AMDGPU*", true}, {"GpuCount", true}, {"GpuEcc", true}, {"GpuBus", true}, {"GpuXid", true}, {"GpuRowRemap", true},
  {"RdmaLink", true}, {"HardwareIssuesSuspected", true}}};

constexpr std::array<std::string_view, 6> planned_taints{
  "node.kubernetes.io/unschedulable", "cloud.google.com/impending-node-termination",
  "karpenter.sh/disrupted", "aws-node-termination-handler/", "amd-gpu-driver-upgrade", "amd-dcm"};
constexpr std::array<std::string_view, 4> planned_conditions{
  "VMEventScheduled", "CSPMaintenance", "NebiusMaintenanceScheduled", "AdminMaintenanceMode"};
// clang-format on

/// Whether a condition that is bad only speaks of the monitoring, or of something that harms no job.
bool is_harmless(json::Node condition) {
  const auto reason = condition["reason"].text();
  const auto message = condition["message"].text();
  // EKS's agent keeps the newest reason, and appends the messages.
  if (reason == "DCGMError") return !fields::contains(message, "XID");
  // NVSentinel begins each failure with its code. A GPU that shares no memory across nodes needs no IMEX
  // daemon.
  bool only_imex = message.starts_with("ErrorCode:");
  for (auto at = message.find("ErrorCode:"); at != std::string_view::npos;
       at = message.find("ErrorCode:", at + 1))
    only_imex &= message.substr(at).starts_with("ErrorCode:DCGM_FR_IMEX_UNHEALTHY");
  // GKE lists the Xids as JSON. With 63, a GPU has only set a row of memory aside.
  return only_imex || reason == R"({"63":true})" || condition["type"].text() == "GpuDcgmConnectivityFailure";
}

bool is_fault(json::Node condition, const ReadOptions& options) {
  const auto type = condition["type"].string();
  const auto status = fields::lower(condition["status"].scalar());
  const auto says = [&](const char* pattern, bool bad) {
    return status == (bad ? "true" : "false") && ::fnmatch(pattern, type.c_str(), 0) == 0;
  };
  // NVSentinel names a condition after its check, and ends the reason of each bad one alike.
  const bool is_known = (status == "true" && condition["reason"].text().ends_with("IsNotHealthy")) ||
                        std::ranges::any_of(fault_conditions, [&](const auto& known) {
                          return says(known.first, known.second);
                        });
  return (is_known && !is_harmless(condition)) ||
         std::ranges::any_of(options.node_faults,
                             [&](const auto& own) { return says(own.first.c_str(), own.second); });
}

Fault fault_of(const Source& source, json::Node condition) {
  const auto reason = fields::unlisted_word(source, condition["reason"].text());
  return {reason.empty() || *reason == "Other" ? fields::word(condition["type"].text()) : reason,
          json::timestamp(condition["lastTransitionTime"]),
          fields::cut(condition["message"].text(), source.options.verbose ? 4096 : 512)};
}

/// Since when work on the node has been planned: nothing if none is, and an unknown time if nothing says.
std::optional<Stamp> planned_since(const Source& source) {
  std::optional<Stamp> since;
  const auto note = [&](Stamp time) {
    since = std::min(since.value_or(time).or_else(time), time.or_else(since.value_or(time)));
  };
  for (const auto taint : source.spec["taints"].items()) {
    const auto key = taint["key"].text();
    if (key == "ToBeDeletedByClusterAutoscaler") {
      std::int64_t unix_time = 0;
      const auto value = taint["value"].text();
      std::from_chars(value.data(), value.data() + value.size(), unix_time);
      note(Time(std::chrono::seconds(unix_time)));
    } else if (std::ranges::any_of(planned_taints, [&](auto prefix) { return key.starts_with(prefix); })) {
      note(json::timestamp(taint["timeAdded"]));
    }
  }
  for (const auto type : planned_conditions) {
    if (const auto found = fields::condition(source.status, type))
      note(json::timestamp(found["lastTransitionTime"]));
  }
  const auto labels = source.metadata["labels"];
  const auto upgrade = labels["nvidia.com/gpu-driver-upgrade-state"].scalar();
  const bool upgrading = !upgrade.empty() && upgrade != "upgrade-done" && upgrade != "upgrade-required";
  if (upgrade == "upgrade-failed") return std::nullopt;
  if (source.spec["unschedulable"].flag() || upgrading || labels["qos.coreweave.cloud/pending-preemption"])
    note({});
  return since;
}

/// Whether the node has no taint but those that keep pods off its accelerators.
bool is_in_service(const Source& source) {
  for (const auto taint : source.spec["taints"].items()) {
    if (source.options.accelerators.unit_of(taint["key"].text()) == 0 && taint["value"].text() != "gpu")
      return false;
  }
  return !source.spec["unschedulable"].flag();
}

/// Oldest first.
std::vector<Fault> read_conditions(const Source& source, bool may_go_stale) {
  std::vector<Fault> faults;
  for (const auto condition : source.status["conditions"].items()) {
    if (!is_fault(condition, source.options)) continue;
    auto& fault = faults.emplace_back(fault_of(source, condition));
    fault.may_go_stale = may_go_stale && fault.since;
  }
  std::ranges::sort(faults, {}, &Fault::since);
  const auto health = source.metadata["labels"]["sagemaker.amazonaws.com/node-health-status"].scalar();
  if (health.starts_with("UnschedulablePending")) faults.push_back({fields::word(health), {}});
  return faults;
}

/// An administrator's typo must not make the Node unreadable.
Stamp read_repair(json::Node annotation) try {
  return json::timestamp(annotation);
} catch (const json::Error&) {
  return {};
}

}  // namespace

void read_node_health(Node& node, const Source& source) {
  node.cordoned = source.spec["unschedulable"].flag();
  for (const auto taint : source.spec["taints"].items()) {
    if (node.cordoned && taint["key"].text() == "node.kubernetes.io/unschedulable")
      node.cordoned_since = json::timestamp(taint["timeAdded"]);
  }
  const auto planned = planned_since(source);
  node.planned = planned.has_value();
  node.repaired = read_repair(source.metadata["annotations"]["training-job-exporter/repaired"]);
  json::Node unready;
  for (const auto condition : source.status["conditions"].items()) {
    if (condition["type"].text() == "Ready" && fields::lower(condition["status"].scalar()) != "true")
      unready = condition;
  }
  node.ready = !unready;
  auto faults = read_conditions(source, node.ready && is_in_service(source));
  if (unready) {
    auto fault = fault_of(source, unready);
    fault.reason = "NodeNotReady";
    fault.only_silent = true;
    // A node is not ready while it joins, or once it has been taken back or shut down for planned work.
    const bool excused = *fault.since < *node.created + std::chrono::minutes(1) ||
                         node.hardware->capacity == CapacityType::spot ||
                         (planned && *planned && *planned <= fault.since);
    // An agent's condition says more, unless it is from an earlier day.
    const auto is_older = [&](const Fault& one) {
      return one.since && *one.since + Fault::latches_after < *fault.since;
    };
    if (!excused && std::ranges::all_of(faults, is_older)) faults.push_back(fault);
  }
  if (!faults.empty()) node.fault = faults.front();
  if (faults.size() > 1) node.later_fault = faults.back();
}

}  // namespace metrics
