"""What the exporter has to see and should not keep: finished jobs, other Events, and jobs that are gone."""

import time

from tests.bench import objects
from tests.bench.measure import memory_mib, report
from tests.bench.replay import Cluster, Replay
from tests.bench.scale import cpu_each, running, typical_scrape_ms

RUNNING = 10_000
FINISHED = 500_000
STORM_RATE = 1_000
STORM_SECONDS = 30


def beside_finished(count: int, pods_delay: float = 0) -> dict[str, float]:
    with running(Cluster(RUNNING, finished=count, pods_delay=pods_delay)) as (_, exporter, seconds):
        time.sleep(35)  # Freed memory is handed back every 30 s.
        scrape = exporter.scrape()
        if scrape.counters()["created"] != RUNNING + count:
            raise RuntimeError("the exporter did not count every job")
        return {
            "Start-up until ready, s": seconds,
            "Scrape, ms": typical_scrape_ms(exporter, 21),
            "Ledger, KiB": (scrape.sum("training_exporter_ledger_bytes") or 0) / 1024,
            "Resident memory, MiB": memory_mib(exporter),
            "Peak memory, MiB": memory_mib(exporter, "peak"),
        }


def finished() -> None:
    """The last start has its jobs before their pods."""
    runs = beside_finished(0), beside_finished(FINISHED), beside_finished(FINISHED, pods_delay=50)
    report(f"Finished jobs beside {RUNNING} that run", f"{0:>11} {FINISHED:>11} {'late pods':>11}")
    for what in runs[0]:
        report(what, " ".join(f"{one[what]:>11.1f}" for one in runs))


def storm() -> None:
    """Each event is of another pod, and none of those is a job's. Twice, to tell a level from a leak."""
    events = STORM_RATE * STORM_SECONDS
    with running(Cluster(RUNNING)) as (replay, exporter, _):
        time.sleep(35)
        report("Memory before", f"{memory_mib(exporter):.1f} MiB")
        for what, send in 2 * [("Warnings", replay.send_warning), ("pods", replay.send_web_pod)]:
            cost = cpu_each(exporter, events, STORM_RATE, send)
            report(
                f"After {events} more {what}: memory, CPU for each",
                f"{memory_mib(exporter):.1f} MiB, {cost:.1f} us",
            )


def come_and_go(replay: Replay, numbers: range) -> None:
    """Each job has a pod, and one in ten fails."""
    for first in numbers[::500]:
        for change, condition in (("ADDED", "Created"), ("MODIFIED", "Running"), ("DELETED", "")):
            for n in range(first, first + 500):
                replay.send_job(change, n, condition or ("Succeeded" if n % 10 else "Failed"))
                replay.send_pod(change, n * objects.PODS_PER_JOB)


def churn() -> None:
    """Beside 1,000 jobs that stay. Twice, to tell a level from a leak."""
    resting, passing = 1_000, 100_000
    with running(Cluster(resting)) as (replay, exporter, _):
        for passed in (0, passing, 2 * passing):
            come_and_go(replay, range(resting + max(passed - passing, 0), resting + passed))
            # A deleted pod is remembered for 90 s. What is freed then goes back in steps, 30 s apart.
            time.sleep(180 if passed else 35)
            scrape = exporter.scrape()
            if scrape.counters()["deleted"] != passed:
                raise RuntimeError("the exporter did not count every deletion")
            ledger = scrape.sum("training_exporter_ledger_bytes")
            report(
                f"Memory and ledger after {passed} jobs", f"{memory_mib(exporter):.1f} MiB, {ledger:.0f} B"
            )
        report("Peak memory", f"{memory_mib(exporter, 'peak'):.1f} MiB")
