"""Writes days of the past as the exporter stores them, which docs/ledger-format.md specifies."""

import base64
import uuid
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from testbed.api import Json
from testbed.workloads import GPU

DAY = 86_400
SLOT_BYTES = 1_000 * 1024
ON_DEMAND, SPOT = 1, 2
STARTING, RUNNING, STALLED = 0, 1, 2


class Item(NamedTuple):
    """All that a row says but for its workload. Pods of no job have the `kind` Pod, and an `owner`."""

    namespace: str
    kind: str
    queue: str
    team: str
    model: str
    capacity: int
    activity: int
    owner: str
    user: str


class Workload(NamedTuple):
    uid: uuid.UUID
    kind: str
    name: str


# With its GPU-seconds.
Row = tuple[Item, Workload | None, int]
# The GPU-seconds that the nodes had, by model and capacity.
Nodes = Mapping[tuple[str, int], int]


def number(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*digits, value])


def text(value: str | bytes) -> bytes:
    raw = value.encode() if isinstance(value, str) else value
    return number(len(raw)) + raw


def listed(parts: Iterable[bytes]) -> bytes:
    gathered = list(parts)
    return number(len(gathered)) + b"".join(gathered)


def packed_uid(uid: uuid.UUID) -> bytes:
    return uid.bytes[7::-1] + uid.bytes[:7:-1]


def month_of(time: int) -> int:
    return int(datetime.fromtimestamp(time - time % DAY, UTC).replace(day=1).timestamp())


def pack_rows(rows: Iterable[Row]) -> bytes:
    words: dict[str, int] = {}
    workloads: dict[Workload | None, int] = {None: 0}
    out, last, before = bytearray(), None, 0

    def word(value: str) -> bytes:
        return (
            number(words[value])
            if value in words
            else number(words.setdefault(value, len(words))) + text(value)
        )

    for item, workload, seconds in sorted(rows):
        fresh = workload not in workloads
        step = workloads.setdefault(workload, len(workloads)) - before
        before += step
        out += number(abs(step) * 8 + (step < 0) * 4 + (item != last))
        if item != last:
            out += number((workload is None) * 128 + item.capacity * 16 + item.activity)
            for value in (item.namespace, item.kind, item.queue, GPU, item.model, item.owner, item.user):
                out += word(value)
            out += number(1) + word("label_team") + word(item.team)
        if workload and fresh:
            out += packed_uid(workload.uid) + word(workload.kind) + text(workload.name)
        out += number(seconds)
        last = item
    return bytes(out)


class Rows:
    """The rows of a page, packed once however many pages have them."""

    def __init__(self, rows: list[Row]) -> None:
        self.packed = pack_rows(rows)
        self.sums: Counter[Item] = Counter()
        for item, _, seconds in rows:
            self.sums[item] += seconds


@dataclass
class Month:
    spans: list[tuple[int, int]] = field(default_factory=list)
    sums: Counter[Item] = field(default_factory=Counter)
    nodes: Counter[tuple[str, int]] = field(default_factory=Counter)


class Book:
    """Its one cost label is `team`. Pages must tile, in order. A page's id is the second that it begins."""

    def __init__(self, cluster: str) -> None:
        self.cluster, self.id = cluster, uuid.uuid4()
        self.months: dict[int, Month] = defaultdict(Month)
        self.ring: list[list[bytes]] = []

    def _statement(self, spans: list[tuple[int, int]], nodes: Nodes, rows: bytes, of_one_day: bool) -> bytes:
        began, until = spans[0][0], spans[-1][1]
        start = number(began - began % DAY if of_one_day else month_of(began))
        ids = [span[0].to_bytes(8, "little") for span in spans]
        head = start + number(of_one_day) + text(self.cluster if of_one_day else "")
        head += listed([number(began) + number(until)]) + number(0) + number(0) + listed([]) + listed(ids)
        head += listed(
            text(GPU) + text(model) + number(capacity) + number(seconds * 1000) + number(0)
            for (model, capacity), seconds in nodes.items()
        )
        return start + number(until) + ids[0] + text(head + rows)

    def page(self, began: int, until: int, rows: Rows, nodes: Nodes) -> bytes:
        """Adds a closed page to the sums of its month, and returns it."""
        month = self.months[month_of(began)]
        month.spans.append((began, until))
        month.sums.update(rows.sums)
        month.nodes.update(nodes)
        return self._statement([(began, until)], nodes, rows.packed, of_one_day=True)

    def keep(self, page: bytes) -> None:
        """In the ring, which gets as many ConfigMaps as it takes."""
        if not self.ring or sum(map(len, self.ring[-1])) + len(page) > SLOT_BYTES:
            self.ring.append([])
        self.ring[-1].append(page)

    def sums(self, month: Month) -> bytes:
        rows = pack_rows((item, None, seconds) for item, seconds in month.sums.items())
        return self._statement(month.spans, month.nodes, rows, of_one_day=False)

    def volume(self, statements: Iterable[bytes]) -> bytes:
        identity = packed_uid(self.id) + text(self.cluster) + listed([text("team")])
        body = b"TJXS" + number(2) + identity + b"".join(statements)
        return body + zlib.crc32(body).to_bytes(4, "little")

    def config_maps(self, state_name: str = "training-job-exporter") -> list[Json]:
        parts = [("statements", "statements", [self.sums(month) for month in self.months.values()])]
        parts += [(f"usage-{slot:02}", "pages", pages) for slot, pages in enumerate(self.ring)]
        labels = {"app.kubernetes.io/managed-by": "training-job-exporter"}
        return [
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": f"{state_name}-{suffix}", "labels": labels},
                "binaryData": {key: base64.b64encode(self.volume(statements)).decode()},
            }
            for suffix, key, statements in parts
        ]
