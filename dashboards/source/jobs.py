"""Which jobs need attention, which failed, and what one of them went through."""

from grafana_foundation_sdk.builders import dashboard

from dashboards.source import parts
from dashboards.source.parts import SELECTED, lines, listing, timeline, with_link

JOB = "job_namespace, framework, job_name"
ONE_JOB = f'{SELECTED},job_name="$job_name"'
HEADINGS = {"job_namespace": "Namespace", "job_name": "Job", "framework": "Framework"}
TIMELINE_URL = (
    "/d/training-jobs-jobs?${__url_time_range}&${datasource:queryparam}&var-namespace=${__data.fields.Namespace}"
    "&var-framework=${__data.fields.Framework}&var-job_name=${__data.fields.Job}"
)


def attention() -> str:
    problems = f"max by ({JOB}, problem, reason) (training_job_problem{{{SELECTED}}})"
    held = f"sum by ({JOB}) (max by ({JOB}, resource) (training_job_accelerators{{{SELECTED}}}))"
    return f"{problems} * on ({JOB}) group_left {held} or 0 * {problems}"


def failures() -> str:
    """The value is when the job finished, in milliseconds; NaN if it was deleted before any scrape."""
    labels = f"{JOB}, cause, failed_pod, failed_node, exit_code"
    failed = f"max by ({labels}) (max_over_time(training_job_failure_info{{{SELECTED}}}[$__range]))"
    finished = (
        f"max by ({JOB}) (max_over_time(training_job_completion_timestamp_seconds{{{SELECTED}}}[$__range]))"
    )
    return f"{failed} * on ({JOB}) group_left () (1000 * {finished}) or NaN * {failed}"


def of_one_job(metric: str, by: str = "") -> str:
    return f"max by (job_namespace, {by}) ({metric}{{{ONE_JOB}}})"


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
        "Recent failures",
        "Failures reported in the time range, each with the first pod to fail. Each is reported for an hour.",
        failures(),
        HEADINGS
        | {
            "cause": "Cause",
            "failed_pod": "Pod",
            "failed_node": "Node",
            "exit_code": "Exit code",
            "Value": "Finished",
        },
        "dateTimeFromNow",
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
                for panel in (needing_attention, recent_failures)
            ],
            "Timeline of $job_name": [
                parts.with_outcome_colours(states),
                timeline(
                    "Problems",
                    "What its pods show.",
                    of_one_job("training_job_problem", "problem, reason"),
                    "{{problem}}: {{reason}}",
                ),
                lines("Replicas", "An elastic job requires fewer than it desires.", replicas),
                lines("Accelerators held and container restarts", "Summed over its pods.", usage),
            ],
        },
    )
