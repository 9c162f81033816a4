"""What each stored total has risen by, exactly, whichever pods serve it. docs/queries.md explains these."""

from deploy.rules.parts import SERIES, Rule, either, labelled, nested, record

COUNTERS = (
    "created",
    "successful",
    "failed",
    "deleted",
    "restarted",
    "transitions",
    "failure_causes",
    "accelerator_seconds",
    "interruptions",
)
HISTOGRAMS = ("wait_seconds", "run_seconds", "recovery_seconds")
LABELS = f"{SERIES}, counter, cause, outcome, resource, from, to, le"
MAX = "job_namespace_framework:training_jobs:max"
RISE = "job_namespace_framework:training_jobs:rise"
TIMELY = "job_namespace_framework:training_jobs_finished:timely_rise"
FAILED = "job_namespace:training_jobs_failed:rise1h"
FINISHED = "job_namespace:training_jobs_finished:rise1h"
EVALUATED = "cluster:training_job_rules:evaluated_timestamp"
FIRST_CREATED = "training_jobs_first_created_timestamp_seconds"


def counter(name: str, suffix: str = "_total") -> str:
    return labelled(f"training_jobs_{name}{suffix}", "counter", name)


def last(series: str, window: str = "1d") -> str:
    return f"last_over_time({series}[{window}] offset 1ms)"


def before(series: str) -> str:
    """Its value at the evaluation before. The highest of a few, so that a replica that lags is no fall."""
    return either([f"max_over_time({series}[3m] offset 1ms)", last(series)])


def present(recorded: str, scraped: str) -> str:
    """What this evaluation has recorded, where the backend shows that at once.

    A scrape that is stored between two rules would otherwise be part of this rise and of the next.
    """
    shown = f"on () {EVALUATED} == time()"
    return either([f"({recorded} and {shown})", f"({nested(scraped)}) unless {shown}"])


WAS_KNOWN = last(MAX + '{counter="created"}')
EVERY_TOTAL = either(
    [
        *map(counter, COUNTERS),
        *(counter(f"{name}_{part}", "") for name in HISTOGRAMS for part in ("bucket", "sum", "count")),
    ]
)


def rise(now: str, then: str) -> str:
    """The sum of the value now and the negated value then. A fall is a reset ledger, and adds nothing.

    A series with no past rises by its whole value if its namespace was known already, or if all its jobs are
    from the last hour. Otherwise it is adopted history.
    """
    both = either([now, labelled(f"-{then}", "past", "true")])
    counts = either(
        [f"group by ({SERIES}) ({WAS_KNOWN})", f"max by ({SERIES}) ({FIRST_CREATED} > bool time() - 3600)"]
    )
    return (
        f"clamp_min(sum without (past) ({nested(both)}), 0)\n* on ({SERIES}) group_left () ({nested(counts)})"
    )


def in_one_spelling(series: str) -> str:
    """Prometheus 3 spells le="60" as "60.0"."""
    return (
        f'max by ({LABELS}) (label_replace(label_replace({nested(series)}, "spelling", "$1", "le", '
        '"(.*)"), "le", "$1", "le", "(.+)[.]0"))'
    )


def timely_rise() -> str:
    """Of finished jobs, less what was caught up after over an hour, whose time nobody knows."""
    ends = MAX + '{counter=~"failed|successful"}'
    once = f"max by ({SERIES}, counter)"
    now = f"{once} ({nested(present(ends, either([counter('successful'), counter('failed')])))})"
    late = f"{last(ends)}\nunless {last(ends, '1h')}"
    return f"{rise(now, f'{once} ({nested(before(ends))})')}\nunless on ({SERIES}, counter) ({nested(late)})"


def held_time(prefix: str, metric: str, account: str, is_new: str) -> tuple[Rule, Rule]:
    """Held time keeps its cost labels, whatever they are called, and loses the labels of the scrape.

    A series with no past rises by its whole value only if its `account` as a whole has risen by as much. So a
    label of the scrape that changes, and that the list here lacks, replays no history.
    """
    name = f"{prefix}:{metric.removesuffix('_total')}"
    scraped = f"max without (instance, pod, container, endpoint, service, namespace, job) ({metric})"
    now = f"({nested(present(f'{name}:max', scraped))})"
    then = either(
        [f"sum by ({account}) ({last(f'{name}:max')})", f"0 * group by ({account}) ({nested(is_new)})"]
    )
    in_all = f"1 + max by ({account}) (sum by ({account}, instance) ({metric}))\n- ({nested(then)})"
    known = nested(f"{now}\n- ({nested(before(f'{name}:max'))}), 0")
    new = nested(f"{now}\n<= on ({account}) group_left () ({nested(in_all)})")
    return record(f"{name}:max", scraped), record(f"{name}:rise", f"clamp_min({known})\nor ({new})")


def rules() -> list[Rule]:
    others = "training_other_accelerator_held_seconds_total"
    of_jobs, rise_of_jobs = held_time(
        "job_namespace_queue",
        "training_jobs_accelerator_held_seconds_total",
        SERIES,
        either([WAS_KNOWN, f"{FIRST_CREATED} > time() - 3600"]),
    )
    of_others, rise_of_others = held_time(
        "job_namespace_owner", others, "cluster, job_namespace", f"{others} and on (cluster) {WAS_KNOWN}"
    )
    return [
        record(MAX, f"max by ({LABELS}) ({nested(EVERY_TOTAL)})"),
        of_jobs,
        of_others,
        record(EVALUATED, "vector(time())"),
        record(RISE, rise(in_one_spelling(present(MAX, EVERY_TOTAL)), in_one_spelling(before(MAX)))),
        record(TIMELY, timely_rise()),
        rise_of_jobs,
        rise_of_others,
        record(
            "job_namespace_framework:training_jobs_running:max",
            f'max by ({SERIES}) (training_jobs_current{{state="running"}})',
        ),
        record(FAILED, f'sum by (cluster, job_namespace) (sum_over_time({TIMELY}{{counter="failed"}}[1h]))'),
        record(FINISHED, f"sum by (cluster, job_namespace) (sum_over_time({TIMELY}[1h]))"),
    ]
