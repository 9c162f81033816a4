"""Jobs whose conditions mislead. Each story returns what it adds to the five counters."""

import uuid
from collections.abc import Callable

from testbed import kinds
from testbed.api import Api
from testbed.workloads import Job, LonePod, TrainJob, notebook

ELASTIC = {"minReplicas": 2, "maxReplicas": 4}
FAILING = "speech"
USER = "training-job-exporter/user"
Counts = dict[str, int]


def mistyped_image(api: Api) -> Counts:
    """vision/resnet reads Running, while its workers cannot pull their image."""
    job = Job(api, "vision", "resnet", roles={"Master": 1, "Worker": 3}, gpus=8).run(for_seconds=5400)
    job.pod("Master", node="gpu-13").running()
    for index in range(3):
        job.pod("Worker", index, f"gpu-{index + 2}").waiting("ImagePullBackOff")
    return {"created": 1}


def late_worker(api: Api) -> Counts:
    """vision/imagenet has finished training, but one late worker keeps it Running."""
    job = Job(api, "vision", "imagenet", roles={"Worker": 4}, gpus=4, elasticPolicy=ELASTIC).run(
        for_seconds=28800
    )
    for index in range(3):
        job.pod("Worker", index).exited(0)
    job.pod("Worker", 3, "gpu-5").crash_looping(restarts=96)
    return {"created": 1}


def lingering_pods(api: Api) -> Counts:
    """language/bert has succeeded, and its parameter servers still sit on GPUs."""
    job = Job(api, "language", "bert", kinds.TENSORFLOW, roles={"Chief": 1, "PS": 2}, gpus=4).run(
        for_seconds=14400
    )
    job.pod("Chief", labels={"katib.kubeflow.org/experiment": "learning-rates"}).exited(0)
    for index in range(2):
        job.pod("PS", index, "gpu-6").running()
    job.succeed()
    return {"created": 1, "successful": 1}


def misnamed_container(api: Api) -> Counts:
    """research/trial names its container wrongly, and never gets a status."""
    Job(api, "research", "trial", container="training")
    return {"created": 1}


def scale_down(api: Api) -> Counts:
    """research/shrinking lost two workers to a scale-down, which is neither a failure nor a problem."""
    job = Job(api, "research", "shrinking", roles={"Worker": 4}, gpus=2, elasticPolicy=ELASTIC).run(
        for_seconds=1800
    )
    pods = [job.pod("Worker", index, "gpu-7").running() for index in range(4)]
    job.scale(workers=2)
    for pod in pods[2:]:
        pod.delete(grace_seconds=30)
        pod.exited(143)
    job.set_status(replicaStatuses={"Worker": {"active": 2, "failed": 2}})
    return {"created": 1}


def preemption(api: Api) -> Counts:
    """language/llama was preempted once and runs again, healthy."""
    job = TrainJob(api, "language", "llama", gpus=8)
    job.reconcile(nodes=2)
    for index in range(2):
        job.pod("node", index, f"gpu-{index + 8}").running()
    job.run(for_seconds=7200).become("Suspended").run().set_status(trainerStatus={"progressPercentage": 40})
    return {"created": 1}


def quota_refusal(api: Api) -> Counts:
    """vision/detr holds GPUs for its master, while a quota refuses its workers."""
    job = Job(api, "vision", "detr", gpus=2)
    job.pod("Master", node="gpu-10").running()
    job.warn("FailedCreatePod", 'Error creating: pods "detr-worker-0" is forbidden: exceeded quota: gpus')
    return {"created": 1}


def sidecar(api: Api) -> Counts:
    """research/meshed has finished training, but its proxy keeps the pod and its GPU."""
    job = Job(api, "research", "meshed", roles={"Master": 1}, gpus=1).run(for_seconds=900)
    job.pod("Master", node="gpu-11").outlived_by("istio-proxy")
    return {"created": 1}


def queued(api: Api) -> Counts:
    """language/t5 stands in Kueue's line, which is no problem."""
    job = Job(
        api,
        "language",
        "t5",
        gpus=8,
        labels={"kueue.x-k8s.io/queue-name": "a100"},
        runPolicy={"suspend": True},
    )
    why = {
        "reason": "WaitingForQuota",
        "message": "insufficient unused quota for nvidia.com/gpu, 16 more needed",
    }
    job.become("Suspended").child(kinds.WORKLOAD).set_status(
        conditions=[{"type": "QuotaReserved", "status": "False", **why}]
    )
    return {"created": 1}


def bad_sweep(api: Api) -> Counts:
    """speech has lost six of seven trials, which ran out of memory. Its failure alert fires."""
    api.create("/api/v1/namespaces", {"metadata": {"name": FAILING}})
    Job(api, FAILING, "batch-16", roles={"Master": 1}).run().succeed()
    for power in range(5, 11):
        job = Job(api, FAILING, f"batch-{2**power}", roles={"Master": 1})
        pod = job.pod("Master").running()
        job.run()
        pod.exited(137, "OOMKilled")
        job.fail()
    return {"created": 7, "successful": 1, "failed": 6}


def forgotten_notebook(api: Api) -> Counts:
    """research/lab is a notebook and no job. It holds two GPUs, and is billed for them."""
    notebook(api, "research", "lab", gpus=2, node="gpu-12")
    return {}


def workflow_step(api: Api) -> Counts:
    """vision/embed-images is an Argo workflow and no job. One of its steps ran out of memory."""
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "name": "embed-images"}
    metadata = {
        "name": "embed-images-encode-2718281828",
        "labels": {"workflows.argoproj.io/workflow": "embed-images"},
        "annotations": {USER: "cy@example.com"},
        "ownerReferences": [workflow | {"uid": str(uuid.uuid4()), "controller": True}],
    }
    LonePod(api, "vision", metadata, gpus=1, node="gpu-11").exited(137, "OOMKilled")
    return {}


def pod_group(api: Api) -> Counts:
    """research/rollouts is a group of three plain pods under Kueue, and is billed as one workload."""
    for index in range(3):
        metadata = {
            "name": f"rollouts-{index}",
            "labels": {"kueue.x-k8s.io/pod-group-name": "rollouts", "kueue.x-k8s.io/queue-name": "h100"},
            "annotations": {"kueue.x-k8s.io/pod-group-total-count": "3", USER: "ed@example.com"},
        }
        LonePod(api, "research", metadata, gpus=2, node="gpu-15")
    return {}


NAMESPACES = ("vision", "language", "research")
STORIES: tuple[Callable[[Api], Counts], ...] = (
    mistyped_image,
    late_worker,
    lingering_pods,
    misnamed_container,
    scale_down,
    preemption,
    quota_refusal,
    sidecar,
    queued,
    forgotten_notebook,
)
# Of pods that belong to no counted job.
WORKLOADS: tuple[Callable[[Api], Counts], ...] = (workflow_step, pod_group)
