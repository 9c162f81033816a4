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
# Events this far apart each wake the exporter, and share a commit with few others.
SLOW_JOBS = 100
SLOW_PAUSE = 0.1


def play(plane: ControlPlane, names: list[str], pause: float = 0) -> None:
    collection = kinds.PYTORCH.collection("default")
    for name in names:
        plane.api.send("POST", collection, objects.job_body(name))
        time.sleep(pause)
        for condition in ("Running", "Succeeded"):
            plane.api.patch(f"{collection}/{name}/status", {"status": objects.job_status(condition)})
            time.sleep(pause)


def measure(
    plane: ControlPlane, watchers: dict[str, Process], names: list[str], pause: float = 0
) -> tuple[float, dict[str, float]]:
    """The events a second, and each watcher's microseconds of CPU per event."""
    events = 3 * len(names)
    before, began = {name: cpu_seconds(one) for name, one in watchers.items()}, time.monotonic()
    play(plane, names, pause)
    rate = events / (time.monotonic() - began)
    time.sleep(1.5)  # For the last commit.
    return rate, {name: (cpu_seconds(one) - before[name]) / events * 1e6 for name, one in watchers.items()}


def start_watchers(plane: ControlPlane, running: contextlib.ExitStack) -> tuple[Exporter, dict[str, Process]]:
    everywhere = f"{kinds.PYTORCH.root}/{kinds.PYTORCH.plural}"
    version = plane.api.get(everywhere)["metadata"]["resourceVersion"]
    kubectl = [
        program("kubectl"),
        *plane.kubectl_flags(),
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
    exporter = Exporter(plane.folder, f"--kubeconfig={plane.kubeconfig()}", command=[OPTIMISED])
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


def compare(rounds: list[tuple[float, dict[str, float]]]) -> None:
    report("Events a second", f"{statistics.median(rate for rate, _ in rounds):.0f}")
    costs = {name: [cost[name] for _, cost in rounds] for name in rounds[0][1]}
    median = {name: statistics.median(values) for name, values in costs.items()}
    for name, values in costs.items():
        report(
            f"CPU per event, {name}: median of {len(rounds)} (range)",
            f"{median[name]:.0f} us ({min(values):.0f}-{max(values):.0f})",
        )
    for name, most in (("kubectl", 1 / 3), ("curl", 2)):
        ratio = median["exporter"] / median[name]
        report(f"Exporter / {name}", f"{ratio:.2f}", f"<= {most:.2f}", ratio <= most)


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
        busy = [measure(plane, watchers, [f"job-{r}-{n}" for n in range(JOBS)]) for r in range(ROUNDS)]
        slow = [measure(plane, watchers, [f"job-slow-{n}" for n in range(SLOW_JOBS)], SLOW_PAUSE)]

        jobs = ROUNDS * JOBS + SLOW_JOBS
        wait_for(
            lambda: exporter.scrape().counters()["successful"] == 20 + jobs, "the exporter to have seen all"
        )
        wait_for(lambda: watchers["kubectl"].log.count("/job-") == 3 * jobs, "kubectl to have seen all")
        wait_for(lambda: watchers["curl"].child.poll() is None, "curl to be watching still", 1)
        sample = plane.api.get(f"{kinds.PYTORCH.collection('default')}/job-0-0")

    size, managed = len(objects.compact(sample)), len(objects.compact(sample["metadata"]["managedFields"]))
    report("Event size (of it managedFields)", f"{size} B ({managed})")
    compare(busy)
    compare(slow)
