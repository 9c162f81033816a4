"""Made-up hours for the two months before this one, and for this one up to now."""

import random
import uuid
from collections import Counter, defaultdict
from typing import NamedTuple

from testbed.book import (
    DAY,
    ON_DEMAND,
    RUNNING,
    SPOT,
    STALLED,
    STARTING,
    Book,
    Item,
    Row,
    Rows,
    Workload,
    month_of,
)
from testbed.demo.fleet import TEAMS
from testbed.nodes import A100, H100

HOUR = 3_600
GPUS = {(H100, ON_DEMAND): 17 * 8, (A100, SPOT): 15 * 8}


class Habit(NamedTuple):
    """Runs of one kind, of which a user starts one after the other."""

    namespace: str
    user: str
    kind: str
    name: str
    model: str
    gpus: int
    hours: int


HABITS = (
    Habit("language", "ada", "TrainJob", "pretrain", H100, 64, 120),
    Habit("language", "ada", "PyTorchJob", "evaluate", A100, 8, 3),
    Habit("language", "bo", "PyTorchJob", "finetune", H100, 16, 14),
    Habit("vision", "cy", "PyTorchJob", "segment", H100, 32, 30),
    Habit("vision", "cy", "Workflow", "embed", A100, 4, 2),
    Habit("vision", "di", "TFJob", "detect", A100, 48, 20),
    Habit("research", "ed", "PodGroup", "rollouts", A100, 32, 9),
    Habit("research", "ed", "StatefulSet", "notebook", H100, 2, 400),
)


def book_until(now: int, cluster: str) -> Book:
    dice = random.Random(1)
    began = month_of(month_of(month_of(now) - 1) - 1)
    days: dict[int, Counter[tuple[Item, Workload]]] = defaultdict(Counter)
    for habit in HABITS:
        is_job = habit.kind.endswith("Job")
        owner = "" if is_job else "none" if habit.kind == "PodGroup" else habit.kind
        capacity = SPOT if habit.model == A100 else ON_DEMAND
        kind, user = habit.kind if is_job else "Pod", f"{habit.user}@example.com"
        item = Item(
            habit.namespace, kind, "", TEAMS[habit.namespace], habit.model, capacity, RUNNING, owner, user
        )
        time, runs = began, 0
        while time < now:
            runs += 1
            workload = Workload(
                uuid.UUID(int=dice.getrandbits(128), version=4), habit.kind, f"{habit.name}-{runs}"
            )
            time += dice.randrange(12 * HOUR)
            length = int(habit.hours * HOUR * dice.uniform(0.3, 1.7))
            stall = dice.randrange(length // 5) if dice.random() < 0.25 else 0
            for activity, seconds in (
                (STARTING, dice.randrange(60, 900)),
                (RUNNING, length),
                (STALLED, stall),
            ):
                end = min(time + seconds, now)
                while time < end:
                    part = min(end - time, DAY - time % DAY)
                    row = item._replace(activity=activity if is_job else RUNNING), workload
                    days[time - time % DAY][row] += part * habit.gpus
                    time += part
    book = Book(cluster)
    for day in range(began, now, DAY):
        until = min(day + DAY, now)
        rows: list[Row] = [(*row, seconds) for row, seconds in days[day].items()]
        nodes = {pool: gpus * (until - day) for pool, gpus in GPUS.items()}
        book.keep(book.page(day, until, Rows(rows), nodes))
    return book
