"""Jobs and pods of the size that real ones have: about 6 KB, half of it managedFields."""

import base64
import gzip
import json
from collections.abc import Mapping

from testbed.api import Json
from testbed.workloads import GPU, V1_LABEL, ago

CREATED = ago(3 * 3600)


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def pod_template() -> Json:
    container = {
        "name": "pytorch",
        "image": "example.com/research/trainer:2.4.1-cuda12.4",
        "command": ["torchrun", "train.py", "--epochs=90", "--batch-size=256"],
        "env": [{"name": f"TRAINING_SETTING_{n}", "value": f"value-{n}"} for n in range(4)],
        "resources": {"limits": {"cpu": "16", "memory": "64Gi", GPU: "2"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    return {"spec": {"containers": [container], "volumes": [{"name": "data", "emptyDir": {}}]}}


def job_body(name: str, workers: int = 4, user: str = "0") -> Json:
    """The testbed's CRDs have no schema, so it takes many keys to get managedFields of the usual size."""
    roles = {
        "Master": {"replicas": 1, "template": pod_template()},
        "Worker": {"replicas": workers, "template": pod_template()},
    }
    annotations = {f"example.com/setting-{n}": "on" for n in range(70)}
    annotations["training-job-exporter/user"] = f"user-{user}@example.com"
    metadata = {"name": name, "annotations": annotations, "labels": {"kueue.x-k8s.io/queue-name": "gpus"}}
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": metadata,
        "spec": {"pytorchReplicaSpecs": roles},
    }


def job_status(condition: str, age: int = 0) -> Json:
    conditions = [
        {
            "type": name,
            "status": "True",
            "reason": f"PyTorchJob{name}",
            "message": f"The job is {name}.",
            "lastTransitionTime": ago(age),
        }
        for name in ("Created", condition)
    ]
    ended = {"completionTime": ago(age)} if condition in ("Succeeded", "Failed") else {}
    replicas = {"Master": {"active": 1}, "Worker": {"active": 4}}
    return {"conditions": conditions, "replicaStatuses": replicas, "startTime": CREATED, **ended}


def _fields(value: object) -> Json:
    """The shape of managedFields."""
    if isinstance(value, Mapping):
        return {f"f:{key}": _fields(inner) for key, inner in value.items()}
    return {f"k:{n}": _fields(inner) for n, inner in enumerate(value)} if isinstance(value, list) else {}


def _template(body: Json) -> str:
    """As the API server would send it, with %(name)s where objects differ."""
    body["metadata"] |= {
        "namespace": "team-%(team)s",
        "uid": "%(uid)s",
        "resourceVersion": "%(version)s",
        "creationTimestamp": CREATED,
        "managedFields": [{"manager": "operator", "fieldsV1": _fields(body)}],
    }
    return compact(body)


def pod_body(job: str, owner: str, role: str, index: str, node: str = "0") -> Json:
    labels = {"job-name": job, "replica-type": role, "replica-index": index}
    reference = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": job, "uid": owner}
    return {
        "metadata": {
            "name": f"{job}-{role}-{index}",
            "annotations": {f"example.com/setting-{n}": "on" for n in range(55)},
            "labels": {V1_LABEL + key: value for key, value in labels.items()},
            "ownerReferences": [reference | {"controller": True}],
        },
        "spec": pod_template()["spec"] | {"nodeName": f"gpu-node-{node}.example.com"},
    }


def web_pod_body(name: str) -> Json:
    """As large as a job's, but of a Deployment, and without an accelerator."""
    body = pod_body(name, "0b8f3c1e-52aa-4d0e-9c11-7e6f00000001", "web", "0")
    body["metadata"]["labels"] = {"app": "web", "pod-template-hash": "7d9c6b5f4"}
    body["metadata"]["ownerReferences"][0] |= {"apiVersion": "apps/v1", "kind": "ReplicaSet"}
    del body["spec"]["containers"][0]["resources"]["limits"][GPU]
    return body


def node_body(number: str) -> Json:
    """Most of a Node is its labels and its list of images."""
    labels = {f"feature.node.kubernetes.io/cpu-{n}": "true" for n in range(90)} | {
        "nvidia.com/gpu.product": "H100"
    }
    images = [
        {"names": [f"example.com/image-{n}@sha256:{n:064}", f"example.com/image-{n}:1"], "sizeBytes": n}
        for n in range(50)
    ]
    room = {"cpu": "192", "memory": "2Ti", GPU: "20"}
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": CREATED}
    return {
        "metadata": {"name": f"gpu-node-{number}.example.com", "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [ready], "images": images},
    }


def pod_status(restarts: int = 0) -> Json:
    state = {"running": {"startedAt": CREATED}}
    steps = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "conditions": [{"type": step, "status": "True", "lastTransitionTime": CREATED} for step in steps],
        "containerStatuses": [{"name": "pytorch", "ready": True, "restartCount": restarts, "state": state}],
    }


JOBS = {
    condition: _template(job_body("job-%(job)s", user="%(user)s") | {"status": job_status(condition)})
    for condition in ("Created", "Running", "Restarting", "Succeeded", "Failed")
} | {
    "Old": _template(job_body("job-%(job)s", user="%(user)s") | {"status": job_status("Succeeded", 2 * 3600)})
}
POD = _template(
    pod_body("job-%(job)s", "%(owner)s", "%(role)s", "%(index)s", "%(node)s") | {"status": pod_status()}
)
WEB_POD = _template(web_pod_body("web-%(number)s") | {"status": pod_status()})
NODE = _template(node_body("%(number)s"))
WARNING = _template(
    {
        "metadata": {"name": "web-%(number)s.17f3a9c2"},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "name": "web-%(number)s", "uid": "%(about)s"},
        "type": "Warning",
        "reason": "FailedMount",
        "message": 'MountVolume.SetUp failed for volume "settings" : configmap "web-%(number)s" not found',
        "lastTimestamp": ago(),
    }
)
PODS_PER_JOB = 5
JOBS_PER_NODE = 2
TEAMS = 50
USERS = 500
HISTORY_BYTES = 1_000_000


def uid(job: int, part: int) -> str:
    return f"{job * 2654435761 % 2**32:08x}-{part:04x}-4000-8000-{job:012x}"


def job(number: int, version: int, condition: str = "Running", teams: int = TEAMS) -> str:
    return JOBS[condition] % {
        "job": number,
        "user": number % USERS,
        "team": number % teams,
        "uid": uid(number, 0),
        "version": version,
    }


def pod(number: int, version: int, teams: int = TEAMS) -> str:
    owner, index = divmod(number, PODS_PER_JOB)
    place = {
        "role": "worker" if index else "master",
        "index": max(index - 1, 0),
        "team": owner % teams,
        "node": owner // JOBS_PER_NODE,
    }
    return POD % {
        "job": owner,
        "uid": uid(owner, index + 1),
        "owner": uid(owner, 0),
        "version": version,
        **place,
    }


def warning(number: int, version: int) -> str:
    ids = {"uid": uid(number, 100), "about": uid(number, 101)}
    return WARNING % {"number": number, "team": number % TEAMS, "version": version, **ids}


def web_pod(number: int, version: int, teams: int = TEAMS) -> str:
    return WEB_POD % {"number": number, "team": number % teams, "uid": uid(number, 102), "version": version}


def node(number: int, version: int) -> str:
    return NODE % {"number": number, "team": 0, "uid": uid(number, 103), "version": version}


def full_history(team: int) -> Json:
    """The ConfigMap of a namespace whose history has no room left. Every third of its jobs has failed."""
    lines: list[str] = []
    size = 0
    while size < HISTORY_BYTES:
        number = 1_000_000 + team * 10_000 + len(lines)
        ended = ago(600 * len(lines) + 600)
        failure = {"cause": "exit_code", "pod": f"job-{number}-worker-1", "exit_code": 1, "time": ended}
        entry = {
            "namespace": f"team-{team}",
            "name": f"job-{number}",
            "uid": uid(number, 0),
            "kind": "PyTorchJob",
            "framework": "pytorch",
            "state": "succeeded" if number % 3 else "failed",
            "deleted": True,
            "user": f"user-{number % USERS}@example.com",
            "queue": "gpus",
            "accelerator_hours": {GPU: number * 7919 % 10_000 / 100},
            "failure": None if number % 3 else failure | {"node": f"gpu-node-{number % 5_000}.example.com"},
        } | dict.fromkeys(("created", "started", "completed", "updated"), ended)
        lines.append(compact(entry) + "\n")
        size += len(lines[-1])
    file = base64.b64encode(gzip.compress("".join(lines[:-1]).encode(), 6)).decode()
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "namespace": f"team-{team}",
            "name": "training-job-history",
            "uid": uid(team, 104),
            "resourceVersion": "1",
        },
        "binaryData": {"jobs.jsonl.gz": file},
    }
