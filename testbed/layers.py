"""Checks that each folder includes only those below it, and that only metrics/kinds names a kind."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from testbed.processes import ROOT

# Each may use itself and those before it.
LAYERS = [
    "json",
    *(f"kubeapi/{name}" for name in ("base", "auth", "http", "watch", "calls")),
    *(
        f"metrics/{name}"
        for name in ("model", "kinds", "cluster", "ledger", "rules", "meter", "store", "engine", "exposition")
    ),
    "metrics/summary",
    *(
        f"exporter/{name}"
        for name in ("options", "render", "log", "client", "gather", "story", "web", "serve", "cli")
    ),
    "exporter",
]
# The rules do no I/O, and only the readers and the summaries see JSON.
ONLY_BACKOFF = "kubeapi/base/backoff.hpp"
# The ledger holds summaries until they are written to a history.
PLAIN_DATA = "metrics/summary/job_summary.hpp"
KIND = re.compile(r'"(\w+Job|Job|JobSet|RayCluster|Workload|\w*PodGroup|ResourceClaim)"')


def complaints(path: Path, layer: str) -> Iterator[str]:
    text = path.read_text()
    for header in re.findall(r'^#include "(.+\.hpp)"', text, re.MULTILINE):
        used = "metrics/cluster" if header == PLAIN_DATA else str(Path(header).parent)
        outside = layer.startswith("metrics/") and not used.startswith("metrics/")
        allowed_outside = header == ONLY_BACKOFF or (
            used == "json" and layer in ("metrics/kinds", "metrics/summary")
        )
        if LAYERS.index(used) > LAYERS.index(layer) or (outside and not allowed_outside):
            yield f"must not include {header}"
    if layer != "metrics/kinds":
        # "Job" is also a column's heading.
        yield from (
            f"names the kind {kind}"
            for kind in KIND.findall(text)
            if kind != "Job" or layer != "exporter/web"
        )


def main() -> int:
    found = [
        f"{path.relative_to(ROOT)}: {complaint}"
        for top in ("json", "kubeapi", "metrics", "exporter")
        for path in sorted((ROOT / top).rglob("*.[ch]pp"))
        for complaint in complaints(path, str(path.parent.relative_to(ROOT)))
    ]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
