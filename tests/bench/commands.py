"""The commands and the pages, on a small cluster and on the largest, from the replaying server."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.bench import objects
from tests.bench.measure import cost_of, memory_mib, report
from tests.bench.replay import Cluster, Replay
from tests.bench.scale import probed, running

SMALL = Cluster(20, failed=5, other_pods=200, teams=5)
MANY_HISTORIES = Cluster(400, failed=200, teams=200, full_histories=True)
LARGEST = Cluster(10_000, failed=200, other_pods=100_000, teams=200, full_histories=True)
SAVED_JOBS = 1_000
REQUESTS = 5

# Each with a text that its answer must have.
COMMANDS = {
    "inspect": "job-1",
    "inspect -n team-2": "job-2",
    "explain -n team-2 job-2": "State: running",
    "nodes -o json": "{",
}
HISTORY_COMMANDS = {
    "explain -n team-2 job-1020000": "State: failed",
    "inspect --history -n team-2": "job-1020000",
    "inspect --history --node=gpu-node-0.example.com": "job-1020000",
}
PAGES = {
    "/": "created",
    "/jobs": "job-",
    "/jobs?q=job-202": "job-202",
    "/jobs?namespace=team-2": "job-102",
    f"/jobs/team-2/{objects.uid(202, 0)}": "job-202",
    f"/jobs/team-2/{objects.uid(1_020_000, 0)}": "job-1020000",
    "/nodes": "H100",
    "/nodes/gpu-node-101.example.com": "job-202",
    "/usage": "team-0",
    "/usage?by=job": "job-",
    "/usage.csv?by=job": "job-202",
}


def measure(commands: dict[str, str], *source: str | Path) -> None:
    for command, wanted in commands.items():
        output, seconds, cpu, mib = cost_of(*command.split(), *source)
        if wanted not in output:
            raise RuntimeError(f"{command} does not say {wanted!r}: {output[:500]}")
        report(f"  {command}", f"{seconds:.2f} s, {cpu:.2f} s of CPU, {mib:.0f} MiB")


def save(replay: Replay, file: Path) -> None:
    """As `kubectl get -o json` would, without its indentation."""
    heads = {
        "pytorchjobs": "{",
        "pods": '{"apiVersion":"v1","kind":"Pod",',
        "nodes": '{"apiVersion":"v1","kind":"Node",',
    }
    items = (
        head + replay.item(feed, n)[1:] for feed, head in heads.items() for n in range(replay.sizes[feed])
    )
    file.write_text(f'{{"apiVersion":"v1","items":[{",".join(items)}],"kind":"List"}}')


def run() -> None:
    for size in (SMALL, MANY_HISTORIES, LARGEST):
        with running(size) as (replay, exporter, _):
            exporter.stop()
            report(str(size), "")
            commands = COMMANDS | (HISTORY_COMMANDS if size.full_histories else {})
            measure(commands, f"--kubeconfig={replay.kubeconfig}", "--state-namespace=default")
    with tempfile.TemporaryDirectory() as folder, Replay(Path(folder), Cluster(SAVED_JOBS)) as replay:
        file = Path(folder) / "saved.json"
        save(replay, file)
        report(f"A file of {SAVED_JOBS} jobs, their pods and Nodes", f"{file.stat().st_size / 2**20:.0f} MiB")
        measure({"inspect": "job-1", "explain -n team-2 job-2 -f": "State: running"}, file)
        replay.shutdown()


def pages() -> None:
    with running(LARGEST) as (_, exporter, _):
        time.sleep(30)  # For the first hours to be committed.
        report("Peak memory before", f"{memory_mib(exporter, 'peak'):.0f} MiB")
        for path, wanted in PAGES.items():
            held: dict[str, float] = {}
            times = []
            with probed(exporter, held, ""):
                for _ in range(REQUESTS):
                    time.sleep(0.6)  # So that no request shares another's snapshot.
                    began = time.monotonic()
                    page = exporter.get(path)
                    times.append(time.monotonic() - began)
                    if page.status != 200 or wanted.encode() not in page.data:
                        raise RuntimeError(f"{path} answers {page.status} without {wanted!r}")
            report(
                path,
                f"{1000 * statistics.median(times):.0f} ms, loop held {max(held.values()):.0f} ms, "
                f"{len(page.data) / 1024:.0f} KiB, peak {memory_mib(exporter, 'peak'):.0f} MiB",
            )
