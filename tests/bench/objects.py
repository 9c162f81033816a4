"""Jobs and pods of the size that real ones have: about 6 KB, half of it managedFields."""

import json
from collections.abc import Mapping

from testbed.api import Json
from testbed.workloads import GPU, V1_LABEL, ago

CREATED = ago(3600)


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


def job_body(name: str) -> Json:
    """The testbed's CRDs have no schema, so it takes many keys to get managedFields of the usual size."""
    roles = {
        "Master": {"replicas": 1, "template": pod_template()},
        "Worker": {"replicas": 4, "template": pod_template()},
    }
    annotations = {f"example.com/setting-{n}": "on" for n in range(70)}
    metadata = {"name": name, "annotations": annotations, "labels": {"kueue.x-k8s.io/queue-name": "gpus"}}
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": metadata,
        "spec": {"pytorchReplicaSpecs": roles},
    }


def job_status(condition: str) -> Json:
    conditions = [
        {
            "type": name,
            "status": "True",
            "reason": f"PyTorchJob{name}",
            "message": f"The job is {name}.",
            "lastTransitionTime": ago(),
        }
        for name in ("Created", condition)
    ]
    ended = {"completionTime": ago()} if condition in ("Succeeded", "Failed") else {}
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


def _pod() -> Json:
    labels = {"job-name": "job-%(job)s", "replica-type": "%(role)s", "replica-index": "%(index)s"}
    running = {"name": "pytorch", "restartCount": 0, "state": {"running": {"startedAt": CREATED}}}
    steps = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "metadata": {
            "name": "job-%(job)s-%(role)s-%(index)s",
            "annotations": {f"example.com/setting-{n}": "on" for n in range(55)},
            "labels": {V1_LABEL + key: value for key, value in labels.items()},
            "ownerReferences": [{"kind": "PyTorchJob", "name": "job-%(job)s", "uid": "%(owner)s"}],
        },
        "spec": pod_template()["spec"] | {"nodeName": "gpu-node-0123.example.com"},
        "status": {
            "phase": "Running",
            "conditions": [{"type": step, "status": "True", "lastTransitionTime": CREATED} for step in steps],
            "containerStatuses": [running],
        },
    }


JOBS = {
    condition: _template(job_body("job-%(job)s") | {"status": job_status(condition)})
    for condition in ("Created", "Running", "Restarting", "Succeeded", "Failed")
}
POD = _template(_pod())
PODS_PER_JOB = 5
TEAMS = 50


def _uid(job: int, part: int) -> str:
    return f"{job * 2654435761 % 2**32:08x}-{part:04x}-4000-8000-{job:012x}"


def job(number: int, version: int, condition: str = "Running") -> str:
    return JOBS[condition] % {
        "job": number,
        "team": number % TEAMS,
        "uid": _uid(number, 0),
        "version": version,
    }


def pod(number: int, version: int) -> str:
    owner, index = divmod(number, PODS_PER_JOB)
    place = {"role": "worker" if index else "master", "index": max(index - 1, 0), "team": owner % TEAMS}
    return POD % {
        "job": owner,
        "uid": _uid(owner, index + 1),
        "owner": _uid(owner, 0),
        "version": version,
        **place,
    }
