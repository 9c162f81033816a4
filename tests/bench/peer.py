"""The exporter and kube-state-metrics on the same jobs and pods, in a real API server."""

import contextlib
import itertools
import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from testbed import kinds, processes
from testbed.api import Json
from testbed.control_plane import ControlPlane
from testbed.exporter import OPTIMISED, Exporter, Scrape
from testbed.processes import Process, unused_port, wait_for
from tests.bench import objects, population
from tests.bench.measure import GZIP, chart_flags, cpu_seconds, memory_mib, report

PEER = "kube-state-metrics"
JOBS = 1_150
ROUNDS = 3
EVENTS = 3_000
SCRAPES = 10
OTHER_PODS = 500
POD_FAMILIES = (
    "kube_pod_info",
    "kube_pod_status_phase",
    "kube_pod_container_status_waiting_reason",
    "kube_pod_container_status_restarts_total",
    "kube_pod_container_resource_limits",
)


def job_gauges() -> Json:
    """The least that tells a PyTorchJob's state, age and replicas."""
    gauges: dict[str, Json] = {
        "condition": {
            "path": ["status", "conditions"],
            "labelsFromPath": {"type": ["type"]},
            "valueFrom": ["status"],
        },
        "start_time": {"path": ["status", "startTime"]},
        "active": {"path": ["status", "replicaStatuses"], "labelFromKey": "role", "valueFrom": ["active"]},
    }
    resource = {
        "groupVersionKind": {"group": "kubeflow.org", "version": "v1", "kind": "PyTorchJob"},
        "labelsFromPath": {key: ["metadata", key] for key in ("name", "namespace")},
        "metrics": [
            {"name": name, "help": name, "each": {"type": "Gauge", "gauge": gauge}}
            for name, gauge in gauges.items()
        ],
    }
    return {"kind": "CustomResourceStateMetrics", "spec": {"resources": [resource]}}


def start_peer(plane: ControlPlane, port: int, *, pared: bool) -> Process:
    flags = {
        "kubeconfig": plane.kubeconfig(),
        "host": "127.0.0.1",
        "port": port,
        "telemetry-host": "127.0.0.1",
        "telemetry-port": unused_port(),
        "resources": "pods",
        "enable-gzip-encoding": "true",
        "custom-resource-state-config": json.dumps(job_gauges()),
    }
    if pared:
        flags["metric-allowlist"] = ",".join((*POD_FAMILIES, "kube_customresource_.*"))
    return Process(
        [PEER, *(f"--{flag}={value}" for flag, value in flags.items())], plane.folder / f"peer-{port}.log"
    )


def scrape(url: str) -> Scrape:
    return Scrape(processes.run("curl", "--silent", "--fail", "--retry", "9", "--retry-connrefused", url))


def changes(jobs: list[population.Paths]) -> Iterator[tuple[str, Json]]:
    """Each job in turn restarts: two writes of its status, and one of each of its pods'."""
    for restarts in itertools.count(1):
        for job, pods in jobs:
            yield job, objects.job_status("Restarting")
            yield from ((pod, objects.pod_status(restarts)) for pod in pods)
            yield job, objects.job_status("Running")


def cpu_of(programs: dict[str, Process], count: int, work: Callable[[], object]) -> dict[str, float]:
    """Each program's CPU seconds for one of `count` things. The median of some rounds."""
    rounds = []
    for _ in range(ROUNDS):
        before = {name: cpu_seconds(one) for name, one in programs.items()}
        work()
        time.sleep(0.6)
        rounds.append({name: (cpu_seconds(one) - before[name]) / count for name, one in programs.items()})
    return {name: statistics.median(one[name] for one in rounds) for name in programs}


def compare(what: str, values: dict[str, float], scale: float) -> None:
    figures = " ".join(f"{scale * value:>10.1f}" for value in values.values())
    report(what, f"{figures} {values['pared-peer'] / values['chart']:>10.1f}")


def other_pods(plane: ControlPlane) -> Iterator[tuple[str, Json]]:
    pods = kinds.POD.collection("default")
    names = [
        plane.api.create(pods, objects.web_pod_body(f"web-{n}"))["metadata"]["name"]
        for n in range(OTHER_PODS)
    ]
    return (
        (f"{pods}/{name}", objects.pod_status(restarts)) for restarts in itertools.count() for name in names
    )


def run() -> None:
    if shutil.which(PEER) is None:
        print(f"  Not measured: there is no {PEER} on PATH.")
        return
    with ControlPlane(*kinds.USUAL) as plane, contextlib.ExitStack() as running:
        jobs = population.create(plane, JOBS, objects.PODS_PER_JOB)
        ports = {name: unused_port() for name in ("chart", "peer", "pared-peer")}
        flags = (f"--kubeconfig={plane.kubeconfig()}", *chart_flags())
        programs: dict[str, Process] = {
            "chart": Exporter(plane.folder, *flags, port=ports["chart"], command=[OPTIMISED]).ready()
        }
        programs |= {
            name: start_peer(plane, ports[name], pared=name != "peer") for name in ("peer", "pared-peer")
        }
        for one in programs.values():
            running.callback(one.stop)
        urls = {name: f"http://127.0.0.1:{port}/metrics" for name, port in ports.items()}

        def all_are_current() -> bool:
            own, *peers = (scrape(urls[name]) for name in ("chart", "peer", "pared-peer"))
            return own.sum("training_job_running_replicas") == JOBS * objects.PODS_PER_JOB and all(
                peer.sum("kube_pod_info") == JOBS * objects.PODS_PER_JOB
                and own.sum("training_job_container_restarts")
                == peer.sum("kube_pod_container_status_restarts_total")
                and len(peer.series("kube_customresource_start_time")) == JOBS
                for peer in peers
            )

        def measure_events(what: str, stream: Iterator[tuple[str, Json]]) -> None:
            def write() -> None:
                with ThreadPoolExecutor(4) as pool:
                    list(
                        pool.map(
                            lambda one: plane.api.patch(f"{one[0]}/status", {"status": one[1]}),
                            itertools.islice(stream, EVENTS),
                        )
                    )

            began = time.monotonic()
            costs = cpu_of(programs, EVENTS, write)
            compare(
                f"CPU per {what} at {ROUNDS * EVENTS / (time.monotonic() - began):.0f} a second, us",
                costs,
                1e6,
            )

        def scrape_all(*options: str) -> None:
            for _ in range(SCRAPES):
                for url in urls.values():
                    processes.run("curl", "--silent", "--fail", "--output", "/dev/null", *options, url)
                time.sleep(0.6)  # So that no scrape shares another's snapshot.

        wait_for(all_are_current, "all to have seen every job and pod", 120)
        report("", " ".join(f"{name:>10}" for name in (*programs, "pared/ours")))
        compare("Idle, thousandths of a core", cpu_of(programs, 20, lambda: time.sleep(19.4)), 1e3)
        measure_events("job or pod event", changes(jobs))
        wait_for(all_are_current, "all to have seen every change")
        compare("CPU per scrape, ms", cpu_of(programs, SCRAPES, scrape_all), 1e3)
        compare("CPU per scrape with gzip, ms", cpu_of(programs, SCRAPES, lambda: scrape_all(*GZIP)), 1e3)
        compare("Series in a scrape", {name: len(scrape(url)) for name, url in urls.items()}, 1)
        compare("Peak memory, MiB", {name: memory_mib(one, "peak") for name, one in programs.items()}, 1)
        compare(
            "Private memory, MiB", {name: memory_mib(one, "private") for name, one in programs.items()}, 1
        )
        measure_events("event of another pod", other_pods(plane))
