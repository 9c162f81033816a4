"""The exporter, a real control plane and Prometheus on loopback, with a script for an operator."""

import argparse
import contextlib
import math
import signal
import sys
import time
from collections.abc import Callable

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.demo.stories import NAMESPACES, STORIES
from testbed.exporter import COUNTERS, OPTIMISED, Exporter
from testbed.monitoring import Prometheus
from testbed.other_workloads import OTHER_KINDS
from testbed.processes import unused_port, wait_for
from testbed.traffic import SHARED_QUEUE, Traffic

GRAPH = 'sum by (counter) (job_namespace_framework:training_jobs:max{counter=~"' + "|".join(COUNTERS) + '"})'
ROUND_SECONDS = 2


def say(text: str = "") -> None:
    print(text, flush=True)


def compare(exporter: Exporter, traffic: Traffic, patience: float = 15) -> bool:
    """Prints the exporter's counters beside the script's, once they agree or patience has run out."""
    tally = traffic.tally
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: exporter.scrape().counters() == dict(tally), "the counters", patience)
    served = exporter.scrape().counters()
    cells = "".join(f"{served.get(name, '-')} / {tally[name]}".rjust(14) for name in COUNTERS)
    # The stories' pods have no queue, and the script does not tally them.
    held = exporter.scrape().series("training_jobs_accelerator_held_seconds_total")
    metered = sum(
        value
        for labels, value in held
        if labels["queue"] == SHARED_QUEUE or labels["framework"] in OTHER_KINDS
    )
    cells += f"{metered:.0f} / {traffic.gpu_seconds()}".rjust(16)
    agree = served == dict(tally)
    say(f"{time.strftime('%H:%M:%S')}{cells}   {'equal' if agree else 'DIFFERENT'}")
    return agree


def play(start: Callable[[], Exporter], exporter: Exporter, traffic: Traffic, seconds: float) -> bool:
    say("\nEach cell is the exporter's counter / the script's own tally. Ctrl-C ends the demo.")
    say("GPU-seconds are committed up to 15 s late, so the exporter's follow the script's.\n")
    say(" " * 8 + "".join(name.rjust(14) for name in COUNTERS) + "GPU-seconds".rjust(16))
    deadline = time.monotonic() + seconds
    agreed, killed, rounds = True, False, 0
    while not killed or time.monotonic() < deadline:
        began = time.monotonic()
        traffic.advance()
        agreed &= compare(exporter, traffic)
        rounds += 1
        if not killed and (rounds == 5 or time.monotonic() >= deadline):
            say("Killing the exporter with SIGKILL and starting it again. Nothing may move:")
            exporter.stop()
            exporter, killed = start(), True
            agreed &= compare(exporter, traffic, patience=0)
        time.sleep(max(0, began + ROUND_SECONDS - time.monotonic()))
    say("Letting the last jobs finish:")
    traffic.finish()
    time.sleep(3)
    return compare(exporter, traffic) and agreed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="end by itself; exit 1 if the tallies differed"
    )
    seconds = parser.parse_args().seconds
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    say("Starting etcd, kube-apiserver, the exporter and Prometheus on 127.0.0.1 ...")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        plane = running.enter_context(ControlPlane(*kinds.USUAL))
        kubeconfig, port = plane.kubeconfig(), unused_port()

        def start() -> Exporter:
            exporter = Exporter(plane.folder, f"--kubeconfig={kubeconfig}", port=port, command=[OPTIMISED])
            running.callback(exporter.stop)
            return exporter.ready()

        traffic = Traffic(
            plane.api, [plane.new_namespace(name) for name in NAMESPACES], seed=1, all_kinds=True
        )
        exporter = start()
        prometheus = Prometheus(plane.folder, [port])
        running.callback(prometheus.stop)

        say(f"\n  Status page  {exporter.url}/\n  Metrics      {exporter.url}/metrics")
        say(f"  Graph        {prometheus.graph_link(GRAPH)}")
        say(f"  API server   {plane.url}\n  Kubeconfig   {kubeconfig}")
        say(f"  Try          build/training-job-exporter inspect --kubeconfig {kubeconfig}")
        say(f"               build/training-job-exporter explain -n vision detr --kubeconfig {kubeconfig}")
        say("\nJobs to look for on the status page and with inspect:")
        for story in STORIES:
            traffic.tally.update(story(plane.api))
            say(f"  {story.__doc__}")
        return 0 if play(start, exporter, traffic, seconds) else 1
    say("\nStopped.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
