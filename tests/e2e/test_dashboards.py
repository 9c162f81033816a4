"""What the dashboards would show: a real Prometheus's answers, through Grafana's library."""

import itertools
import json
import os
import re
import time

import pytest

from testbed import kinds
from testbed.demo import fleet
from testbed.demo.stories import NAMESPACES, STORIES
from testbed.exporter import COUNTERS
from testbed.monitoring import Prometheus
from testbed.processes import ROOT, run, wait_for
from testbed.traffic import Traffic
from tests.e2e.chart import DASHBOARDS, rendered
from tests.e2e.team import eventually

RANGES = ("5m", "30d")
DAY = 86400


@pytest.fixture
def monitor(tmp_path, request):
    def start(exporter, **options):
        prometheus = Prometheus(tmp_path, [exporter.port], **options)
        request.addfinalizer(prometheus.stop)
        return prometheus

    return start


def follow(prometheus, link, boards=None):
    """What each panel shows, by its title."""
    asked = {"prometheus": prometheus.url, "dashboards": boards or list(DASHBOARDS.values()), "link": link}
    folder = ROOT / ".dev/grafana"
    env = os.environ | {
        "NODE_PATH": str(folder / "node_modules"),
        "NODE_COMPILE_CACHE": str(folder / "compiled"),
    }
    return json.loads(run("node", ROOT / "testbed/grafana/show.js", input=json.dumps(asked), env=env))


def show(prometheus, name, since, more="", boards=None):
    return follow(prometheus, f"/d/training-jobs-{name}?from=now-{since}{more}", boards)


def tile(panel):
    [only] = panel
    return only["text"], only["colour"]


def counters(shown):
    return {name: tile(shown[name.capitalize()])[0] for name in COUNTERS}


def expect_banners(prometheus, *expected):
    """A scrape has one second, and on a busy machine some fail."""
    for name, since in itertools.product(DASHBOARDS, RANGES):
        eventually(lambda name=name, since=since: tile(show(prometheus, name, since)[""]), expected)


def write_past(folder, namespace, days_ago):
    """A failure on each of those days, whose first guess was corrected, as Prometheus would hold it."""
    labels = f'job_namespace="{namespace}",framework="pytorch"'
    rows = []
    for days in days_ago:
        at = int(time.time()) - days * DAY
        rows.append(f'job_namespace_framework:training_jobs:rise{{{labels},counter="failed"}} 1 {at}')
        for kind in ("failure", "interruption"):
            incident = f'{labels},job_name="old-{days}",uid="{days}",type="{kind}"'
            for minute, cause in enumerate(["error"] + ["node"] * 9):
                verdict = f'cause="{cause}",failed_pod="{kind}",failed_node="blamed-for-{cause}"'
                rows.append(
                    f"training_job_incident_timestamp_seconds{{{incident},{verdict}}} {at} {at + 60 * minute}"
                )
    (folder / "past").write_text("\n".join([*rows, "# EOF\n"]))
    run("promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "past", folder / "tsdb")


def test_an_incident_is_on_the_first_screen_at_every_range(team, tmp_path, monitor):
    write_past(tmp_path, team.namespace, (31, 29, 2))
    prometheus = monitor(team.start())
    team.job("good").succeed().delete()
    team.job("alive", roles={"Master": 1}).run()
    jobs = [team.job(f"bad-{number}", roles={"Master": 1}) for number in range(9)]
    pods = [job.pod("Master", node="gpu-1").running() for job in jobs]
    for job in jobs:
        job.run()
    team.expect_value("training_job_running_replicas", 9)
    time.sleep(1)
    for job, pod in zip(jobs, pods, strict=True):
        pod.exited(137, "OOMKilled")
        job.fail()
    team.expect_value("training_jobs_interruptions_total", 9)
    causes = 'sum(sum_over_time(job_namespace_framework:training_jobs:rise{counter="failure_causes"}[5m]))'
    wait_for(lambda: prometheus.query(f"{causes} == 9"), "the causes")

    for since, earlier in {"5m": [], "30d": ["old-2", "old-29"]}.items():
        shown, failed = show(prometheus, "overview", since), 9 + len(earlier)
        assert tile(shown[""]) == ("Counting", "green")
        assert list(counters(shown).values()) == ["11", "1", str(failed), "1", "0"]
        assert (tile(shown["Failed"])[1], tile(shown["Restarted"])[1]) == ("red", "text")
        assert (shown["Failure rate"][0]["name"], *tile(shown["Failure rate"])) == (
            team.namespace,
            "90%",
            "red",
        )
        assert tile(shown["Failures in a row"]) == ("9", "red")
        assert [(one["name"], one["last"]) for one in shown["Failure rate over time"]] == [
            (team.namespace, "90%")
        ]
        assert {one["name"]: one["sum"] for one in shown["Jobs finished"]} == {
            "failed": failed,
            "successful": 1,
        }
        assert [(one["name"], one["text"]) for one in shown["Failure causes"]] == [("oom", "9")]
        rows = {row["Job"]: row for row in shown["Failed jobs"]}
        assert sorted(row["Job"] for row in shown["Failed jobs"]) == [job.name for job in jobs] + earlier
        assert [rows["bad-0"][heading] for heading in ("Cause", "Pod", "Node", "Exit code")] == [
            "oom",
            "bad-0-master-0",
            "gpu-1",
            "137",
        ]

    assert (rows["old-2"]["Cause"], rows["old-2"]["Node"]) == ("node", "blamed-for-node")
    timeline = follow(prometheus, rows["bad-0"]["link"])
    assert "failed" in [one["name"] for one in timeline["State"]]
    # An interruption that a job failed of is not listed again.
    interrupted = sorted((row["Job"], row["Cause"]) for row in timeline["Interruptions"])
    assert interrupted == [("old-2", "node"), ("old-29", "node")]
    assert follow(prometheus, rows["old-2"]["link"])["State"] == []

    def colours(**thresholds):
        [config_map] = rendered("ConfigMap", dashboards={"enabled": True}, prometheusRule=thresholds)
        shown = show(prometheus, "overview", "5m", boards=[*map(json.loads, config_map["data"].values())])
        return [tile(shown[title])[1] for title in ("Failure rate", "Failures in a row")]

    lenient = {"ratio": 0.95}
    assert colours(failureRate=lenient) == ["green", "red"]
    assert colours(failureRate={"namespaces": {"other": lenient}}, keepFailing={"failures": 10}) == [
        "red",
        "green",
    ]
    assert colours(failureRate={"namespaces": {team.namespace: lenient}}) == ["green", "red"]
    assert colours(failureRate={"namespaces": {team.namespace: {"enabled": False}}}) == ["text", "text"]


def test_an_empty_cluster_has_zeros_and_a_dead_exporter_is_red(team, monitor):
    prometheus = monitor(team.start())
    wait_for(lambda: prometheus.query("cluster:training_job_rules:loaded"), "the rules")
    wait_for(
        lambda: not prometheus.query('training_exporter_watch_status{status="failing"} == 1'), "the watches"
    )
    expect_banners(prometheus, "No training jobs yet", "blue")
    for since in RANGES:
        shown = show(prometheus, "overview", since)
        assert {tile(shown[name.capitalize()]) for name in COUNTERS} == {("0", "text")}

    team.exporter.stop()
    wait_for(lambda: not prometheus.query("training_exporter_leader"), "a failed scrape")
    expect_banners(prometheus, "The exporter is down, or not scraped", "red")
    for since in RANGES:
        assert set(counters(show(prometheus, "overview", since)).values()) == {"-"}
        assert tile(show(prometheus, "health", since)["Broken watches"]) == ("-", "text")


def test_without_the_rules_every_dashboard_says_so(team, monitor):
    team.job("bad").fail()
    prometheus = monitor(team.start(), with_rules=False)
    wait_for(lambda: prometheus.query("training_jobs_failed_total"), "a scrape")
    expect_banners(prometheus, "The recording rules are not loaded", "red")
    for since in RANGES:
        assert set(counters(show(prometheus, "overview", since)).values()) == {"-"}


def test_every_panel_shows_the_demos_last_minutes_at_every_range(lone_team, monitor):
    team = lone_team
    kinds.install(team.api, *kinds.USUAL[1:])
    fleet.set_up(team.api)
    traffic = Traffic(team.api, NAMESPACES, seed=1)
    prometheus = monitor(team.start(cluster_wide=True))
    for story in (*STORIES, *fleet.STORIES):
        traffic.tally.update(story(team.api))
    for _ in range(12):
        traffic.advance()
        time.sleep(0.5)
    shaky = team.job("shaky", roles={"Master": 1}, gpus=1).run()
    traffic.tally["created"] += 1
    pod = shaky.pod("Master").running()
    time.sleep(2)
    pod.exited(1).delete()
    shaky.pod("Master").running()
    # The panel of suspects takes a sample on each whole minute.
    wait_for(lambda: prometheus.query("training_node_suspect"), "a suspect")
    time.sleep(60 - time.time() % 60)

    def blank(name, since):
        shown = show(prometheus, name, since, "&var-job_name=resnet")
        return [title for title, parts in shown.items() if not parts or parts[0].get("empty")]

    assert len(DASHBOARDS) == 4
    for since in RANGES:
        for name in DASHBOARDS:
            # The demo has no dcgm-exporter.
            expected = ["Hung jobs"] if name == "jobs" else []
            eventually(lambda name=name, since=since: blank(name, since), expected)
    assert counters(show(prometheus, "overview", "5m")) == {
        name: str(traffic.tally[name]) for name in COUNTERS
    }


def test_the_first_screen_has_the_counters_and_the_failures():
    above_the_fold = {
        one["title"]
        for one in DASHBOARDS["overview"]["panels"]
        if one["gridPos"]["y"] + one["gridPos"]["h"] <= 20
    }
    assert {*map(str.capitalize, COUNTERS), "Failure rate", "Failed jobs", "Failure causes"} <= above_the_fold


@pytest.mark.parametrize("name", sorted(DASHBOARDS))
def test_a_dashboard_imports_without_edits(name):
    board = DASHBOARDS[name]
    variables = board["templating"]["list"]
    assert "__inputs" not in board
    assert len({variable["id"] for variable in variables}) == len(variables)
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(board)))
    assert used == {variable["name"] for variable in variables}
    for panel in board["panels"]:
        assert panel["type"] == "row" or (
            panel["description"] and panel["datasource"]["uid"] == "${datasource}"
        )
