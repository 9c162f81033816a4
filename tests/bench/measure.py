"""Reads a process's cost from /proc, and prints results."""

import re
import tempfile
from pathlib import Path
from typing import Literal

import yaml

from testbed.exporter import OPTIMISED
from testbed.processes import ROOT, Process, run

# The options with which curl asks for gzip, as Prometheus does, and does not unpack the answer.
GZIP = ("--header", "Accept-Encoding: gzip")


def chart_flags() -> list[str]:
    """Those of a default install, but for the ledger's namespace."""
    objects = yaml.safe_load_all((ROOT / "deploy/manifests/base/exporter.yaml").read_text())
    [deployment] = (one for one in objects if one["kind"] == "Deployment")
    return [*deployment["spec"]["template"]["spec"]["containers"][0]["args"], "--state-namespace=default"]


def cpu_seconds(process: Process) -> float:
    """Of all its threads, to the nanosecond."""
    threads = Path(f"/proc/{process.child.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def memory_mib(process: Process, which: Literal["resident", "peak", "private"] = "resident") -> float:
    """Private memory leaves out the program's and its libraries' files."""
    field = {"resident": "VmRSS", "peak": "VmHWM", "private": "RssAnon"}[which]
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def cost_of(*arguments: str | Path) -> tuple[str, float, float, float]:
    """A command's output, its seconds, its seconds of CPU and its peak memory in MiB."""
    with tempfile.NamedTemporaryFile("r") as used:
        output = run("time", "--format=%e %U %S %M", f"--output={used.name}", OPTIMISED, *arguments)
        seconds, user, system, kib = map(float, used.read().split())
    return output, seconds, user + system, kib / 1024


def report(what: str, value: str, target: str = "", met: bool = True) -> None:
    verdict = f"   target {target}: {'met' if met else 'MISSED'}" if target else ""
    print(f"  {what:<58}{value:>24}{verdict}", flush=True)
