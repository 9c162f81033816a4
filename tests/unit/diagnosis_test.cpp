#include <doctest/doctest.h>
#include <fmt/core.h>

#include "metrics/cluster/cause.hpp"
#include "metrics/cluster/report.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace metrics;

namespace {

constexpr std::string_view up = "{phase: Running}";
constexpr std::string_view done = "{phase: Succeeded}";
constexpr std::string_view unschedulable =
    "{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}";
constexpr std::string_view crashing = R"({phase: Running, containerStatuses: [{restartCount: 4,
  state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]})";
constexpr std::string_view terminating =
    "deletionTimestamp: '2026-01-01T00:00:30Z', deletionGracePeriodSeconds: 30";

std::string waiting(std::string_view reason) {
  return fmt::format("{{phase: Pending, containerStatuses: [{{state: {{waiting: {{reason: {}}}}}}}]}}",
                     reason);
}

std::string exited(int code, std::string_view reason = "Error", int second = 10) {
  return fmt::format(
      "{{phase: Failed, containerStatuses: [{{state: {{terminated: {{exitCode: {}, reason: {}, "
      "finishedAt: '2026-01-01T00:00:{}Z'}}}}}}]}}",
      code, reason, second);
}

/// One job and its pods, read from YAML into an inventory.
struct Scene {
  Inventory inventory;
  JobPtr subject;
  Arrival arrival{{}, new_year + 1min, true, new_year + 1min};

  Scene(const Kind& kind, std::string_view spec, std::string_view condition,
        std::string_view version = "v1") {
    subject = std::make_shared<Job>(job(
        kind, fmt::format("apiVersion: kubeflow.org/{}\nmetadata: {{name: j, namespace: team, uid: job, "
                          "creationTimestamp: '2026-01-01T00:00:00Z'}}\n"
                          "spec: {{{}}}\nstatus: {{conditions: [{}]}}",
                          version, spec,
                          condition.empty() ? "" : fmt::format("{{status: 'True', type: {}}}", condition))));
    inventory.put(*subject, arrival);
  }

  Scene& with(std::string_view role, int index, std::string_view status, std::string_view metadata = "x: y") {
    return with_pod(fmt::format(R"(
metadata: {{name: {0}-{1}, namespace: team, ownerReferences: [{{kind: {2}, uid: job}}], {3},
  labels: {{training.kubeflow.org/replica-type: {0}, training.kubeflow.org/replica-index: '{1}'}}}}
spec: {{nodeName: '{5}', containers: [{{resources: {{limits: {{nvidia.com/gpu: 2}}}}}}]}}
status: {4})",
                                role, index, *subject->kind, metadata, status,
                                status == unschedulable ? "" : "node"));
  }
  Scene& with_pod(std::string_view yaml) { return with_object("Pod", yaml); }
  Scene& with_object(const Kind& kind, std::string_view yaml) {
    inventory.put(object(kind, yaml), arrival);
    return *this;
  }
  Scene& with_workload(std::string_view conditions, std::string_view checks = {}) {
    return with_object(
        "Workload",
        fmt::format("metadata: {{namespace: team, ownerReferences: [{{kind: "
                    "PyTorchJob, uid: job}}]}}\nstatus: {{conditions: [{}], admissionChecks: [{}]}}",
                    conditions, checks));
  }

  [[nodiscard]] JobView view() const { return inventory.view(*inventory.find(subject->uid)); }
  [[nodiscard]] JobReport report() const {
    const auto replicas = count_replicas(view());
    return report_on(subject, view(), &replicas, {}, {});
  }
  [[nodiscard]] std::string problems() const {
    const auto judged = report();
    auto text = judged.waiting() != nullptr ? fmt::format("waiting:{}", name(judged.waiting()->reason)) : "";
    for (const auto& problem : judged.problems()) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", name(problem.kind), *problem.reason);
    }
    return text;
  }
  /// For a failure at the end of the first minute.
  [[nodiscard]] std::string cause() const {
    const auto verdict = judge_failure(view(), subject->stated_cause, new_year + 59s);
    return fmt::format("{} {}", name(verdict.cause), verdict.culprit ? verdict.culprit.pod->name : "-");
  }
};

Scene ddp(std::string_view condition) {
  return {"PyTorchJob", "pytorchReplicaSpecs: {Master: {}, Worker: {replicas: 2}}", condition};
}

Scene elastic(std::string_view condition) {
  return {"PyTorchJob", "elasticPolicy: {minReplicas: 2}, pytorchReplicaSpecs: {Worker: {replicas: 3}}",
          condition};
}

Scene queued() {
  return {"PyTorchJob", "runPolicy: {suspend: true}, pytorchReplicaSpecs: {Master: {}}", "Suspended"};
}

std::string launcher(std::string_view uid, std::string_view created, std::string_view status) {
  return fmt::format(R"(
metadata: {{uid: {}, name: j-launcher-x, namespace: team, creationTimestamp: '{}', ownerReferences: [{{kind: Job, name: j-launcher}}],
  labels: {{training.kubeflow.org/job-name: j, training.kubeflow.org/job-role: launcher}}}}
status: {})",
                     uid, created, status);
}

}  // namespace

TEST_CASE("a running job that is short of replicas is partial, for the most telling reason") {
  CHECK(ddp("Running").with("master", 0, up).with("worker", 0, up).with("worker", 1, up).problems().empty());
  CHECK(ddp("Running").with("master", 0, up).with("worker", 0, up).problems() == "partial:Missing");
  CHECK(ddp("Running").with("master", 0, up).with("worker", 1, unschedulable).problems() ==
        "partial:Unschedulable");
  CHECK(
      ddp("Running").with("worker", 1, unschedulable).with("worker", 0, waiting("ErrImagePull")).problems() ==
      "partial:ErrImagePull");
  CHECK(ddp("Running")
            .with("master", 0, waiting("ContainerCreating"))
            .with("worker", 0, unschedulable)
            .problems() == "partial:Unschedulable");
}

TEST_CASE("a worker stuck in init is not running, and the init container gives the reason") {
  const auto* stuck =
      R"({phase: Pending, initContainerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}],
                          containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]})";
  auto scene = ddp("Running");
  CHECK(scene.with("master", 0, up).with("worker", 0, up).with("worker", 1, stuck).problems() ==
        "partial:ImagePullBackOff");
  CHECK(scene.report().running_replicas == 2);
}

TEST_CASE("a crash loop is named by why the container last ended") {
  auto scene = elastic("Running");
  CHECK(scene.with("worker", 0, up).with("worker", 1, up).with("worker", 2, crashing).problems() ==
        "crash_looping:OOMKilled");
  CHECK(scene.report().required_replicas == 2);
  CHECK(scene.report().desired_replicas == 3);
}

TEST_CASE("workers that crash for lack of their master are not the reason") {
  constexpr std::string_view exits = R"({phase: Running, containerStatuses: [{restartCount: 4,
    state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error}}}]})";
  const auto with_master = [](std::string_view master, std::string_view worker) {
    return ddp("Running")
        .with("master", 0, master)
        .with("worker", 0, worker)
        .with("worker", 1, up)
        .problems();
  };
  CHECK(with_master("{phase: Failed, reason: Evicted}", exits) == "partial:Evicted crash_looping:Error");
  CHECK(with_master(up, exits) == "partial:CrashLoopBackOff crash_looping:Error");
  CHECK(ddp("Running").with("worker", 0, exits).with("worker", 1, exits).problems() ==
        "partial:Missing crash_looping:Error");
  CHECK(ddp("Created")
            .with("master", 0, waiting("ErrImagePull"))
            .with("worker", 0, exits)
            .with("worker", 1, exits)
            .problems() == "not_starting:ErrImagePull crash_looping:Error");
  CHECK(ddp("Running")
            .with("master", 0, exits)
            .with("worker", 0, exits)
            .with("worker", 1, crashing)
            .problems() == "partial:CrashLoopBackOff crash_looping:OOMKilled");
}

TEST_CASE("of the pods that a job has lost, the first gives the reason") {
  CHECK(ddp("Running")
            .with("master", 0, exited(1, "Error", 20))
            .with("worker", 0, up)
            .with("worker", 1, exited(137, "OOMKilled"))
            .problems() == "partial:OOMKilled");
}

TEST_CASE("an Event tells of an eviction whose pod is gone, if the pod was the job's") {
  const auto cause_after = [](std::string_view pod) {
    auto scene = ddp("Failed");
    scene.with("master", 0, exited(1, "Error", 20))
        .with_object(
            "Event",
            fmt::format(
                "{{metadata: {{name: e, namespace: team}}, type: Normal, reason: Evict, lastTimestamp: "
                "'2026-01-01T00:00:10Z', message: Pod team/{} was preempted}}",
                pod));
    const auto failure = metrics::failure_of(judge_failure(scene.view(), Cause::unknown, new_year + 59s));
    return fmt::format("{} {}", name(failure.cause), failure.pod);
  };
  CHECK(cause_after("j-worker-1") == "evicted j-worker-1");
  CHECK(cause_after("j-again-worker-1") == "exit_code master-0");
}

TEST_CASE("a replica on an unhealthy device is a fault of its node") {
  constexpr std::string_view unhealthy =
      R"({phase: Running, containerStatuses: [{ready: true, state: {running: {}},
    allocatedResourcesStatus: [{resources: [{health: Healthy}, {health: Unhealthy}]}]}]})";
  CHECK(ddp("Running").with("master", 0, up).with("worker", 0, unhealthy).with("worker", 1, up).problems() ==
        "node_fault:DeviceUnhealthy");
}

TEST_CASE("a job that has not started is held back by its pods, or was never reconciled") {
  CHECK(ddp("Created").with("master", 0, unschedulable).problems() == "not_starting:Unschedulable");
  CHECK(ddp("Created").problems() == "not_starting:Missing");
  CHECK(ddp("").problems() == "unreconciled:MissingContainer");
  CHECK(Scene("MPIJob", "mpiReplicaSpecs: {Launcher: {}}", "").problems() == "unreconciled:NoStatus");
}

TEST_CASE("a suspended job is healthy once it has stopped, and a remote one is not judged") {
  CHECK(Scene("PyTorchJob", "runPolicy: {suspend: true}", "").problems().empty());
  CHECK(Scene("PyTorchJob", "runPolicy: {suspend: true}, pytorchReplicaSpecs: {Master: {}}", "Running")
            .problems() == "not_stopping:Suspension");
  CHECK(queued().with("master", 0, crashing, terminating).problems() == "not_stopping:Suspension");
  Scene remote("PyTorchJob",
               "runPolicy: {managedBy: kueue.x-k8s.io/multikueue}, pytorchReplicaSpecs: {Master: {}}",
               "Running");
  CHECK(remote.problems().empty());
  CHECK(!remote.report().running_replicas);
}

TEST_CASE("a pod past the wanted replicas is no problem, though it holds its accelerators") {
  auto scene = elastic("Running");
  CHECK(scene.with("worker", 0, up)
            .with("worker", 1, up)
            .with("worker", 3, crashing)
            .with("worker", 4, done)
            .problems()
            .empty());
  CHECK(scene.report().accelerators_held() == 6 * one_device);
}

TEST_CASE("each kind's success rule tells when a running job is really finished") {
  constexpr std::string_view finished = "finished_but_running:ReplicaSucceeded";
  CHECK(ddp("Running")
            .with("master", 0, up)
            .with("worker", 0, done)
            .with("worker", 1, done)
            .problems()
            .empty());
  CHECK(ddp("Running").with("master", 0, done).with("worker", 0, up).with("worker", 1, up).problems() ==
        finished);
  CHECK(elastic("Running").with("worker", 0, up).with("worker", 2, done).problems() == finished);
  const auto tf = [](std::string_view policy, int first) {
    return Scene("TFJob",
                 fmt::format("successPolicy: '{}', tfReplicaSpecs: {{Worker: {{replicas: 2}}}}", policy),
                 "Running")
        .with("worker", first, done)
        .with("worker", 1 - first, up)
        .problems();
  };
  CHECK(tf("", 0) == finished);
  CHECK(tf("", 1).empty());
  CHECK(tf("AllWorkers", 0).empty());
}

TEST_CASE("a finished job's pods linger unless they are finished or terminating") {
  CHECK(ddp("Failed").with("worker", 0, up).problems() == "leftover_pods:Failed");
  CHECK(ddp("Succeeded").with("master", 0, done).with("worker", 0, up, terminating).problems().empty());
}

TEST_CASE("a launcher belongs to the MPIJob that is no younger than it") {
  const auto mpi = [] { return Scene("MPIJob", "mpiReplicaSpecs: {Launcher: {}}", "Running", "v2beta1"); };
  CHECK(mpi().with_pod(launcher("new", "2026-01-01T00:00:00Z", up)).problems().empty());
  CHECK(mpi().with_pod(launcher("old", "2025-12-31T23:59:59Z", up)).problems() == "partial:Missing");

  auto reused = mpi();
  reused.with_pod(launcher("old", "2026-01-01T00:00:00Z", up));
  reused.inventory.remove(*reused.subject, reused.arrival);
  auto successor = *reused.subject;
  successor.uid = Uid::of("successor");
  reused.inventory.put(successor, reused.arrival);
  reused.subject = std::make_shared<Job>(successor);
  CHECK(reused.problems() == "partial:Missing");
}

TEST_CASE("a launcher that also works shifts the workers' indexes") {
  CHECK(Scene("MPIJob", "runLauncherAsWorker: true, mpiReplicaSpecs: {Worker: {replicas: 1}}", "Running",
              "v2beta1")
            .with("worker", 1, up)
            .problems()
            .empty());
}

TEST_CASE("the first matching cause wins, and the culprit is the first pod to fail") {
  CHECK(ddp("Failed").cause() == "unknown -");
  CHECK(ddp("Failed").with("worker", 0, exited(137)).cause() == "exit_code worker-0");
  CHECK(ddp("Failed")
            .with("worker", 0, exited(1, "Error", 20))
            .with("worker", 1, exited(137, "OOMKilled"))
            .cause() == "oom worker-1");
  CHECK(ddp("Failed").with("worker", 0, "{phase: Failed, reason: Evicted}").cause() == "evicted worker-0");
  CHECK(ddp("Failed").with("worker", 0, "{phase: Failed, reason: OutOfnvidia.com/gpu}").cause() ==
        "node worker-0");
  CHECK(ddp("Failed")
            .with("worker", 0, "{conditions: [{type: DisruptionTarget, status: 'True'}]}", terminating)
            .cause() == "evicted worker-0");
  CHECK(ddp("Failed, reason: DeadlineExceeded").with("worker", 0, exited(137, "OOMKilled")).cause() ==
        "deadline worker-0");
  CHECK(ddp("Failed, reason: BackoffLimitExceeded").with("worker", 0, exited(1)).cause() ==
        "backoff_limit worker-0");
  CHECK(ddp("Failed, reason: BackoffLimitExceeded").with("worker", 0, crashing).cause() == "oom worker-0");
}

TEST_CASE("scaling down is the cause only if nothing else failed by itself") {
  CHECK(ddp("Failed").with("worker", 2, exited(143)).cause() == "scale_down worker-2");
  CHECK(ddp("Failed")
            .with("worker", 2, exited(137, "OOMKilled"))
            .with("worker", 0, exited(1, "Error", 20))
            .cause() == "exit_code worker-0");
  CHECK(ddp("Failed").with("worker", 2, exited(143)).with("master", 0, exited(143), terminating).cause() ==
        "scale_down worker-2");
}

TEST_CASE("the operator's clean-up neither takes the blame nor hides the cause") {
  CHECK(ddp("Failed, reason: DeadlineExceeded").with("worker", 0, exited(143), terminating).cause() ==
        "deadline -");
  CHECK(ddp("Failed")
            .with("worker", 0, exited(137, "OOMKilled"))
            .with("worker", 0, exited(143), terminating)
            .cause() == "oom worker-0");
}

TEST_CASE("a deleted pod is evidence for a while, even if it was replaced") {
  auto scene = ddp("Failed");
  scene.with("worker", 0, exited(137, "OOMKilled"), "uid: first");
  scene.inventory.remove(Unrelated{Uid::of("first")}, scene.arrival);
  CHECK(scene.with("worker", 0, up, "uid: second").with("master", 0, exited(1, "Error", 20)).cause() ==
        "oom worker-0");
  scene.inventory.forget_expired(scene.arrival.now + tombstone_lifetime, [](Origin) { return false; });
  CHECK(scene.cause() == "exit_code master-0");
}

TEST_CASE(
    "within a second the order of events decides, and a lost node comes before the exits that it caused") {
  CHECK(ddp("Failed")
            .with("worker", 1, exited(1), "resourceVersion: '7'")
            .with("master", 0, exited(1), "resourceVersion: '8'")
            .cause() == "exit_code worker-1");
  const auto* silent =
      "{phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: "
      "'2026-01-01T00:00:50Z'}]}";
  CHECK(ddp("Failed").with("master", 0, exited(1)).with("worker", 1, silent).cause() == "node worker-1");
}

TEST_CASE("a deletion is the cause if it came first, and survivors alone prove nothing") {
  CHECK(ddp("Failed")
            .with("worker", 0, exited(143), terminating)
            .with("master", 0, exited(1, "Error", 20))
            .cause() == "pod_deleted worker-0");
  CHECK(
      ddp("Failed")
          .with("master", 0, up, "deletionTimestamp: '2026-01-01T00:01:30Z', deletionGracePeriodSeconds: 30")
          .cause() == "unknown -");
}

TEST_CASE("standing in Kueue's line is no problem, but never being admitted or resumed is") {
  const auto unreserved = [](std::string_view why) {
    return queued()
        .with_workload(fmt::format("{{type: QuotaReserved, status: 'False', reason: {}}}", why))
        .problems();
  };
  CHECK(queued().problems().empty());
  CHECK(unreserved("WaitingForQuota") == "waiting:Quota");
  CHECK(unreserved("Pending, message: 'insufficient unused quota'") == "waiting:Quota");
  CHECK(unreserved("Pending, message: 'request (9) > maximum capacity (4)'") ==
        "not_admitted:ExceedsMaxQuota");
  CHECK(unreserved("Misconfigured") == "not_admitted:Misconfigured");
  const std::string reserved = "{type: QuotaReserved, status: 'True'}";
  CHECK(queued().with_workload(reserved).problems() == "waiting:AdmissionCheck");
  CHECK(queued().with_workload(reserved, "{state: Ready}, {state: Pending}").problems() ==
        "waiting:AdmissionCheck");
  CHECK(queued().with_workload(reserved, "{state: Ready}").problems() == "waiting:Quota");
  CHECK(queued().with_workload(reserved + ", {type: Admitted, status: 'True'}").problems() ==
        "not_starting:StillSuspended");
}

TEST_CASE(
    "a pod that lacks room waits only if an empty node would hold it, and its job idles no accelerator") {
  const auto pending = [](Scene scene, std::string_view node,
                          std::string_view insufficient = "nvidia.com/gpu") {
    scene.with_object(
        "Node",
        fmt::format("metadata: {{name: n}}\nstatus: {{capacity: {{nvidia.com/gpu: 8}}, allocatable: {{{}}}}}",
                    node));
    return scene
        .with_pod(fmt::format(R"(
metadata: {{name: p, namespace: team, ownerReferences: [{{kind: PyTorchJob, uid: job}}], labels: {{training.kubeflow.org/replica-type: worker}}}}
spec: {{containers: [{{resources: {{requests: {{nvidia.com/gpu: 8, memory: 2Ti, hugepages-1Gi: 1Gi}}}}}}]}}
status: {{conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: 1 Insufficient {}.'}}]}})",
                              insufficient))
        .problems();
  };
  const auto workers = [](int replicas, std::string_view more = "") {
    return Scene("PyTorchJob",
                 fmt::format("{}pytorchReplicaSpecs: {{Worker: {{replicas: {}}}}}", more, replicas),
                 "Running");
  };
  CHECK(pending(workers(1), "nvidia.com/gpu: 8") == "waiting:Nodes");
  CHECK(pending(workers(1), "nvidia.com/gpu: 7") == "partial:Unschedulable");
  CHECK(pending(workers(1), "nvidia.com/gpu: 8, memory: 2Ti", "memory") == "waiting:Nodes");
  CHECK(pending(workers(1), "nvidia.com/gpu: 8, memory: 1Ti", "memory") == "partial:Unschedulable");
  CHECK(pending(workers(1), "nvidia.com/gpu: 8", "hugepages-1Gi") == "partial:Unschedulable");
  CHECK(pending(workers(1), "nvidia.com/gpu: 8, hugepages-1Gi: 2Gi", "hugepages-1Gi") == "waiting:Nodes");
  CHECK(pending(std::move(workers(2).with("worker", 0, up)), "nvidia.com/gpu: 8") == "partial:Unschedulable");
  CHECK(pending(std::move(workers(2, "elasticPolicy: {minReplicas: 1}, ").with("worker", 0, up)),
                "nvidia.com/gpu: 8") == "waiting:Nodes");
}

TEST_CASE("a topology is worth waiting for only if some of its nodes are merely full") {
  const auto excluded = [](std::string_view why) {
    return queued()
        .with_workload(
            fmt::format("{{type: QuotaReserved, status: 'False', reason: Pending, message: 'topology \"t\" "
                        "does not allow to fit any of 1 pod(s). Total nodes: 4; excluded: {}'}}",
                        why))
        .problems();
  };
  CHECK(excluded("nodeSelector: 4") == "not_admitted:NoMatchingTopology");
  CHECK(excluded(R"(nodeSelector: 2, resource "nvidia.com/gpu": 2)") == "waiting:Quota");
}

TEST_CASE("an Event explains a problem and never makes one, and those about others take bounded room") {
  const auto* refusal =
      "{type: Warning, involvedObject: {uid: job}, reason: FailedCreatePod, message: 'forbidden: exceeded "
      "quota'}";
  auto scene = ddp("Running");
  CHECK(scene.with("master", 0, up).with("worker", 0, up).with_object("Event", refusal).problems() ==
        "partial:QuotaExceeded");
  for (int i = 0; i < 5'000; ++i)
    scene.inventory.put(Warning{{}, Uid::of(std::to_string(i)), "FailedMount", {}, {}}, scene.arrival);
  CHECK(scene.inventory.warnings().size() == Warnings::max_unclaimed + 1);
  CHECK(scene.problems() == "partial:QuotaExceeded");
  CHECK(scene.with("worker", 1, up).problems().empty());
}
