"""The exporter, kubectl and curl on the same live stream from a real API server."""

import contextlib
import statistics
import time

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.exporter import OPTIMISED, Exporter
from testbed.processes import Process, program, wait_for
from tests.bench import objects
from tests.bench.measure import cpu_seconds, report

JOBS = 500
ROUNDS = 5


def play(plane: ControlPlane, names: list[str]) -> None:
    collection = kinds.PYTORCH.collection("default")
    for name in names:
        plane.api.send("POST", collection, objects.job_body(name))
        for condition in ("Running", "Succeeded"):
            plane.api.patch(f"{collection}/{name}/status", {"status": objects.job_status(condition)})


def start_watchers(plane: ControlPlane, running: contextlib.ExitStack) -> tuple[Exporter, dict[str, Process]]:
    kubeconfig = f"--kubeconfig={plane.kubeconfig()}"
    everywhere = f"{kinds.PYTORCH.root}/{kinds.PYTORCH.plural}"
    version = plane.api.get(everywhere)["metadata"]["resourceVersion"]
    kubectl = [
        program("kubectl"),
        kubeconfig,
        f"--cache-dir={plane.folder}",
        "get",
        "pytorchjobs",
        "-A",
        "--watch",
        "-o",
        "name",
    ]
    # Over HTTP/1.1, like the exporter. It is also the cheaper protocol for curl, so the lower floor.
    curl = [
        program("curl"),
        "--silent",
        "--http1.1",
        "--output",
        "/dev/null",
        "--cacert",
        str(plane.authority.certificate),
    ]
    curl += [
        "--header",
        f"Authorization: Bearer {plane.api.token}",
        f"{plane.url}{everywhere}?watch=true&resourceVersion={version}",
    ]
    exporter = Exporter(plane.folder, kubeconfig, command=[OPTIMISED])
    watchers = {
        "exporter": exporter,
        **{
            name: Process(line, plane.folder / name)
            for name, line in {"kubectl": kubectl, "curl": curl}.items()
        },
    }
    for watcher in watchers.values():
        running.callback(watcher.stop)
    return exporter.ready(), watchers


def run() -> None:
    with ControlPlane(*kinds.USUAL) as plane, contextlib.ExitStack() as running:
        # The first watch of a new CRD is refused until its cache is warm, and curl would not retry.
        plane.api.send(
            "GET",
            f"{kinds.PYTORCH.root}/{kinds.PYTORCH.plural}?watch=true&resourceVersion=0&timeoutSeconds=1",
        )
        exporter, watchers = start_watchers(plane, running)
        play(plane, [f"warm-up-{n}" for n in range(20)])
        time.sleep(3)
        costs: dict[str, list[float]] = {name: [] for name in watchers}
        rates = []
        for round_number in range(ROUNDS):
            before, began = {name: cpu_seconds(one) for name, one in watchers.items()}, time.monotonic()
            play(plane, [f"job-{round_number}-{n}" for n in range(JOBS)])
            rates.append(3 * JOBS / (time.monotonic() - began))
            time.sleep(1.5)  # For the last commit.
            for name, watcher in watchers.items():
                costs[name].append((cpu_seconds(watcher) - before[name]) / (3 * JOBS) * 1e6)

        total = 20 + ROUNDS * JOBS
        wait_for(lambda: exporter.scrape().counters()["successful"] == total, "the exporter to have seen all")
        wait_for(
            lambda: watchers["kubectl"].log.count("/job-") == 3 * ROUNDS * JOBS, "kubectl to have seen all"
        )
        wait_for(lambda: watchers["curl"].child.poll() is None, "curl to be watching still", 1)
        sample = plane.api.get(f"{kinds.PYTORCH.collection('default')}/job-0-0")

    size, managed = len(objects.compact(sample)), len(objects.compact(sample["metadata"]["managedFields"]))
    report(
        "Event size (of it managedFields), rate", f"{size} B ({managed}), {statistics.median(rates):.0f}/s"
    )
    median = {name: statistics.median(values) for name, values in costs.items()}
    for name, values in costs.items():
        report(
            f"CPU per event, {name}: median of {ROUNDS} (range)",
            f"{median[name]:.0f} us ({min(values):.0f}-{max(values):.0f})",
        )
    for name, most in (("kubectl", 1 / 3), ("curl", 2)):
        ratio = median["exporter"] / median[name]
        report(f"Exporter / {name}", f"{ratio:.2f}", f"<= {most:.2f}", ratio <= most)
