"""A real Prometheus and Alertmanager on 127.0.0.1."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from testbed.processes import ROOT, UNPACKED, Process, unused_port

RULES = ROOT / "deploy/prometheus/rules.yaml"


class Alertmanager(Process):
    """Sends every alert to `webhook` at once."""

    def __init__(self, folder: Path, webhook: str) -> None:
        self.address = f"127.0.0.1:{unused_port()}"
        config = folder / "alertmanager.yaml"
        route = {"receiver": "hook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receivers = [{"name": "hook", "webhook_configs": [{"url": webhook}]}]
        config.write_text(json.dumps({"route": route, "receivers": receivers}))
        flags = [f"--config.file={config}", f"--storage.path={folder}/alerts", "--cluster.listen-address="]
        command = [
            "env",
            f"--chdir={folder}",
            self._relocated(folder),
            *flags,
            f"--web.listen-address={self.address}",
        ]
        super().__init__(command, folder / "alertmanager.log")
        self.wait_for(
            lambda: urllib3.request("GET", f"http://{self.address}/-/ready").status == 200, "Alertmanager"
        )

    @staticmethod
    def _relocated(folder: Path) -> str:
        """Debian's build reads its templates from a fixed path. This copy reads them from below `folder`."""
        (folder / "deb").symlink_to(UNPACKED / "usr")
        original = (UNPACKED / "usr/bin/prometheus-alertmanager").read_bytes()
        copy = folder / "alertmanager"
        copy.write_bytes(
            original.replace(b"/usr/share/prometheus/alertmanager", b"deb//share/prometheus/alertmanager")
        )
        copy.chmod(0o755)
        return str(copy)


class Prometheus(Process):
    """Scrapes and evaluates the shipped rules every second. `shorten` replaces text in them."""

    def __init__(
        self,
        folder: Path,
        ports: Sequence[int],
        shorten: Mapping[str, str] | None = None,
        alertmanager: Alertmanager | None = None,
    ) -> None:
        self.url = f"http://127.0.0.1:{unused_port()}"
        rules = RULES.read_text()
        for long, short in {"interval: 1m": "interval: 1s", **(shorten or {})}.items():
            if long not in rules:
                raise ValueError(f"the rules no longer contain {long!r}")
            rules = rules.replace(long, short)
        (folder / "rules.yaml").write_text(rules)

        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        managers = [{"static_configs": [{"targets": [alertmanager.address]}]}] if alertmanager else []
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{"job_name": "training-job-exporter", "static_configs": targets}],
            "alerting": {"alertmanagers": managers},
        }
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        flags = [
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/tsdb",
            "--storage.tsdb.retention.time=2h",
            f"--web.listen-address={self.url.removeprefix('http://')}",
            f"--web.local-assets={UNPACKED}/usr/share/prometheus/web/",
        ]
        super().__init__([UNPACKED / "usr/bin/prometheus", *flags], folder / "prometheus.log")
        self.wait_for(lambda: self.query("up"), "Prometheus's first scrape")

    def call(self, endpoint: str, fields: Mapping[str, object]) -> Any:
        response = urllib3.request("GET", f"{self.url}/api/v1/{endpoint}?{urlencode(fields)}")
        if response.status == 503:
            raise ConnectionError("Prometheus is starting")
        if response.status != 200:
            raise ValueError(f"{fields}: {response.data.decode()}")
        return response.json()["data"]

    def query(self, expression: str) -> list[Any]:
        return list(self.call("query", {"query": expression})["result"])

    def graph_link(self, expression: str) -> str:
        return f"{self.url}/classic/graph?" + urlencode(
            {"g0.expr": expression, "g0.tab": 0, "g0.range_input": "5m"}
        )
