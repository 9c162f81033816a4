#include <doctest/doctest.h>

#include "metrics/cluster/node_index.hpp"
#include "metrics/ledger/node_book.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace metrics;

namespace {

struct Nodes {
  NodeIndex index;

  /// The node's fault at noon of the new year's day, or `stale`. Its conditions are YAML.
  std::string see(const std::string& conditions, const std::string& spec = "",
                  const std::string& labels = "") {
    index.put(
        std::get<Node>(object(
            "Node", "{metadata: {name: n, creationTimestamp: '2025-01-01T00:00:00Z', labels: {" + labels +
                        "}}, spec: {" + spec + "}, status: {conditions: [" + conditions + "]}}")),
        {.now = new_year + 12h});
    return fault();
  }

  [[nodiscard]] std::string fault() const {
    const auto& node = *index.find("n");
    return node.fault.empty() && !node.stale.empty() ? "stale" : *node.fault->reason;
  }
};

std::string condition(const std::string& type, const std::string& status, const std::string& more = "",
                      const std::string& day = "2026-01-01") {
  return "{type: " + type + ", status: '" + status + "', lastTransitionTime: '" + day + "T00:00:00Z', " +
         more + "},";
}

}  // namespace

TEST_CASE_FIXTURE(Nodes, "a condition goes stale after a day, on a node with which nothing else is wrong") {
  const auto old = condition("KernelReady", "False", "", "2025-12-10");
  CHECK(see(old) == "stale");
  CHECK(index.fault_behind("n", {Cause::exit_code, new_year}) == nullptr);
  CHECK(index.fault_behind("n", {Cause::exit_code, new_year - 22 * 24h + 1h}) != nullptr);
  CHECK(see(old, "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]") == "stale");
  CHECK(see(old, "taints: [{key: amd-gpu-unhealthy}]") == "KernelReady");
  CHECK(see(old, "unschedulable: true") == "KernelReady");
  CHECK(see(old + condition("Ready", "Unknown")) == "KernelReady");
  CHECK(see(old + condition("KernelDeadlock", "True")) == "KernelDeadlock");
  index.forget_expired(new_year + 24h);
  CHECK(fault() == "KernelDeadlock");
  index.forget_expired(new_year + 24h + 1s);
  CHECK(fault() == "stale");
}

TEST_CASE_FIXTURE(Nodes, "planned work only excuses a node if it is known to have come first") {
  const auto silent = condition("Ready", "Unknown");
  const std::string disrupted = "taints: [{key: karpenter.sh/disrupted}]";
  CHECK(see(silent, disrupted) == "NodeNotReady");
  CHECK(see("", disrupted).empty());
  CHECK(see(silent, disrupted).empty());
  CHECK(see(silent) == "NodeNotReady");
  CHECK(see(silent, "taints: [{key: ToBeDeletedByClusterAutoscaler, value: '1767225700'}]") ==
        "NodeNotReady");
  CHECK(see(silent, "taints: [{key: ToBeDeletedByClusterAutoscaler, value: '1767225500'}]").empty());
  const std::string failed = "nvidia.com/gpu-driver-upgrade-state: upgrade-failed";
  CHECK(see("", "", failed).empty());
  CHECK(see(silent, "", failed) == "NodeNotReady");
  CHECK(see(silent, "", "karpenter.sh/capacity-type: spot").empty());
}

TEST_CASE_FIXTURE(Nodes, "the agents' conditions are faults, unless they only speak of the monitoring") {
  CHECK(see(condition("InfiniBandStateCheck", "True", "reason: InfiniBandStateCheckIsNotHealthy")) ==
        "InfiniBandStateCheckIsNotHealthy");
  CHECK(see(condition("GpuDcgmConnectivityFailure", "True", "reason: GpuDcgmConnectivityFailureIsNotHealthy"))
            .empty());
  CHECK(
      see(condition("GpuNvlinkWatch", "True", "message: 'ErrorCode:DCGM_FR_IMEX_UNHEALTHY GPU:0'")).empty());
  CHECK(see(condition("GpuNvlinkWatch", "True",
                      "message: 'ErrorCode:DCGM_FR_IMEX_UNHEALTHY;ErrorCode:DCGM_FR_NVLINK_DOWN'")) ==
        "GpuNvlinkWatch");
  CHECK(see(condition("AcceleratedHardwareReady", "False", "reason: DCGMError")).empty());
  CHECK(see(condition("AcceleratedHardwareReady", "False", "reason: DCGMError, message: detected XID-79")) ==
        "DCGMError");
  CHECK(see(condition("XidCriticalError", "True", R"(reason: '{"63":true}')")).empty());
  CHECK(see(condition("XidCriticalError", "True", R"(reason: '{"63":true,"79":true}')")) ==
        "XidCriticalError");
}

TEST_CASE_FIXTURE(Nodes, "a node that keeps dying is suspect, although it has a stale condition too") {
  const auto old = condition("KernelReady", "False", "", "2025-12-10");
  NodeBook book;
  for (const auto& [day, began] : {std::pair{"2025-12-31", new_year - 24h}, {"2026-01-01", new_year}}) {
    see(old + condition("Ready", "Unknown", "", day));
    for (const auto lasted : {1min, 6min}) book.observe(*index.find("n"), began + lasted);
    see(old);
    book.observe(*index.find("n"), began + 7min);
  }
  CHECK(suspects(book, new_year + 1h) == std::vector<Suspect>{{.node = "n", .faults_repeat = true}});
}
