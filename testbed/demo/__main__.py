"""The exporter, a real control plane and Prometheus on loopback, with a script for an operator."""

import argparse
import contextlib
import math
import shlex
import signal
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from testbed import kinds
from testbed.book import month_of
from testbed.browser import Browser
from testbed.control_plane import ControlPlane
from testbed.demo import fleet, past, stories
from testbed.demo.screenshots import take_screenshots
from testbed.exporter import COUNTERS, OPTIMISED, Exporter
from testbed.monitoring import Prometheus
from testbed.other_workloads import OTHER_KINDS
from testbed.processes import PATIENCE, program, unused_port, wait_for
from testbed.traffic import SHARED_QUEUE, Traffic

GRAPH = 'sum by (counter) (job_namespace_framework:training_jobs:max{counter=~"' + "|".join(COUNTERS) + '"})'
ALERT = "TrainingJobFailureRateHigh"
ROUND_SECONDS = 2
CLUSTER = "demo"
LAST_MONTH = time.strftime("%Y-%m", time.gmtime(month_of(int(time.time())) - 1))
PRICES = shlex.quote(str(Path(__file__).with_name("prices.yaml")))
COMMANDS = (
    "inspect",
    "explain -n vision detr",
    "explain -n vision sweep-0",
    "inspect --history --node=gpu-17",
    "nodes",
    f"report --by=team,model --prices={PRICES}",
    f"report --month={LAST_MONTH} --by=team,user",
)


def say(text: str = "") -> None:
    print(text, flush=True)


def show_progress(text: str) -> None:
    """In one line that is written over, so that the commands stay on the screen."""
    if sys.stdout.isatty():
        print(f"\x1b[K{text}\r", end="", flush=True)


def require_agreement(read: Callable[[], object], wanted: object, patience: float = PATIENCE) -> None:
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: read() == wanted, "the exporter", patience)
    if (served := read()) != wanted:
        raise SystemExit(f"The exporter serves {served}, and the script did {wanted}.")


def metered(exporter: Exporter) -> float:
    """The stories' pods have no queue, and the script does not tally them."""
    held = exporter.scrape().series("training_jobs_accelerator_held_seconds_total")
    return sum(
        value
        for labels, value in held
        if labels["queue"] == SHARED_QUEUE or labels["framework"] in OTHER_KINDS
    )


def play(start: Callable[[], Exporter], exporter: Exporter, traffic: Traffic, seconds: float) -> None:
    def counts() -> dict[str, int]:
        return exporter.scrape().counters()

    def tally() -> str:
        return ", ".join(f"{traffic.tally[name]} {name}" for name in COUNTERS)

    deadline = time.monotonic() + seconds
    killed, rounds = False, 0
    while not killed or time.monotonic() < deadline:
        began = time.monotonic()
        traffic.advance()
        require_agreement(counts, dict(traffic.tally))
        rounds += 1
        if not killed and (rounds == 5 or time.monotonic() >= deadline):
            exporter.stop()
            exporter, killed = start(), True
            require_agreement(counts, dict(traffic.tally), patience=0)
            show_progress("")
            say("The exporter was killed with SIGKILL and started again. No count moved.")
        show_progress(f"Counted as played: {tally()}")
        time.sleep(max(0, began + ROUND_SECONDS - time.monotonic()))
    traffic.finish()
    require_agreement(counts, dict(traffic.tally))
    require_agreement(lambda: metered(exporter), traffic.gpu_seconds())
    say(f"Counted as played: {tally()}, and {traffic.gpu_seconds()} GPU-seconds.")


def show_alert(prometheus: Prometheus) -> None:
    """Once its causes are counted, which takes a few seconds longer than the failures do."""

    def of_the_sweep() -> list[Any]:
        alerts = prometheus.firing(ALERT)
        texts = (one["annotations"] for one in alerts if one["labels"]["namespace"] == stories.FAILING)
        return [one for one in texts if "oom, with 6" in one["description"]]

    [texts] = wait_for(of_the_sweep, ALERT)
    say(f"\n{ALERT} fires, here after 2 s and not after 5 minutes:")
    for part in ("summary", "description"):
        say(
            textwrap.fill(
                texts[part], 110, initial_indent="  | ", subsequent_indent="  | ", break_on_hyphens=False
            )
        )


def introduce(exporter: Exporter, prometheus: Prometheus, kubeconfig: Path) -> None:
    say(f"\n  Pages        {exporter.url}/\n  Metrics      {exporter.url}/metrics")
    say(f"  Graph        {prometheus.graph_link(GRAPH)}")
    say(f"  Alerts       {prometheus.url}/classic/alerts")
    say("\nTo try in another terminal:\n")
    folders = shlex.quote(f"{OPTIMISED.parent}:{Path(program('kubectl')).parent}")
    say(f'  export KUBECONFIG={shlex.quote(str(kubeconfig))} PATH={folders}:"$PATH"')
    for command in COMMANDS:
        say(f"  kubectl training {command}")
    say("\nMore jobs come and go, and each count is checked against the script. Ctrl-C ends the demo.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="end by itself; exit 1 if a figure was wrong"
    )
    parser.add_argument("--picture", type=Path, help="save pictures of two pages in this folder, and end")
    parser.add_argument(
        "--grafana", help="with --picture: save the dashboards in that folder, as this URL shows them"
    )
    options = parser.parse_args()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    say("Starting etcd, kube-apiserver, the exporter and Prometheus on 127.0.0.1 ...")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        plane = running.enter_context(ControlPlane(*kinds.USUAL))
        kubeconfig, port = plane.kubeconfig(), unused_port()

        def start() -> Exporter:
            flags = (
                f"--kubeconfig={kubeconfig}",
                "--history",
                "--cost-labels=team",
                f"--cluster-name={CLUSTER}",
                f"--prices={Path(__file__).with_name('prices.yaml')}",
            )
            exporter = Exporter(plane.folder, *flags, "--cause-delay=5s", port=port, command=[OPTIMISED])
            running.callback(exporter.stop)
            return exporter.ready()

        fleet.set_up(plane.api)
        traffic = Traffic(plane.api, stories.NAMESPACES, seed=1, all_kinds=True, nodes=fleet.SPOT_NODES)
        for config_map in past.book_until(int(time.time()), CLUSTER).config_maps():
            plane.api.create("/api/v1/namespaces/default/configmaps", config_map)
        exporter = start()
        prometheus = Prometheus(plane.folder, [port], {"for: 5m": "for: 2s"})
        running.callback(prometheus.stop)
        say("\nWhat to look for:")
        for story in (*stories.STORIES, *stories.WORKLOADS, stories.bad_sweep, *fleet.STORIES):
            traffic.tally.update(story(plane.api))
            say(f"  {story.__doc__}")
        say("  The bill has two months of made-up hours, by job, user and day.")
        show_alert(prometheus)
        introduce(exporter, prometheus, kubeconfig)
        if options.picture:
            gather_hours(traffic)
            with Browser(plane.folder) as browser:
                if options.grafana:
                    take_screenshots(options.grafana.rstrip("/"), prometheus.url, browser, options.picture)
                else:
                    browser.open(exporter.url)
                    (options.picture / "status-page.png").write_bytes(browser.picture())
                    browser.open(browser.evaluate("document.querySelector('a[href^=\"./jobs/\"]').href"))
                    (options.picture / "job-page.png").write_bytes(browser.picture())
            say(f"Saved the pictures in {options.picture}.")
        else:
            play(start, exporter, traffic, options.seconds)
        return
    say("\nStopped.")


def gather_hours(traffic: Traffic) -> None:
    """After two minutes there are hours to show."""
    time.sleep(115)
    traffic.advance()
    traffic.advance()
    time.sleep(5)


if __name__ == "__main__":
    main()
