// The arithmetic of whether waiting for room can help a job.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "metrics/cluster/report.hpp"
#include "tests/unit/examples.hpp"

namespace {

using namespace examples;
using namespace metrics;

constexpr std::string_view no_gpu_is_free = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu.";

/// A PyTorchJob whose workers have no node, in a cluster.
class Crowd {
 public:
  explicit Crowd(int workers, int gpus_each = 8, std::string_view spec = "x: y")
      : workers_(workers), gpus_(gpus_each) {
    with("PyTorchJob", fmt::format(R"(
metadata: {{name: j, namespace: team, uid: job}}
spec: {{{}, pytorchReplicaSpecs: {{Worker: {{replicas: {}, template: {{spec: {{containers: [{{name: pytorch, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}}}}}}}
status: {{conditions: [{{type: Created, status: 'True'}}]}})",
                                   spec, workers, gpus_each));
  }

  Crowd& with(const Kind& kind, const std::string& yaml) {
    inventory.put(object(kind, yaml), {{}, new_year});
    return *this;
  }

  Crowd& node(std::string_view name, std::string_view labels = "", std::string_view spec = "",
              int gpus_offered = 8) {
    return with(
        "Node",
        fmt::format("metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, {1}}}}}\nspec: {{{2}}}\n"
                    "status: {{allocatable: {{cpu: 64, memory: 512Gi, nvidia.com/gpu: {3}}}}}",
                    name, labels, spec, gpus_offered));
  }

  Crowd& pods(std::string_view spec = "x: y", std::string_view message = no_gpu_is_free, int cores = 1) {
    for (int index = 0; index < workers_; ++index) {
      with("Pod", fmt::format(R"(
metadata: {{name: p{}, namespace: team, ownerReferences: [{{kind: PyTorchJob, uid: job}}], labels: {{training.kubeflow.org/replica-type: worker}}}}
spec: {{{}, containers: [{{resources: {{requests: {{cpu: {}}}, limits: {{nvidia.com/gpu: {}}}}}}}]}}
status: {{conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable, message: "{}"}}]}})",
                              index, spec, cores, gpus_, message));
    }
    return *this;
  }

  Crowd& gang(std::string_view phase, std::string_view spec) {
    return with(
        "PodGroup",
        fmt::format(
            "metadata: {{name: g, namespace: team, ownerReferences: [{{kind: PyTorchJob, uid: job}}]}}\n"
            "spec: {{minMember: {}, {}}}\nstatus: {{phase: {}}}",
            workers_, spec, phase));
  }

  /// The reason of the wait, or of the problem with its detail.
  [[nodiscard]] std::string verdict() const {
    const auto view = inventory.view(*inventory.find(Uid::of("job")));
    const auto found = diagnose(view, count_replicas(view));
    if (found.waiting) return std::string(name(found.waiting->reason));
    REQUIRE(found.problems.size() == 1);
    return *found.problems.front().reason + ": " + found.problems.front().detail;
  }

  Inventory inventory;

 private:
  int workers_;
  int gpus_;
};

std::string with_affinity(std::string_view terms) {
  return Crowd(1)
      .node("a", "zone: east, memory: '80'")
      .pods(fmt::format("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                        "{{nodeSelectorTerms: [{}]}}}}}}",
                        terms))
      .verdict();
}

}  // namespace

TEST_CASE("room: only a node that the pod's selector and affinity allow is worth waiting for") {
  CHECK(Crowd(1).node("a", "model: h100").pods("nodeSelector: {model: h100}").verdict() == "Nodes");
  CHECK(Crowd(1)
            .node("a", "model: h100")
            .node("b", "model: t4", "", 4)
            .pods("nodeSelector: {model: t4}")
            .verdict() ==
        "Unschedulable: Node a is large enough, but does not match the pod's selector or affinity for model");
  for (const auto* met :
       {"{key: zone, operator: In, values: [west, east]}", "{key: rack, operator: NotIn, values: [r]}",
        "{key: zone, operator: Exists}", "{key: rack, operator: DoesNotExist}",
        "{key: memory, operator: Gt, values: ['40']}",
        "{key: kubernetes.io/hostname, operator: In, values: [a]}"})
    CHECK_MESSAGE(with_affinity(fmt::format("{{matchExpressions: [{}]}}", met)) == "Nodes", std::string(met));
  for (const auto* unmet :
       {"{key: zone, operator: NotIn, values: [east]}", "{key: rack, operator: Exists}",
        "{key: zone, operator: DoesNotExist}", "{key: memory, operator: Lt, values: ['80']}",
        "{key: zone, operator: Gt, values: ['1']}",
        "{key: kubernetes.io/hostname, operator: In, values: [b]}"})
    CHECK_MESSAGE(mentions(with_affinity(fmt::format("{{matchExpressions: [{}]}}", unmet)), "does not match"),
                  std::string(unmet));
  CHECK(with_affinity("{matchExpressions: [{key: rack, operator: Exists}]}, {matchFields: [{key: "
                      "metadata.name, operator: In, values: [a]}]}") == "Nodes");
}

TEST_CASE("room: a taint, a cordon or a volume keeps a pod off a node that is large enough") {
  const auto tolerating = [](std::string_view toleration) {
    return Crowd(1)
        .node("a", "",
              "taints: [{key: team, value: red, effect: NoSchedule}, {key: soft, effect: PreferNoSchedule}]")
        .pods(fmt::format("tolerations: [{}]", toleration))
        .verdict();
  };
  for (const auto* enough :
       {"{key: team, value: red}", "{key: team, operator: Exists, effect: NoSchedule}", "{operator: Exists}"})
    CHECK(tolerating(enough) == "Nodes");
  for (const auto* not_enough :
       {"", "{key: team, value: blue}", "{key: team, operator: Exists, effect: NoExecute}"})
    CHECK(tolerating(not_enough) ==
          "Unschedulable: Node a is large enough, but the pod does not tolerate its taint team");
  CHECK(Crowd(2).node("a").node("b", "", "unschedulable: true").pods().verdict() ==
        "Unschedulable: It needs 2 such pods at once, and the nodes that it may use hold 1. Node b is large "
        "enough, but is cordoned");
  constexpr std::string_view elsewhere =
      "0/3 nodes are available: 1 node(s) had volume node affinity conflict, 2 Insufficient nvidia.com/gpu.";
  CHECK(Crowd(1).node("a").pods("x: y", elsewhere).verdict() == "Unschedulable: ");
  CHECK(Crowd(1).node("a").node("b").pods("x: y", elsewhere).verdict() == "Nodes");
}

TEST_CASE("room: a job's pods must fit together, whichever scheduler refuses them") {
  constexpr std::string_view kai =
      "no nodes with enough resources were found: 2 node(s) didn't have enough resources: GPUs.";
  for (const auto message : {no_gpu_is_free, kai}) {
    CHECK(Crowd(2, 5).node("a").node("b").pods("x: y", message).verdict() == "Nodes");
    CHECK(Crowd(3, 5).node("a").node("b").pods("x: y", message).verdict() ==
          "Unschedulable: It needs 3 such pods at once, and all nodes together hold 2");
    CHECK(Crowd(4, 1).node("a").node("b").pods("x: y", message, 40).verdict() ==
          "Unschedulable: It needs 160 cpu at once, and all nodes together offer 128");
    CHECK(Crowd(1).node("a", "", "", 0).pods("x: y", message).verdict() ==
          "Unschedulable: No node offers nvidia.com/gpu");
  }
  CHECK(Crowd(3, 5).pods("x: y", kai).verdict() == "Nodes");
  CHECK(Crowd(3, 5, "elasticPolicy: {minReplicas: 2}").node("a").node("b").pods().verdict() == "Nodes");
}

TEST_CASE("room: a gang is compared with the cluster and with its queue, in CPU and memory too") {
  const auto pending = [](std::string_view least, std::string_view capability,
                          std::string_view queue = "default") {
    return Crowd(2)
        .node("a")
        .node("b")
        .with("Queue", fmt::format("metadata: {{name: default}}\nspec: {{capability: {{{}}}}}", capability))
        .gang("Pending", fmt::format("queue: {}, minResources: {{{}}}", queue, least))
        .verdict();
  };
  CHECK(pending("cpu: 128, memory: 1Ti", "cpu: 0") == "Gang");
  CHECK(pending("memory: 2Ti", "") ==
        "LargerThanCluster: It needs 2048Gi of memory at once, and all nodes together offer 1024Gi");
  CHECK(pending("amd.com/gpu: 1", "") == "LargerThanCluster: No node offers amd.com/gpu");
  CHECK(pending("cpu: 32", "cpu: 16") ==
        "ExceedsMaxQuota: It needs 32 cpu at once, and its queue default may have 16 cpu");
  CHECK(mentions(pending("", "nvidia.com/gpu: 0"), "ExceedsMaxQuota"));
  CHECK(pending("", "", "typo") == "QueueDoesNotExist: There is no queue called typo");
  CHECK(Crowd(2).node("a").node("b").gang("Inqueue", "").pods("x: y", no_gpu_is_free, 100).verdict() ==
        "LargerThanCluster: One pod needs 100 cpu, and no node offers more than 64");
  CHECK(Crowd(2)
            .pods("x: y",
                  "pre-filter pod p0 cannot find enough sibling pods, current pods number: 2, minMember of "
                  "group: 3")
            .verdict() == "GangNeverComplete: ");
}

TEST_CASE("room: Kueue's wait is a deadlock if no domain is large enough, or its only flavor is too small") {
  const auto queued_for = [](std::string_view second_rack, std::string_view message) {
    return Crowd(2, 8, "runPolicy: {suspend: true}")
        .node("a", "rack: one")
        .node("b", second_rack)
        .with("Workload", fmt::format(R"(
metadata: {{name: w, namespace: team, ownerReferences: [{{kind: PyTorchJob, uid: job}}]}}
spec: {{podSets: [{{count: 2, topologyRequest: {{required: rack}}, template: {{spec: {{containers: [{{resources: {{limits: {{nvidia.com/gpu: 8}}}}}}]}}}}}}]}}
status: {{conditions: [{{type: QuotaReserved, status: 'False', reason: Pending, message: '{}'}}]}})",
                                      message))
        .verdict();
  };
  constexpr std::string_view partly = "topology \"t\" allows to fit only 1 out of 2 pod(s)";
  CHECK(queued_for("rack: one", partly) == "Quota");
  CHECK(queued_for("rack: two", partly) ==
        "NoMatchingTopology: It needs 2 such pods at once, and the nodes that it may use hold 1 within one "
        "rack");
  const std::string too_small =
      "insufficient quota for cpu in flavor a, request > maximum capacity (9 > 8), ";
  CHECK(queued_for("", too_small + "insufficient unused quota for memory in flavor a, 1Gi more needed") ==
        "ExceedsMaxQuota: ");
  CHECK(queued_for("", too_small + "insufficient unused quota for memory in flavor b, 1Gi more needed") ==
        "Quota");
}

TEST_CASE("room: a job is judged again when a Node changes what fits, and not for a heartbeat") {
  Crowd crowd(1);
  const auto is_due = [&](Time now) {
    crowd.inventory.forget_expired(now, [](Origin) { return false; });
    return crowd.inventory.take_changed().contains(Uid::of("job"));
  };
  CHECK(crowd.node("a").pods().verdict() == "Nodes");
  CHECK(is_due(new_year));
  crowd.node("a");
  CHECK_FALSE(is_due(new_year + 1min));
  crowd.node("a", "", "unschedulable: true");
  CHECK(is_due(new_year + 2min));
  CHECK(mentions(crowd.verdict(), "is cordoned"));
}
