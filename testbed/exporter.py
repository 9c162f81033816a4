"""The exporter as a child process, and its scrapes."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import urllib3

from testbed.processes import PATIENCE, ROOT, Process, unused_port

COUNTERS = ("created", "successful", "failed", "deleted", "restarted")
OPTIMISED = ROOT / "build/training-job-exporter"
BINARY = ROOT / os.environ.get("TJE_EXPORTER", OPTIMISED)


class Scrape:
    def __init__(self, text: str) -> None:
        self.text = text

    def __len__(self) -> int:
        return sum(not line.startswith("#") for line in self.text.splitlines())

    def series(self, name: str, **wanted: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series that has the `wanted` labels."""
        found = []
        for braces, value in re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.text, re.MULTILINE):
            labels = dict(re.findall(r'([a-z_0-9]+)="((?:\\.|[^"])*)"', braces))
            if all(labels.get(key) == text for key, text in wanted.items()):
                found.append((labels, float(value)))
        return found

    def sum(self, name: str, **wanted: str) -> float | None:
        """None if there is no such series."""
        found = self.series(name, **wanted)
        return sum(value for _, value in found) if found else None

    def counters(self, **wanted: str) -> dict[str, int]:
        """Those of the five that are served."""
        sums = {name: self.sum(f"training_jobs_{name}_total", **wanted) for name in COUNTERS}
        return {name: int(value) for name, value in sums.items() if value is not None}


class Exporter(Process):
    """Listens on 127.0.0.1. A later flag overrides an earlier one."""

    def __init__(
        self,
        folder: Path,
        *flags: str,
        host: str = "127.0.0.1",
        port: int = 0,
        command: Sequence[str | Path] = (BINARY,),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.port = port or unused_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.pool = urllib3.PoolManager(retries=False, timeout=PATIENCE)
        # Nothing of the user's may lead it to a real cluster.
        own = {key: value for key, value in os.environ.items() if not key.startswith("KUBE")} | {
            "HOME": str(folder)
        }
        super().__init__(
            [*command, *flags, f"--web.listen-address={host}:{self.port}"],
            folder / f"exporter-{secrets.token_hex(3)}.log",
            own | dict(env or {}),
        )

    def get(self, path: str, **headers: str) -> urllib3.BaseHTTPResponse:
        return self.pool.request(
            "GET", self.url + path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )

    def scrape(self) -> Scrape:
        return Scrape(self.get("/metrics").data.decode())

    def ready(self) -> Self:
        self.wait_for(lambda: self.get("/readyz").status == 200, "the exporter to be ready")
        return self
