"""Plays the operators and the kubelet: writes jobs and pods as they would."""

import time
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from testbed import kinds
from testbed.api import Api, Json

GPU = "nvidia.com/gpu"
V1_LABEL = "training.kubeflow.org/"
JOBSET_LABEL = "jobset.sigs.k8s.io/"


def ago(seconds: float = 0) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())


def pod_spec(container: str, gpus: int) -> Json:
    limits = {GPU: str(gpus)} if gpus else {}
    return {"containers": [{"name": container, "image": "trainer:1", "resources": {"limits": limits}}]}


def batch_job_reference(name: str) -> Json:
    """For a pod that also says whose it is by a label, so that the Job itself need not exist."""
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "name": name,
        "uid": str(uuid.uuid4()),
        "controller": True,
    }


class Stored:
    """An object that has been created."""

    def __init__(self, api: Api, kind: kinds.Kind, namespace: str, metadata: Json, spec: Json) -> None:
        self.api, self.kind, self.namespace = api, kind, namespace
        body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}
        self.name: str = metadata["name"]
        self.pods: list[Pod] = []
        stored = api.create(kind.collection(namespace), body)["metadata"]
        self.uid: str = stored["uid"]
        self.created = seconds_of(stored["creationTimestamp"])
        self.path = f"{kind.collection(namespace)}/{self.name}"
        self.reference = {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "name": self.name,
            "uid": self.uid,
        }

    def set_spec(self, **fields: Any) -> None:
        self.api.patch(self.path, {"spec": fields})

    def set_status(self, **fields: Any) -> Self:
        self.api.patch(f"{self.path}/status", {"status": fields})
        return self

    def delete(self, grace_seconds: int = 0) -> None:
        self.api.delete(f"{self.path}?gracePeriodSeconds={grace_seconds}&propagationPolicy=Background")

    def child(self, kind: kinds.Kind, spec: Json | None = None) -> "Stored":
        return Stored(
            self.api,
            kind,
            self.namespace,
            {"name": self.name, "ownerReferences": [self.reference]},
            spec or {},
        )

    def warn(self, reason: str, message: str) -> None:
        about = self.reference | {"namespace": self.namespace}
        event = {
            "type": "Warning",
            "reason": reason,
            "message": message,
            "lastTimestamp": ago(),
            "involvedObject": about,
        }
        self.api.create(
            kinds.EVENT.collection(self.namespace), {"metadata": {"generateName": "event-"}, **event}
        )


class Pod(Stored):
    def __init__(
        self, job: Stored, name: str, labels: dict[str, str], owner: Json, gpus: int, node: str
    ) -> None:
        metadata = {"name": name, "labels": labels, "ownerReferences": [owner]}
        self.gpus, self.started, self.ended = gpus, ago(), 0
        super().__init__(
            job.api, kinds.POD, job.namespace, metadata, pod_spec("main", gpus) | {"nodeName": node}
        )
        job.pods.append(self)

    def _report(self, phase: str, state: Json, **container: Any) -> Self:
        return self.set_status(phase=phase, containerStatuses=[{"name": "main", "state": state, **container}])

    def held(self) -> int:
        """GPU-seconds so far, by the times in the pod."""
        return self.gpus * ((self.ended or int(time.time())) - self.created)

    def running(self, restarts: int = 0) -> Self:
        self.started = ago()
        return self._report(
            "Running", {"running": {"startedAt": self.started}}, restartCount=restarts, ready=True
        )

    def outlived_by(self, sidecar: str) -> Self:
        """Its main container has succeeded, and the pod is still Running."""
        main = {
            "name": "main",
            "state": {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": ago()}},
        }
        return self.set_status(
            phase="Running", containerStatuses=[{"name": sidecar, "state": {"running": {}}}, main]
        )

    def delete(self, grace_seconds: int = 0) -> None:
        super().delete(grace_seconds)
        self.ended = self.ended or (0 if grace_seconds else int(time.time()))

    def evicted(self) -> Self:
        """As by a drain."""
        target = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "EvictionByEvictionAPI",
            "lastTransitionTime": ago(),
        }
        return self.set_status(conditions=[target]).exited(143)

    def waiting(self, reason: str) -> Self:
        return self._report("Pending", {"waiting": {"reason": reason}})

    def crash_looping(self, restarts: int) -> Self:
        last = {"terminated": {"exitCode": 1, "reason": "Error"}}
        return self._report(
            "Running", {"waiting": {"reason": "CrashLoopBackOff"}}, restartCount=restarts, lastState=last
        )

    def exited(self, code: int, reason: str = "", message: str = "") -> Self:
        now = ago()
        ended = {
            "exitCode": code,
            "reason": reason or ("Error" if code else "Completed"),
            "startedAt": self.started,
            "finishedAt": now,
            "message": message,
        }
        self.ended = seconds_of(now)
        return self._report("Failed" if code else "Succeeded", {"terminated": ended})


class LonePod(Pod):
    """A pod that no job has made."""

    def __init__(self, api: Api, namespace: str, metadata: Json, gpus: int, node: str) -> None:
        self.gpus, self.ended = gpus, 0
        Stored.__init__(
            self, api, kinds.POD, namespace, metadata, pod_spec("main", gpus) | {"nodeName": node}
        )
        self.running()


def notebook(api: Api, namespace: str, name: str, gpus: int, node: str = "gpu-1") -> Pod:
    """A running pod of no job, as Kubeflow's Notebooks make them."""
    spec = {
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec("main", gpus)},
    }
    owner = Stored(api, kinds.STATEFUL_SET, namespace, {"name": name}, spec)
    return Pod(
        owner, f"{name}-0", {"app": name}, owner.reference | {"controller": True}, gpus, node
    ).running()


class Job(Stored):
    """A job of any kind with replica specs. By default it has its kind's lead and two workers."""

    def __init__(
        self,
        api: Api,
        namespace: str,
        name: str,
        kind: kinds.Kind = kinds.PYTORCH,
        *,
        roles: dict[str, int] | None = None,
        gpus: int = 0,
        container: str = "",
        labels: dict[str, str] | None = None,
        **spec: Any,
    ) -> None:
        self.gpus = gpus
        if kind.specs_key:
            template = {"spec": pod_spec(container or kind.framework, gpus)}
            counts = roles or {kind.lead: 1, "Worker": 2}
            spec[kind.specs_key] = {role: {"replicas": n, "template": template} for role, n in counts.items()}
        super().__init__(api, kind, namespace, {"name": name, "labels": labels}, spec)

    def become(self, condition: str, reason: str = "", message: str = "", **status: Any) -> Self:
        """Makes this the one condition that is True."""
        entry = {"type": condition, "status": "True", "reason": reason or self.kind.name + condition}
        return self.set_status(
            conditions=[entry | {"message": message, "lastTransitionTime": ago()}], **status
        )

    def run(self, for_seconds: float = 0) -> Self:
        return self.become("Running", startTime=ago(for_seconds))

    def succeed(self) -> Self:
        return self.become("Succeeded", completionTime=ago())

    def fail(self, reason: str = "", message: str = "") -> Self:
        return self.become("Failed", reason, message, completionTime=ago())

    def scale(self, workers: int) -> None:
        self.set_spec(**{self.kind.specs_key: {"Worker": {"replicas": workers}}})

    def pod(
        self, role: str, index: int = 0, node: str = "gpu-1", labels: dict[str, str] | None = None
    ) -> Pod:
        role = role.lower()
        own = {"job-name": self.name, "replica-type": role, "replica-index": str(index)}
        own["operator-name"] = (
            "mpi-operator" if self.kind == kinds.MPI else f"{self.kind.name.lower()}-controller"
        )
        owner = self.reference | {"controller": True}
        if self.kind == kinds.MPI:
            own["job-role"] = own.pop("replica-type")
            if role == "launcher":
                del own["replica-index"]
                owner = batch_job_reference(f"{self.name}-launcher")
        all_labels = {V1_LABEL + key: value for key, value in own.items()} | (labels or {})
        return Pod(self, f"{self.name}-{role}-{index}", all_labels, owner, self.gpus, node)


class TrainJob(Job):
    """Its JobSet comes with `reconcile`, so that a test can choose the order of events."""

    def __init__(self, api: Api, namespace: str, name: str, gpus: int = 0, **options: Any) -> None:
        super().__init__(
            api, namespace, name, kinds.TRAINJOB, gpus=gpus, runtimeRef={"name": "torch"}, **options
        )
        self.jobset_uid = ""
        self.history: list[Json] = []

    def reconcile(self, nodes: int = 2) -> Stored:
        batch = {
            "spec": {
                "parallelism": nodes,
                "completions": nodes,
                "template": {"spec": pod_spec("node", self.gpus)},
            }
        }
        metadata = {"name": self.name, "ownerReferences": [self.reference]}
        spec = {"replicatedJobs": [{"name": "node", "replicas": 1, "template": batch}]}
        jobset = Stored(self.api, kinds.JOBSET, self.namespace, metadata, spec)
        self.jobset_uid = jobset.uid
        return jobset

    def run(self, for_seconds: float = 0) -> Self:
        resumed = {
            "type": "Suspended",
            "status": "False",
            "reason": "Resumed",
            "lastTransitionTime": ago(for_seconds),
        }
        self.history = [resumed]
        return self.set_status(conditions=self.history, jobsStatus=[{"name": "node", "ready": 1}])

    def _finish(self, condition: str, reason: str) -> Self:
        ended = {"type": condition, "status": "True", "reason": reason, "lastTransitionTime": ago()}
        return self.set_status(conditions=[*self.history, ended])

    def succeed(self) -> Self:
        return self._finish("Complete", "AllJobsCompleted")

    def fail(self, reason: str = "", message: str = "") -> Self:
        return self._finish("Failed", reason or "FailedJobs")

    def pod(
        self, role: str = "node", index: int = 0, node: str = "gpu-1", labels: dict[str, str] | None = None
    ) -> Pod:
        own = {"jobset-name": self.name, "replicatedjob-name": role, "jobset-uid": self.jobset_uid}
        all_labels = {JOBSET_LABEL + key: value for key, value in own.items() if value} | (labels or {})
        owner = batch_job_reference(f"{self.name}-{role}-0")
        return Pod(self, f"{self.name}-{role}-0-{index}", all_labels, owner, self.gpus, node)
