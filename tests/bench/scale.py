"""The exporter at Kubernetes' largest size and at a tenth of it, from a replaying server."""

import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from testbed import processes
from testbed.exporter import OPTIMISED, Exporter, Scrape
from testbed.processes import ROOT, wait_for
from tests.bench import objects
from tests.bench.measure import GZIP, chart_flags, cpu_seconds, memory_mib, report
from tests.bench.replay import Cluster, Replay

EVENTS = 12_000
EVENTS_PER_SECOND = 400
OTHER_PODS_PER_JOB = 10
STARTS = 3


@contextlib.contextmanager
def launched(size: Cluster) -> Iterator[tuple[Replay, Exporter]]:
    with tempfile.TemporaryDirectory() as folder, Replay(Path(folder), size) as replay:
        exporter = Exporter(
            Path(folder), f"--kubeconfig={replay.kubeconfig}", *chart_flags(), command=[OPTIMISED]
        )
        try:
            yield replay, exporter
        finally:
            exporter.stop()
            replay.shutdown()


def seconds_until_ready(exporter: Exporter) -> float:
    began = time.monotonic()
    exporter.wait_for(lambda: exporter.get("/readyz").status == 200, "readiness")
    return time.monotonic() - began


@contextlib.contextmanager
def running(size: Cluster) -> Iterator[tuple[Replay, Exporter, float]]:
    """A server, an exporter that is ready, and the seconds that it took to get there."""
    with launched(size) as (replay, exporter):
        yield replay, exporter, seconds_until_ready(exporter)


def typical_start_up(jobs: int) -> dict[str, float]:
    starts = []
    for _ in range(STARTS):
        with running(Cluster(jobs, other_pods=jobs * OTHER_PODS_PER_JOB)) as (_, exporter, seconds):
            starts.append((seconds, cpu_seconds(exporter)))
    ready, cpu = map(statistics.median, zip(*starts, strict=True))
    return {"Start-up until ready, s": ready, "Start-up CPU, s": cpu}


def scrape_seconds(exporter: Exporter, *options: str) -> float:
    """The whole request, as curl times it."""
    fixed = ("--silent", "--fail", "--output", "/dev/null", "--write-out", "%{time_total}")
    return float(processes.run("curl", *fixed, *options, f"{exporter.url}/metrics"))


def typical_scrape_ms(exporter: Exporter, count: int, *options: str) -> float:
    times = []
    for _ in range(count):
        time.sleep(0.6)  # So that no scrape shares another's snapshot.
        times.append(scrape_seconds(exporter, *options))
    return 1000 * statistics.median(times)


@contextlib.contextmanager
def probed(exporter: Exporter, found: dict[str, float], when: str) -> Iterator[None]:
    command = [sys.executable, "-m", "tests.bench.probe", str(exporter.port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as probe:
        yield
        found[f"Loop held {when}, ms"] = 1000 * float(probe.communicate()[0])


def cpu_each(exporter: Exporter, count: int, rate: float, send: Callable[[int], None]) -> float:
    """In microseconds, with all else that the exporter does meanwhile."""
    before, began = cpu_seconds(exporter), time.monotonic()
    for n in range(count):
        send(n)
        time.sleep(max(0, began + n / rate - time.monotonic()))
    return (cpu_seconds(exporter) - before) / count * 1e6


def measure(jobs: int) -> dict[str, float]:
    found = typical_start_up(jobs)
    with launched(Cluster(jobs, other_pods=jobs * OTHER_PODS_PER_JOB)) as (replay, exporter):

        def change(n: int) -> None:
            """Every third is a job's change of state, and the others are of its pods."""
            if n % 3:
                replay.send_pod("MODIFIED", n * 7919 % (jobs * objects.PODS_PER_JOB))
            else:
                replay.send_job("MODIFIED", n // 6 * 7919 % jobs, "Running" if n % 2 else "Restarting")

        exporter.wait_for(lambda: exporter.get("/healthz").status == 200, "the listener")
        with probed(exporter, found, "while it starts"):
            seconds_until_ready(exporter)
            time.sleep(15)
        found["Idle, % of a core"] = cpu_each(exporter, 61, 1, lambda _: None) * 61 / 60 / 1e4
        found["CPU per event, us"] = cpu_each(exporter, EVENTS, EVENTS_PER_SECOND, change)
        found["CPU per Node event, us"] = cpu_each(
            exporter, 3_000, 100, lambda n: replay.send_node(n % replay.sizes["nodes"])
        )
        found["Scrape, ms"] = typical_scrape_ms(exporter, 7)
        text = exporter.scrape().text
        found["Series"] = len(Scrape(text))
        stock = subprocess.check_output([ROOT / "build/tests/stock-registry"], input=text, text=True)
        found["Stock Registry, ms"] = 1000 * float(stock)
        with probed(exporter, found, "by events, scrapes and the page"):
            found["Scrape with gzip, ms"] = typical_scrape_ms(exporter, 7, *GZIP)
            exporter.get("/")
            cpu_each(exporter, EVENTS // 2, EVENTS_PER_SECOND, change)
        with probed(exporter, found, "by a second list"):
            replay.expire()
            wait_for(lambda: gaps(exporter) == 2, "a second list", 120)
        final = exporter.scrape()
        if final.sum("training_accelerators", use="jobs") != jobs * objects.PODS_PER_JOB * 2:
            raise RuntimeError("the exporter did not see every pod")
        [renewals] = (times for path, times in replay.write_times.items() if "/leases/" in path)
        found["Longest between Lease renewals, s"] = max(b - a for a, b in itertools.pairwise(renewals))
        found["Ledger, KiB"] = (final.sum("training_exporter_ledger_bytes") or 0) / 1024
        found["Peak memory, MiB"] = memory_mib(exporter, "peak")
    return found


def gaps(exporter: Exporter) -> float | None:
    time.sleep(2)
    return exporter.scrape().sum("training_exporter_history_gaps_total")


def run() -> None:
    small, large = measure(1_000), measure(10_000)
    report(
        "Size of a job, a pod, a Node, B",
        ", ".join(str(len(make(1, 1))) for make in (objects.job, objects.pod, objects.node)),
    )
    report("Jobs, each with 5 pods, 10 other pods and half a Node", f"{1_000:>11} {10_000:>11}")
    for what in small:
        report(what, f"{small[what]:>11.2f} {large[what]:>11.2f}")
    report("CPU per event, large / small", f"{large['CPU per event, us'] / small['CPU per event, us']:.2f}")
