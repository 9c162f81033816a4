"""What the exporter writes to etcd, and how soon a status write shows in a counter."""

import base64
import contextlib
import json
import random
import signal
import statistics
import time
from collections import Counter
from collections.abc import Iterator

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.exporter import OPTIMISED, Exporter
from testbed.processes import Process, program
from testbed.workloads import Job
from tests.bench import objects
from tests.bench.measure import report
from tests.bench.replay import Cluster, Replay
from tests.bench.scale import running

JOBS = 1_000
JOBS_WITH_GPUS = 10_000
INTERVALS = ("1s", "5s")


@contextlib.contextmanager
def reporting_writes(plane: ControlPlane, when: str) -> Iterator[None]:
    """Adds up the values that etcd stores meanwhile under the exporters' keys."""
    watch = [program("etcdctl"), f"--endpoints={plane.etcd_url}", "watch", "-w", "json", "--prefix"]
    watchers = [
        Process([*watch, f"/registry/{plural}/default/"], plane.folder / f"{when} {plural}")
        for plural in ("configmaps", "leases")
    ]
    began = time.monotonic()
    yield
    minutes = (time.monotonic() - began) / 60
    written: Counter[str] = Counter()
    for watcher in watchers:
        watcher.stop(signal.SIGTERM)
        for event in (
            one
            for line in watcher.log.splitlines()
            if line.startswith("{")
            for one in json.loads(line)["Events"]
        ):
            key, value = (base64.b64decode(event["kv"][part]) for part in ("key", "value"))
            written[key.decode().removeprefix("/registry/").replace("/default", "")] += len(value)
    for name, size in sorted(written.items()):
        report(f"{when}: {name}", f"{size / 1024 / minutes:.0f} KiB a minute")


def delays(exporters: dict[str, Exporter], jobs: list[Job], when: str, pause: float) -> None:
    """Lets each job succeed, `pause` apart on average, and times its way into each exporter's counter."""
    dice = random.Random(1)
    counted = {name: one.scrape().counters()["successful"] for name, one in exporters.items()}
    written: list[float] = []
    found: dict[str, list[float]] = {name: [] for name in exporters}
    next_write = time.monotonic()
    while any(len(times) < len(jobs) for times in found.values()):
        if len(written) < len(jobs) and time.monotonic() >= next_write:
            written.append(time.monotonic())
            jobs[len(written) - 1].succeed()
            next_write += pause * dice.uniform(0.8, 1.2)
        for name, times in found.items():
            shown = exporters[name].scrape().counters()["successful"] - counted[name]
            times += [time.monotonic() - at for at in written[len(times) : shown]]
        time.sleep(0.005)
    for name, times in found.items():
        report(
            f"{when}, {name} interval: delay, median (longest)",
            f"{statistics.median(times):.2f} s ({max(times):.2f})",
        )


@contextlib.contextmanager
def one_for_each_interval(plane: ControlPlane) -> Iterator[dict[str, Exporter]]:
    with contextlib.ExitStack() as started:
        exporters = {}
        for interval in INTERVALS:
            # Without per-job series, so that polling is quick enough to time by.
            flags = (
                "--leader-elect",
                f"--state-name=every-{interval}",
                f"--commit-interval={interval}",
                "--per-job-metrics=none",
                f"--history={interval == '5s'}",
            )
            exporters[interval] = Exporter(
                plane.folder, f"--kubeconfig={plane.kubeconfig()}", *flags, command=[OPTIMISED]
            )
            started.callback(exporters[interval].stop)
        for exporter in exporters.values():
            exporter.ready()
        time.sleep(30)
        yield exporters


@contextlib.contextmanager
def reporting_replayed_writes(replay: Replay, when: str) -> Iterator[None]:
    before, began = replay.written_bytes.copy(), time.monotonic()
    yield
    minutes = (time.monotonic() - began) / 60
    written: Counter[str] = Counter()
    for path, size in (replay.written_bytes - before).items():
        # Each namespace has a history of the same name.
        written["/".join(path.split("/")[-2:])] += size
    for name, size in (*sorted(written.items()), ("all", written.total())):
        report(f"{when}: {name}", f"{size / 1024 / minutes:.0f} KiB a minute")


def end_one_a_second(replay: Replay, numbers: range) -> None:
    for number in numbers:
        for pod in range(objects.PODS_PER_JOB):
            replay.send_pod("DELETED", number * objects.PODS_PER_JOB + pod)
        replay.send_job("MODIFIED", number, "Succeeded")
        time.sleep(1)


def with_gpus(full_histories: bool = False) -> None:
    with running(Cluster(JOBS_WITH_GPUS, full_histories=full_histories)) as (replay, _, _):
        time.sleep(30)
        with reporting_replayed_writes(replay, "With GPUs"):
            time.sleep(120)
        with reporting_replayed_writes(replay, "One ends a second, first minute"):
            end_one_a_second(replay, range(60))
        with reporting_replayed_writes(replay, "One ends a second, after it"):
            end_one_a_second(replay, range(60, 180))


def run() -> None:
    with ControlPlane(kinds.PYTORCH) as plane:
        jobs = [Job(plane.api, "default", f"job-{n}").run() for n in range(JOBS)]
        with one_for_each_interval(plane) as exporters:
            with reporting_writes(plane, "Idle"):
                time.sleep(60)
            delays(exporters, jobs[:7], "Quiet", pause=7)
            with reporting_writes(plane, "Busy"):
                delays(exporters, jobs[7:607], "Busy", pause=0.1)
