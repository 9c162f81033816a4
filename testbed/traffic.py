"""Jobs of several kinds that come and go, with a tally kept apart from the exporter's."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

from testbed import kinds
from testbed.api import Api
from testbed.exporter import COUNTERS
from testbed.workloads import Job, TrainJob

PLAYED = (kinds.PYTORCH, kinds.PYTORCH, kinds.TENSORFLOW, kinds.XGBOOST, kinds.MPI, kinds.TRAINJOB)
QUEUE = {"kueue.x-k8s.io/queue-name": "shared-gpus"}


class Traffic:
    """Keeps a few jobs going at a time, and deletes each in the end, so it can run for ever."""

    def __init__(self, api: Api, namespaces: Sequence[str], seed: int, at_a_time: int = 6) -> None:
        self.api, self.namespaces, self.at_a_time = api, namespaces, at_a_time
        self.random = random.Random(seed)
        self.tally: Counter[str] = Counter(dict.fromkeys(COUNTERS, 0))
        self.lives: list[Iterator[None]] = []

    def advance(self) -> None:
        """Takes every job one step further."""
        while len(self.lives) < self.at_a_time:
            self.lives.append(self._life())
        self.lives = [life for life in self.lives if next(life, "over") is None]

    def _life(self) -> Iterator[None]:
        kind, namespace = self.random.choice(PLAYED), self.random.choice(self.namespaces)
        name, gpus = f"{kind.framework}-{self.tally['created']}", self.random.choice([1, 2, 4])
        if kind == kinds.TRAINJOB:
            trainjob = TrainJob(self.api, namespace, name, gpus, labels=QUEUE)
            job: Job = trainjob
            jobset = trainjob.reconcile()
            pods = [job.pod("node", index) for index in range(2)]
        else:
            job = Job(
                self.api, namespace, name, kind, roles={kind.lead: 1, "Worker": 1}, gpus=gpus, labels=QUEUE
            )
            pods = [job.pod(role, node=f"gpu-{self.random.randint(1, 8)}") for role in (kind.lead, "Worker")]
        self.tally["created"] += 1
        yield
        for pod in pods:
            pod.running()
        job.run(for_seconds=self.random.uniform(300, 7200))
        yield

        if self.random.random() < 0.35:
            self.tally["restarted"] += 1
            if kind == kinds.TRAINJOB:
                jobset.set_status(restarts=1)
            elif kind == kinds.MPI:
                job.set_status(replicaStatuses={"Launcher": {"failed": 1, "active": 1}})
            else:
                job.become("Restarting")
                yield
                job.become("Running")
            yield

        fails = self.random.random() < 0.3
        for pod in pods:
            pod.exited(*self.random.choice([(137, "OOMKilled"), (1, "Error")]) if fails else (0, ""))
        # The operator often writes the final status more than once.
        for _ in range(2):
            job.fail() if fails else job.succeed()
        self.tally["failed" if fails else "successful"] += 1
        yield

        for finished in (job, *pods, *([jobset] if kind == kinds.TRAINJOB else [])):
            finished.delete()
        self.tally["deleted"] += 1
