"""Jobs of several kinds that come and go, with a tally kept apart from the exporter's."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence

from testbed import kinds
from testbed.api import Api
from testbed.exporter import COUNTERS
from testbed.other_workloads import OTHER_KINDS
from testbed.workloads import Job, Stored, TrainJob

PLAYED = (kinds.PYTORCH, kinds.PYTORCH, kinds.TENSORFLOW, kinds.XGBOOST, kinds.MPI, kinds.TRAINJOB)
SHARED_QUEUE = "shared-gpus"
QUEUE = {"kueue.x-k8s.io/queue-name": SHARED_QUEUE}


class Traffic:
    """Keeps a few jobs going at a time, and deletes each in the end, so it can run for ever."""

    def __init__(
        self,
        api: Api,
        namespaces: Sequence[str],
        seed: int,
        at_a_time: int = 6,
        *,
        all_kinds: bool = False,
        nodes: Sequence[str] = ("gpu-1",),
    ) -> None:
        self.api, self.namespaces, self.at_a_time = api, namespaces, at_a_time
        self.nodes = itertools.cycle(nodes)
        self.random = random.Random(seed)
        self.tally: Counter[str] = Counter(dict.fromkeys(COUNTERS, 0))
        self.lives: list[Iterator[None]] = []
        self.others = itertools.cycle([None, *OTHER_KINDS, None, None] if all_kinds else [None])
        # Of the jobs that are gone. The others' are with their pods.
        self.past_gpu_seconds = 0
        self.jobs: list[Stored] = []

    def gpu_seconds(self) -> int:
        return self.past_gpu_seconds + sum(pod.held() for job in self.jobs for pod in job.pods)

    def finish(self) -> None:
        """Takes every job to its end, and starts no other."""
        self.at_a_time = 0
        while self.lives:
            self.advance()

    def advance(self) -> None:
        """Takes every job one step further."""
        while len(self.lives) < self.at_a_time:
            other = next(self.others)
            self.lives.append(self._other_life(other) if other else self._life())
        self.lives = [life for life in self.lives if next(life, "over") is None]

    def _life(self) -> Iterator[None]:
        kind, namespace = self.random.choice(PLAYED), self.random.choice(self.namespaces)
        name, gpus = f"{kind.framework}-{self.tally['created']}", self.random.choice([1, 2, 4])
        if kind == kinds.TRAINJOB:
            trainjob = TrainJob(self.api, namespace, name, gpus, labels=QUEUE)
            job: Job = trainjob
            jobset = trainjob.reconcile()
            pods = [job.pod("node", index, next(self.nodes)) for index in range(2)]
        else:
            job = Job(
                self.api, namespace, name, kind, roles={kind.lead: 1, "Worker": 1}, gpus=gpus, labels=QUEUE
            )
            pods = [job.pod(role, node=next(self.nodes)) for role in (kind.lead, "Worker")]
        self.jobs.append(job)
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
                # The operator counts a launcher as active while it is being stopped, so the second
                # failure is what proves the first restart.
                job.set_status(replicaStatuses={"Launcher": {"failed": 2, "active": 0}})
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

        self._delete(job)
        if kind == kinds.TRAINJOB:
            jobset.delete()

    def _other_life(self, kind: str) -> Iterator[None]:
        job = OTHER_KINDS[kind](
            self.api, self.random.choice(self.namespaces), f"{kind}-{self.tally['created']}", 2
        )
        self.jobs.append(job)
        self.tally["created"] += 1
        yield
        for pod in job.pods:
            pod.running()
        job.run()
        yield
        fails = self.random.random() < 0.3
        self.tally["restarted"] += 0 if fails else job.restart()
        for pod in job.pods:
            pod.exited(1 if fails else 0)
        job.finish(well=not fails)
        self.tally["failed" if fails else "successful"] += 1
        yield
        self._delete(job)

    def _delete(self, job: Stored) -> None:
        for finished in (job, *job.pods):
            finished.delete()
        self.jobs.remove(job)
        self.past_gpu_seconds += sum(pod.held() for pod in job.pods)
        self.tally["deleted"] += 1
