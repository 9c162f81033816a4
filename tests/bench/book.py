"""What `report` needs to read a full ring and an export of ten million rows, and a page to read the ring."""

import itertools
import json
import random
import statistics
import tempfile
import time
import timeit
import uuid
from pathlib import Path

from testbed.book import (
    DAY,
    ON_DEMAND,
    RUNNING,
    SLOT_BYTES,
    STARTING,
    Book,
    Item,
    Row,
    Rows,
    Workload,
    month_of,
)
from testbed.control_plane import ControlPlane
from testbed.exporter import OPTIMISED, Exporter
from testbed.nodes import A100, H100
from testbed.processes import wait_for
from testbed.workloads import notebook
from tests.bench.measure import cost_of, report

RING_SIZE, JOBS_OF_A_PAGE_IN_THE_RING = 8, 2_440
NAMESPACES, USERS = 200, 1_000
EXPORTED_PAGES, JOBS_OF_AN_EXPORTED_PAGE = 1_000, 5_000
MONTH = month_of(month_of(int(time.time())) - 1)
MONTH_NAME = time.strftime("%Y-%m", time.gmtime(MONTH))


def rows_of(jobs: int, seed: int) -> Rows:
    """Two for each job, whose UID and name no other page has."""
    dice = random.Random(seed)
    rows: list[Row] = []
    for _ in range(jobs):
        user, uid = dice.randrange(USERS), uuid.UUID(int=dice.getrandbits(128))
        job = Workload(uid, "PyTorchJob", f"fine-tuning-{uid.hex[:8]}")
        who = f"namespace-{user % NAMESPACES}", job.kind, "gpus", f"team-{user % 20}"
        model = dice.choice((A100, H100))
        for activity, seconds in ((STARTING, 480), (RUNNING, dice.randrange(1, 8 * DAY))):
            rows.append(
                (Item(*who, model, ON_DEMAND, activity, "", f"user-{user}@example.com"), job, seconds)
            )
    return Rows(rows)


def measure(what: str, book: Book, *flags: str | Path, target: tuple[int, int] | None = None) -> None:
    """Of one bill, whose total must be right if it has no filter."""
    output, _, seconds, mib = cost_of("report", f"--month={MONTH_NAME}", "-ojson", *flags)
    bill = json.loads(output)
    if not any(str(flag).startswith("--user") for flag in flags):
        hours = sum(book.months[MONTH].sums.values()) / 3600
        assert abs(bill["totals"][0]["hours"] - hours) < 0.001, bill["totals"]
    assert not any("not itemised" in note or "damaged" in note for note in bill["notes"]), bill["notes"]
    wanted = f"{target[0]} s, {target[1]} MiB" if target else ""
    met = not target or (seconds <= target[0] and mib <= target[1])
    report(f"{what}: {len(bill['rows']):,} lines", f"{seconds:.2f} s of CPU, {mib:.0f} MiB", wanted, met)


def book_with_a_full_ring(since: int) -> Book:
    book = Book("bench")
    for page in itertools.count():
        began = since + page * DAY // 2
        rows = rows_of(JOBS_OF_A_PAGE_IN_THE_RING, seed=page)
        if len(book.ring) == RING_SIZE and sum(map(len, book.ring[-1])) + len(rows.packed) > SLOT_BYTES - 100:
            break
        book.keep(book.page(began, began + DAY // 2, rows, {}))
    return book


def store(plane: ControlPlane, book: Book) -> None:
    for config_map in book.config_maps():
        plane.api.create("/api/v1/namespaces/default/configmaps", config_map)


def full_ring() -> None:
    book = book_with_a_full_ring(MONTH)
    sizes = [len(page) for slot in book.ring for page in slot]
    report(
        "A full ring", f"{len(sizes) * JOBS_OF_A_PAGE_IN_THE_RING * 2:,} rows, {sum(sizes) / 2**20:.1f} MiB"
    )
    with ControlPlane() as plane:
        store(plane, book)
        source = f"--kubeconfig={plane.kubeconfig()}", "--state-namespace=default"
        for flags in (["--by=team"], ["--by=day,team"], ["--by=job,day", "--user=user-7@example.com"]):
            measure(f"Ring, {' '.join(flags)}", book, *source, *flags, target=(1, 64))
        measure("Ring, --by=job", book, *source, "--by=job")


def page_of_a_workload() -> None:
    """It adds up the workload's rows of the last 30 days."""
    book = book_with_a_full_ring((int(time.time()) // DAY - 25) * DAY)
    with ControlPlane() as plane:
        store(plane, book)
        exporter = Exporter(
            plane.folder,
            f"--kubeconfig={plane.kubeconfig()}",
            "--state-namespace=default",
            command=[OPTIMISED],
        ).ready()
        lab = notebook(plane.api, "default", "lab", gpus=1)
        path = f"/jobs/default/{plane.api.get(lab.path)['metadata']['ownerReferences'][0]['uid']}"
        wait_for(lambda: b"Held so far" in exporter.get(path).data, "the workload's hours")
        seconds = statistics.median(timeit.repeat(lambda: exporter.get(path), number=1, repeat=5))
        exporter.stop()
    report("Ring, a workload's page", f"{1000 * seconds:.0f} ms", "300 ms", seconds <= 0.3)


def large_export(folder: Path) -> None:
    book, length = Book("bench"), DAY // 40
    own = folder / "book" / str(book.id) / MONTH_NAME
    own.mkdir(parents=True)
    # Making rows is slow in Python, so the pages take turns with these.
    samples = [rows_of(JOBS_OF_AN_EXPORTED_PAGE, seed) for seed in range(10)]
    for number in range(EXPORTED_PAGES):
        began = MONTH + number * length
        page = book.page(began, began + length, samples[number % len(samples)], {})
        name = f"{time.strftime('%Y-%m-%d', time.gmtime(began))}-{began:016x}.page"
        (own / name).write_bytes(book.volume([page]))
    (own / "month.sums").write_bytes(book.volume([book.sums(book.months[MONTH])]))
    report("An export", f"{EXPORTED_PAGES * JOBS_OF_AN_EXPORTED_PAGE * 2:,} rows")
    for flags in (["--by=day,team"], ["--by=job", "--user=user-7@example.com"]):
        measure(f"Export, {' '.join(flags)}", book, folder, *flags, target=(30, 64))
    # `measure` fails on the note about a damaged page, so this bill reads none.
    for file in own.glob("*.page"):
        file.write_bytes(b"")
    measure("Export, --by=team, which reads no page", book, folder, "--by=team")


def run() -> None:
    full_ring()
    page_of_a_workload()
    with tempfile.TemporaryDirectory() as folder:
        large_export(Path(folder))
