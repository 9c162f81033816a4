"""Which jobs need attention, which failed, and what one of them went through."""

from grafana_foundation_sdk.builders import dashboard

from dashboards.source import parts
from dashboards.source.parts import SELECTED, lines, listing, timeline, with_link

JOB = "cluster, job_namespace, framework, job_name"
ONE_JOB = f'{SELECTED},job_name="$job_name"'
QUEUES = f"topk by ({JOB}) (1, max by ({JOB}, queue) (training_job_info{{{SELECTED}}}))"
HEADINGS = {"job_namespace": "Namespace", "job_name": "Job", "framework": "Framework"}
TIMELINE_URL = (
    "/d/training-jobs-jobs?${__url_time_range}&${datasource:queryparam}&${cluster:queryparam}"
    "&var-namespace=${__data.fields.Namespace}"
    "&var-framework=${__data.fields.Framework}&var-job_name=${__data.fields.Job}"
)


def attention() -> str:
    """A job with several kinds of accelerator shows the one that it has most of."""
    problems = f"max by ({JOB}, problem, reason) (training_job_problem{{{SELECTED}}})"
    held = f"max by ({JOB}) (training_job_accelerators{{{SELECTED}}})"
    return f"{problems} * on ({JOB}) group_left {held} or 0 * {problems}"


def in_line() -> str:
    """The value is when the job was created, in milliseconds."""
    waiting = f"max by ({JOB}, reason) (training_job_waiting{{{SELECTED}}})"
    created = f"max by ({JOB}) (training_job_created_timestamp_seconds{{{SELECTED}}})"
    return f"1000 * {waiting} * on ({JOB}) group_left (queue) {QUEUES} * on ({JOB}) group_left () {created}"


def demand() -> str:
    asked = f"max by ({JOB}, resource) (training_job_requested_accelerators{{{SELECTED}}})"
    queued = f"{asked} * on ({JOB}) group_left (queue) {QUEUES}"
    return f"sum by (queue, resource) ({queued} and on ({JOB}) training_job_waiting)"


def of_one_job(metric: str, by: str = "") -> str:
    return f"max by (cluster, job_namespace, {by}) ({metric}{{{ONE_JOB}}})"


def build() -> dashboard.Dashboard:
    about = "Training jobs with a problem, recent failures, and one job's timeline."
    board = parts.with_job_variables(
        parts.new_dashboard("training-jobs-jobs", "Training jobs / Jobs", about, "now-6h")
    )
    names = f"label_values(training_job_info{{{SELECTED}}}, job_name)"
    board.with_variable(parts.variable("job_name", "Job", names, several=False))

    needing_attention = listing(
        "Jobs that need attention",
        "A row for each problem at the end of the time range. Most accelerators held first.",
        attention(),
        HEADINGS | {"problem": "Problem", "reason": "Reason", "Value": "Accelerators held"},
    )
    recent_failures = listing(
        "Failures and interruptions",
        "Failures and interruptions in the time range, each with the replica that went first.",
        f"1000 * {parts.incidents()}",
        HEADINGS
        | {
            "type": "Type",
            "cause": "Cause",
            "failed_pod": "Pod",
            "failed_node": "Node",
            "exit_code": "Exit code",
            "Value": "When",
        },
        "dateTimeFromNow",
    )
    waiting = listing(
        "Jobs that wait in line",
        "For a queue's Quota, for an AdmissionCheck, or for room for their whole Gang. That is no problem.",
        in_line(),
        HEADINGS | {"queue": "Queue", "reason": "Waits for", "Value": "Created"},
        "dateTimeFromNow",
    )
    hung = listing(
        "Hung jobs",
        "They run, and their GPUs have stopped moving memory. Needs dcgm-exporter.",
        f"max by ({JOB}) (job_name:training_job_accelerators:hung{{{SELECTED}}})",
        HEADINGS | {"Value": "Accelerators held"},
    )
    states = timeline(
        "State",
        "The state that the job's status gives.",
        of_one_job("training_job_state", "state"),
        "{{state}}",
    )
    replicas = {
        f"{which} ({{{{job_namespace}}}})": of_one_job(f"training_job_{which}_replicas")
        for which in ("desired", "required", "running")
    }
    usage = {
        "{{resource}}": of_one_job("training_job_accelerators", "resource"),
        "container restarts": of_one_job("training_job_container_restarts"),
    }
    return parts.lay_out(
        board,
        {
            "All jobs": [
                with_link(panel, "Job", "Show its timeline", TIMELINE_URL)
                for panel in (needing_attention, hung, waiting, recent_failures)
            ],
            "Queues": [
                lines(
                    "Demand by queue",
                    "What the jobs that wait in line ask for.",
                    {"{{queue}}, {{resource}}": demand()},
                    stacked=True,
                ).span(24)
            ],
            "Timeline of $job_name": [
                parts.with_outcome_colours(states),
                timeline(
                    "Problems and waiting",
                    "What its pods and its queue show.",
                    of_one_job("training_job_problem", "problem, reason")
                    + f" or label_replace({of_one_job('training_job_waiting', 'reason')}, "
                    + '"problem", "waiting", "", "")',
                    "{{problem}}: {{reason}}",
                ),
                lines("Replicas", "An elastic job requires fewer than it desires.", replicas),
                lines("Accelerators held and container restarts", "Summed over its pods.", usage),
            ],
        },
    )
