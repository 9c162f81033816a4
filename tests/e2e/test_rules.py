"""Each alert fires when it should and stays quiet when it should, by promtool."""

import re

import pytest
import yaml

from testbed.monitoring import RULES
from testbed.processes import ROOT
from tests.e2e import test_failure_alerts
from tests.e2e.chart import rendered
from tests.e2e.promtool import expecting, firing, notification, promtool

ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}
JOB = 'job_namespace="ml",framework="pytorch"'
OWN = 'namespace="own",job="exporter"'


def totals(failed, successful, pod="a", first_created=-1e6):
    """In promtool's notation, a sample a minute: `3x9` is ten samples of 3, and `_x9` nine of none."""
    labels = f'{{{JOB},pod="{pod}"}}'
    return {
        f"training_jobs_failed_total{labels}": failed,
        f"training_jobs_successful_total{labels}": successful,
        f"training_jobs_created_total{labels}": failed,
        f"training_jobs_first_created_timestamp_seconds{labels}": f"{first_created:.0f}x300",
    }


def problem(values, reason="ImagePullBackOff", pod="a"):
    return {
        f'training_job_problem{{{JOB},job_name="j",problem="partial",reason="{reason}",pod="{pod}"}}': values
    }


def held(count, resource="nvidia.com/gpu"):
    return {f'training_job_accelerators{{{JOB},job_name="j",resource="{resource}"}}': f"{count}x90"}


def own(name, values, labels=""):
    return {f"training_exporter_{name}{{{OWN}{labels}}}": values}


def gpus(*readings, name="DCGM_FI_DEV_MEM_COPY_UTIL", labels="", count=0):
    """A running job with a pod for each GPU."""
    series = held(count or len(readings)) | {
        f'training_job_state{{{JOB},job_name="j",state="running"}}': "1x90"
    }
    for number, values in enumerate(readings):
        series[f'training_job_pod_info{{{JOB},job_name="j",job_pod="j-{number}"}}'] = "1x90"
        series[f'{name}{{gpu="0",{labels or PLAIN}pod="j-{number}"}}'] = values
    return series


PLAIN = 'namespace="ml",'
RENAMED = 'namespace="gpu-operator",pod="dcgm",exported_namespace="ml",exported_'
STOPS = "40x19 0x70"
HUNG = "TrainingJobHung"
LARGE = "TrainingLargeJobStuck"
NODE = "TrainingNodeSuspect"
LEADS = own("leader", "1x300")
RATE = "TrainingJobFailureRateHigh"

# Name: (alert, series, minutes at which it fires, minutes at which it is quiet)
CASES = {
    "a burst": (RATE, totals("10x29 15x100", "90x29 100x100"), [36, 85], [29, 33, 95]),
    "four failures": (RATE, totals("0x29 4x100", "0x130"), [], [40]),
    "exactly a quarter": (RATE, totals("0x29 5x100", "0x29 15x100"), [], [40]),
    "adopted history": (RATE, totals("_x30 80x100", "_x30 3x100"), [], [40, 100]),
    "born with its failures": (RATE, totals("_x30 6x100", "_x30 0x100", first_created=1700), [40], [100]),
    "a new pod": (
        RATE,
        totals("50x29 stale", "1x29 stale") | totals("_x33 50x100", "_x33 1x100", "b"),
        [],
        [40, 60],
    ),
    "failures between pods": (
        RATE,
        totals("50x29 stale", "1x29 stale") | totals("_x60 56x50", "_x60 1x50", "b"),
        [70],
        [],
    ),
    "a lagging second pod": (
        RATE,
        totals("0x29 4 stale 4x50", "0x90") | totals("0x90", "0x90", "b"),
        [],
        [45],
    ),
    "a reset ledger": (RATE, totals("500x29 40x100", "900x29 2x100"), [], [40, 80]),
    "failures after a reset": (RATE, totals("500x29 40x9 46x50", "900x29 2x60"), [50], [39]),
    "successes after a reset": (RATE, totals("500x29 40x9 46x50", "900x29 2x9 102x50"), [], [50]),
    "catching up after hours": (RATE, totals("0x9 stale _x190 9x50", "0x9 stale _x190 0x50"), [], [215]),
    "preemptions": (
        RATE,
        totals("0x90", "0x90") | {f'training_jobs_transitions_total{{{JOB},to="suspended"}}': "0+9x90"},
        [],
        [60],
    ),
    "a lasting problem": ("TrainingJobStuck", problem("1x60 stale"), [31, 60], [25, 66]),
    "a passing problem": ("TrainingJobStuck", problem("1x15 stale"), [], [15, 35]),
    "a flipping reason and a new pod": (
        "TrainingJobStuck",
        problem("1x9 stale 1x9 stale")
        | problem("_x10 1 stale", "ErrImagePull")
        | problem("_x23 1x30", pod="b"),
        [35],
        [],
    ),
    "a stuck node's worth": ("TrainingJobsStuckHoldingAccelerators", problem("1x90") | held(8), [45], [30]),
    "one stuck accelerator": ("TrainingJobsStuckHoldingAccelerators", problem("1x90") | held(1), [], [60]),
    "healthy accelerators": ("TrainingJobsStuckHoldingAccelerators", held(64), [], [60]),
    "a long queue": (
        "TrainingJobStuck",
        {f'training_job_waiting{{{JOB},job_name="j",reason="Gang"}}': "1x90"},
        [],
        [80],
    ),
    "two problems of one job": (
        "TrainingJobStuck",
        problem("1x60") | {name.replace("partial", "crash_looping"): "1x60" for name in problem("")},
        [40],
        [],
    ),
    "a large job": (LARGE, problem("_x20 1x60") | held(64), [32, 70], [28]),
    "a large job that flaps": (LARGE, problem("1x4 stale " * 9) | held(64), [16], []),
    "a large job that starts": (LARGE, problem("1x24 stale", "ContainerCreating") | held(256), [], [24, 32]),
    "a large job whose start is stuck": (
        LARGE,
        problem("1x19 stale", "ContainerCreating")
        | problem("_x20 1x40 stale", "PodInitializing")
        | held(256),
        [31, 60],
        [27, 66],
    ),
    "a job that is not quite large": (LARGE, problem("1x60") | held(63), [], [50]),
    "slices of 63 cards": (LARGE, problem("1x60") | held(441, "nvidia.com/mig-1g.10gb"), [], [50]),
    "slices of 64 cards": (LARGE, problem("1x60") | held(224, "nvidia.com/mig-2g.20gb"), [50], []),
    "many time slices": (LARGE, problem("1x60") | held(96, "nvidia.com/gpu.shared"), [], [50]),
    "a hang": (HUNG, gpus(STOPS, STOPS), [54, 80], [48]),
    "a hang under the new names": (
        HUNG,
        gpus("0.4x19 0x70", name="DCGM_FI_DEV_MEMORY_UTIL_RATIO", labels=RENAMED),
        [54],
        [48],
    ),
    "one GPU that works": (HUNG, gpus(STOPS, "3x90"), [], [80]),
    "a young job": (HUNG, gpus("_x40 0x50"), [75], [65]),
    "a hang with a silent node": (HUNG, gpus(STOPS, STOPS, count=3), [60], []),
    "too few GPUs to tell": (HUNG, gpus(STOPS, count=2), [], [60]),
    "a MIG slice that always reads 0": (HUNG, gpus("0x90", labels=PLAIN + 'GPU_I_ID="1",'), [], [60]),
    "a MIG slice that hangs": (
        HUNG,
        gpus("0x90", name="DCGM_FI_PROF_DRAM_ACTIVE", labels=PLAIN + 'GPU_I_ID="1",'),
        [60],
        [],
    ),
    "a day in line": (
        "TrainingJobWaitingLong",
        {f'training_job_waiting_since_timestamp_seconds{{{JOB},job_name="j"}}': "-84600x60 stale"},
        [31],
        [29, 66],
    ),
    "a suspect": (NODE, {'training_node_suspect{failed_node="x"}': "_x10 1x20 stale"}, [11, 32], [9, 36]),
    "a fault that lasts through a change of reason and of leader": (
        "TrainingNodeFaulty",
        {
            'training_node_fault{failed_node="x",reason="NotReady",pod="a"}': "_x10 1x15 stale",
            'training_node_fault{failed_node="x",reason="XidError",pod="b"}': "_x27 1x30 stale",
        },
        [41, 57],
        [39, 62],
    ),
    "a reboot": (
        "TrainingNodeFaulty",
        {'training_node_fault{failed_node="x"}': "_x10 1x20 stale"},
        [],
        [30, 41],
    ),
    "a gap": (
        "TrainingExporterHistoryGap",
        LEADS | own("history_gaps_total", "2x19 3x60", ',kind="TFJob"'),
        [21, 45],
        [19, 55],
    ),
    "a gap after hours of outage": (
        "TrainingExporterHistoryGap",
        own("history_gaps_total", "2x9 stale _x109 3x60", ',kind="TFJob"'),
        [121, 145],
        [119, 155],
    ),
    "a standby takes over": (
        "TrainingExporterHistoryGap",
        own("leader", "1x9 0x2 1x30") | own("history_gaps_total", "2x9 0x2 2x30", ',kind="TFJob"'),
        [],
        [15],
    ),
    "a meter that stalls": (
        "TrainingExporterMeterBehind",
        own("meter_lag_seconds", "9x9 60+60x30"),
        [28],
        [9, 22],
    ),
    "a meter on an old etcd": (
        "TrainingExporterMeterBehind",
        own("meter_lag_seconds", "10+60x5 " * 5),
        [],
        [29],
    ),
    "a clock that was ahead": (
        "TrainingExporterMeterBehind",
        own("meter_lag_seconds", "9x9 -86400x30"),
        [17],
        [12],
    ),
    "a refused update": (
        "TrainingExporterUpdateRefused",
        own("ledger_refused_postings_total", "1x9 2x90", ',subject="usage"'),
        [11, 60],
        [9, 75],
    ),
    "no target": ("TrainingExporterDown", own("leader", "1x9 stale"), [16, 100], [9, 12]),
    "one of two exporters gone": (
        "TrainingExporterDown",
        LEADS | {'training_exporter_leader{job="other"}': "1x9 stale"},
        [16],
        [9],
    ),
    "only standbys": ("TrainingExporterNoLeader", own("leader", "1x9 0x20"), [16], [12]),
    "a leader and a standby": (
        "TrainingExporterNoLeader",
        LEADS | own("leader", "0x30", ',pod="b"'),
        [],
        [20],
    ),
    "no commits": (
        "TrainingExporterCommitsStalled",
        own("ledger_pending_seconds", "4x9 60+60x9"),
        [12],
        [9, 11],
    ),
    "forbidden": (
        "TrainingExporterWatchBroken",
        own("watch_status", "1x30", ',status="forbidden"'),
        [11],
        [5],
    ),
    "not installed": (
        "TrainingExporterWatchBroken",
        own("watch_status", "1x30", ',status="absent"'),
        [],
        [20],
    ),
    "silence": (
        "TrainingExporterWatchStale",
        own("last_sync_timestamp_seconds", "0+60x20 1200x20"),
        [32],
        [20, 27],
    ),
    "a growing ledger": (
        "TrainingExporterLedgerNearlyFull",
        own("ledger_bytes", "780000x19 790000x20"),
        [31],
        [19],
    ),
    "a new ledger": (
        "TrainingExporterLedgerNew",
        own("ledger_created_timestamp_seconds", "-99999x9 600x60"),
        [11],
        [9, 45],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_alert(tmp_path, case):
    alert, series, loud, quiet = CASES[case]
    checks = [expecting(firing(alert), minute, int(minute in loud)) for minute in loud + quiet]
    promtool(tmp_path, series, promql_expr_test=checks)


def test_held_time_rises_exactly_for_each_team_across_pods(tmp_path):
    def held_by(team, pod, more=""):
        labels = f'{JOB},label_team="{team}",instance="{pod}"{more}'
        return f"training_jobs_accelerator_held_seconds_total{{{labels}}}"

    rule = "job_namespace_queue:training_jobs_accelerator_held_seconds:rise"
    rise = ("sum_over_time(" + rule + '{{label_team="{}"}}[1d])').format
    series = totals("0x90", "0x90") | {
        held_by("old", "a"): "9000+60x20 stale",
        held_by("old", "b"): "_x30 10800+60x30",
        held_by("new", "b"): "_x40 30+60x20",
    }
    promtool(
        tmp_path,
        series,
        promql_expr_test=[expecting(rise("old"), 60, 3600), expecting(rise("new"), 60, 1230)],
    )
    series = totals("0x90", "0x90") | {
        held_by("old", "a", ',hash="1"'): "9000+60x20 stale",
        held_by("old", "b", ',hash="2"'): "_x21 10260+60x39",
    }
    promtool(tmp_path, series, promql_expr_test=[expecting(rise("old"), 60, 3540)])


def test_a_respelled_bucket_bound_replays_nothing(tmp_path):
    bucket = f'training_jobs_wait_seconds_bucket{{{{{JOB},le="{{}}"}}}}'.format
    series = totals("0x90", "0x90") | {bucket("60"): "900+1x29", bucket("60.0"): "_x30 930+1x30"}
    rise = 'sum_over_time(job_namespace_framework:training_jobs:rise{le="60"}[1d])'
    promtool(tmp_path, series, promql_expr_test=[expecting(rise, 60, 60)])


def test_the_rules_name_every_stored_metric_and_match_none_by_pattern():
    listed = re.findall(
        r"^\| `(training_jobs_\w+)` \| (counter|histogram)",
        (ROOT / "docs/metrics.md").read_text(),
        re.MULTILINE,
    )
    stored = {
        name + part
        for name, kind in listed
        for part in ([""] if kind == "counter" else ["_bucket", "_sum", "_count"])
    }
    rules = {rule.get("record"): rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    for rule in (rules[f"job_namespace_framework:training_jobs:{what}"] for what in ("max", "rise")):
        assert stored - set(re.findall(r"training_jobs_\w+", rule["expr"])) == {
            "training_jobs_accelerator_held_seconds_total"
        }
    for path in (RULES, *(ROOT / "dashboards").glob("*.json")):
        assert "__name__" not in path.read_text()


def test_a_stuck_job_is_named_with_its_problem_and_reason(tmp_path):
    labels = {"job_namespace": "ml", "framework": "pytorch", "job_name": "j", "problem": "partial"}
    expected = notification(
        "TrainingJobStuck",
        40,
        labels | {"reason": "ImagePullBackOff", "severity": "warning", "namespace": "ml"},
        summary="Training job ml/j is stuck: partial (ImagePullBackOff).",
        description="The job has had this problem for 30 minutes or more. It holds 8 of nvidia.com/gpu. "
        "To see why, run: kubectl training explain -n ml j",
    )
    promtool(tmp_path, problem("1x60") | held(8), alert_rule_test=[expected])


def test_a_faulty_node_is_named_with_its_reason(tmp_path):
    expected = notification(
        "TrainingNodeFaulty",
        40,
        {"failed_node": "gpu-1", "severity": "warning"},
        summary="Node gpu-1 has been faulty for 30 minutes: NotReady.",
        description="For the fault and the jobs on the node, run: kubectl training nodes",
    )
    series = {
        'training_node_fault{failed_node="gpu-1",reason="NotReady"}': "1x60",
        'training_node_fault{failed_node="gpu-2",reason="XidError"}': "_x30 1x30",
    }
    promtool(tmp_path, series, alert_rule_test=[expected])


PLACED = {
    f'training_job_pod_info{{{JOB},job_name="j",job_pod="{pod}",job_node="{node}"}}': "1x60"
    for pod, node in enumerate(("gpu-1", "gpu-1", "gpu-2"))
}
LOST = {f'training_job_incident_timestamp_seconds{{{JOB},job_name="j",failed_node="gpu-3"}}': "60x60"}
FAULTY = {f'training_node_fault{{failed_node="{node}"}}': "1x60" for node in ("gpu-2", "gpu-9")}


@pytest.mark.parametrize(
    ("evidence", "nodes"),
    [
        ({}, ""),
        (PLACED, "Its nodes include gpu-1, gpu-2. "),
        (PLACED | LOST, "It last lost a replica on node gpu-3. "),
        (PLACED | LOST | FAULTY, "Faulty nodes: gpu-2. "),
    ],
)
def test_the_page_for_a_large_job_names_its_problem_reason_and_node(tmp_path, evidence, nodes):
    expected = notification(
        LARGE,
        20,
        {
            "job_namespace": "ml",
            "framework": "pytorch",
            "job_name": "j",
            "severity": "critical",
            "namespace": "ml",
        },
        summary="Training job ml/j holds 64 accelerators, and is stuck: partial (ImagePullBackOff).",
        description=f"The job has had a problem for 10 minutes or more. It holds 64 of nvidia.com/gpu. "
        f"{nodes}To see why, run: kubectl training explain -n ml j",
    )
    series = problem("1x17 stale 1x20") | problem("_x18 1 stale", "ErrImagePull") | held(64) | evidence
    promtool(tmp_path, series, alert_rule_test=[expected])


@pytest.mark.parametrize(
    ("info", "path"),
    [
        ({f'training_job_info{{{JOB},job_name="j",uid="12-ab"}}': "1x30"}, "/jobs/ml/12-ab"),
        ({}, "/jobs?namespace=ml&q=j"),
    ],
)
def test_an_alert_links_to_its_jobs_page(tmp_path, info, path):
    [resource] = rendered(
        "PrometheusRule", prometheusRule={"enabled": True, "pagesUrl": "https://example.com/training/"}
    )
    expected = notification(
        LARGE,
        20,
        {
            "job_namespace": "ml",
            "framework": "pytorch",
            "job_name": "j",
            "severity": "critical",
            "namespace": "ml",
        },
        summary="Training job ml/j holds 64 accelerators, and is stuck: partial (ImagePullBackOff).",
        description="The job has had a problem for 10 minutes or more. It holds 64 of nvidia.com/gpu. "
        "To see why, run: kubectl training explain -n ml j",
        page_url=f"https://example.com/training{path}",
    )
    promtool(tmp_path, problem("1x30") | held(64) | info, resource["spec"], alert_rule_test=[expected])


@pytest.mark.parametrize(
    "holder", ['training_accelerators{use="other"}', f'training_job_accelerators{{{JOB},job_name="j"}}']
)
def test_a_gap_says_how_many_accelerators_were_held_when_it_began(tmp_path, holder):
    series = own("history_gaps_total", "2x19 stale _x49 3x30", ',kind="Pod"') | {
        holder: "8x9 96x9 stale _x49 4x30"
    }
    expected = notification(
        "TrainingExporterHistoryGap",
        80,
        {"namespace": "own", "job": "exporter", "kind": "Pod", "severity": "info"},
        summary="exporter could not resume its watch of Pod where it had stopped.",
        description="Jobs that came and went during the gap are not counted, so counts for that time may be "
        "low. When it began, 96 accelerators were held.",
    )
    promtool(tmp_path, series, alert_rule_test=[expected])


def test_rises_add_up_exactly_across_pods_outages_and_new_series(tmp_path):
    series = totals("100+1x20 stale", "0x20 stale") | totals("_x150 130+1x20 150x30", "_x150 0x50", "b")
    series[f'training_jobs_accelerator_seconds_total{{{JOB},outcome="failed"}}'] = "_x160 7200x40"
    rise = 'sum_over_time(job_namespace_framework:training_jobs:rise{{counter="{}"}}[1d])'.format
    promtool(
        tmp_path,
        series,
        promql_expr_test=[
            expecting(rise("failed"), 190, 50),
            expecting(rise("accelerator_seconds"), 190, 7200),
        ],
    )


@pytest.mark.parametrize("alert", ALERTS)
def test_every_alert_has_a_severity_a_summary_a_runbook_section_and_both_kinds_of_case(alert):
    assert ALERTS[alert]["labels"]["severity"] in ("info", "warning", "critical")
    assert ALERTS[alert]["annotations"]["summary"]
    assert ALERTS[alert]["annotations"]["description"]
    assert ALERTS[alert]["annotations"]["runbook"] == f"docs/runbook.md#{alert.lower()}"
    assert f"\n## {alert}\n" in (ROOT / "docs/runbook.md").read_text()
    if not any(alert in alerts for _, at in test_failure_alerts.CASES.values() for alerts in at.values()):
        assert any(case[0] == alert and case[2] for case in CASES.values())
        assert any(case[0] == alert and case[3] for case in CASES.values())


def test_a_scrape_that_is_stored_between_two_rules_counts_once(tmp_path):
    rules = yaml.safe_load(RULES.read_text())
    # These rules run first, and still see the scrape before.
    for rule in rules["groups"][0]["rules"]:
        if re.search(r"(training_jobs|held_seconds):max$", rule.get("record", "")):
            rule["expr"] = re.sub(r"training_\w+", r"\g<0> offset 1m", rule["expr"])
    series = totals("_x3 2x3 9x9", "_x3 0x13", first_created=0) | {
        f"training_jobs_accelerator_held_seconds_total{{{JOB}}}": "_x3 0x3 60x9",
        'training_other_accelerator_held_seconds_total{job_namespace="ml"}': "_x3 0x3 30x9",
    }
    expected = {
        'job_namespace_framework:training_jobs:rise{counter="failed"}': 9,
        "job_namespace_framework:training_jobs_finished:timely_rise": 9,
        "job_namespace_queue:training_jobs_accelerator_held_seconds:rise": 60,
        "job_namespace_owner:training_other_accelerator_held_seconds:rise": 30,
    }
    checks = [expecting(f"sum_over_time({rise}[1h])", 12, total) for rise, total in expected.items()]
    promtool(tmp_path, series, rules, promql_expr_test=checks)
