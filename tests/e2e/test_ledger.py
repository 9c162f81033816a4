"""What others do to the ConfigMap, and to the exporter's rights."""

import base64
import re
import time
import uuid
import zlib

import pytest
import yaml

from testbed import kinds
from testbed.processes import PATIENCE, ROOT, run, wait_for
from testbed.traffic import Traffic
from testbed.workloads import Job, ago
from tests.e2e.team import READ, STATE


def store(team, **content):
    team.api.create(team.ledger.removesuffix("/ledger"), {"metadata": {"name": "ledger"}, **content})


def sealed(body):
    return base64.b64encode(body + zlib.crc32(body).to_bytes(4, "little")).decode()


def test_two_writers_count_as_one(team):
    first, second = team.start(), team.start()
    traffic = Traffic(team.api, [team.namespace], seed=3)
    for _ in range(15):
        traffic.advance()
    team.expect(first, **traffic.tally)
    team.expect(second, **traffic.tally)
    assert sum(
        one.scrape().sum("training_exporter_ledger_commits_total", result="conflict")
        for one in (first, second)
    )


def test_what_another_tool_adds_is_kept(team):
    team.start()
    added = {
        "metadata": {"annotations": {"backup": "daily"}, "labels": {"owner": "ml"}},
        "data": {"note": "mine"},
    }
    team.api.patch(team.ledger, added)
    team.job("one")
    team.expect(created=1)
    stored = team.api.get(team.ledger)
    assert stored["metadata"]["annotations"] == {"backup": "daily"}
    assert stored["metadata"]["labels"] == {
        "owner": "ml",
        "app.kubernetes.io/managed-by": "training-job-exporter",
    }
    assert stored["data"] == {"note": "mine"}
    assert "ownerReferences" not in stored["metadata"]


@pytest.mark.parametrize("replacement", ["none", "blank", "older"])
def test_a_deleted_ledger_is_written_again_from_memory(team, replacement):
    team.start()
    older = team.api.get(team.ledger)["binaryData"]
    team.job("gone").delete()
    team.expect(created=1, deleted=1)
    with team.exporter.frozen():
        team.api.delete(team.ledger)
        if replacement != "none":
            store(team, binaryData=older if replacement == "older" else {})
    team.job("next")
    team.expect(created=2, deleted=1)
    team.expect_log("writing it again from memory")
    team.exporter.stop()
    team.start()
    team.expect(created=2, deleted=1)


def test_an_idle_exporter_notices_that_its_ledger_is_gone(team):
    team.start()
    team.api.delete(team.ledger)
    wait_for(lambda: team.api.exists(team.ledger), "the next commit")


@pytest.mark.parametrize("flags", [[], ["--leader-elect"]])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"binaryData": {"ledger": base64.b64encode(b"TJXL\x01 torn").decode()}}, "is damaged"),
        ({"binaryData": {"ledger": sealed(b"TJXL\x05")}}, "needs a newer release"),
        ({"data": {"settings": "of another program"}}, "is damaged"),
    ],
)
def test_an_unusable_ledger_is_left_untouched(team, content, complaint, flags):
    store(team, **content)
    before = team.api.get(team.ledger)
    assert team.launch(*flags).child.wait(PATIENCE) == 1
    for part in (complaint, f"{team.namespace}/ledger", "scale the exporter to 0"):
        assert part in team.exporter.log
    assert team.api.get(team.ledger) == before


def test_a_ledger_emptied_while_it_runs_stops_it(team):
    team.start()
    team.api.patch(team.ledger, {"binaryData": None})
    team.job("one")
    assert team.exporter.child.wait(PATIENCE) == 1


def test_a_full_config_map_names_the_ways_out_and_loses_nothing(team):
    team.start()
    team.job("first")
    team.expect(created=1)
    with team.exporter.frozen():
        taken = len(base64.b64decode(team.api.get(team.ledger)["binaryData"]["ledger"]))
        team.api.patch(team.ledger, {"data": {"ballast": "x" * (2**20 - taken - 8)}})
    team.job("second")
    team.expect_log("the ledger is full")
    team.expect(created=1)
    team.api.patch(team.ledger, {"data": None})
    team.expect(created=2)


def test_an_old_backup_catches_up_without_counting_twice(team):
    kubectl = ("kubectl", *team.plane.kubectl_flags(), "-n", team.namespace)
    job = team.job("one")
    team.start()
    backup = run(*kubectl, "get", "configmap", "ledger", "-o", "yaml")
    job.fail().delete()
    team.expect(created=1, failed=1, deleted=1)
    team.exporter.stop()
    team.api.delete(team.ledger)
    run(*kubectl, "create", "-f", "-", input=re.sub(r"(?m)^  resourceVersion:.*\n", "", backup))
    team.start()
    team.expect(created=1, failed=1, deleted=1)


def test_a_ledger_that_is_moved_to_another_cluster_keeps_its_totals_and_reports_a_gap(lone_team, team):
    old, new = lone_team, team
    old.start()
    old.job("left-behind").fail()
    old.expect(created=1, failed=1)
    old.exporter.stop()
    new.flags[0] = f"--namespaces={new.plane.new_namespace(old.namespace)}"
    Job(new.api, old.namespace, "native").fail()
    store(new, binaryData=old.api.get(old.ledger)["binaryData"])
    old.expect(new.start(), created=2, failed=2, deleted=1)
    assert new.own("history_gaps_total", kind="PyTorchJob") == 1
    assert "the ledger comes from another cluster" in new.exporter.log


def format_1(namespace, cursor, counts, marks):
    """As release 0.1 stored one series of PyTorchJobs. docs/ledger-format.md has the layout."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def text(value):
        return number(len(value)) + value.encode()

    now, where = number(int(time.time())), text("PyTorchJob") + text(namespace)
    body = (
        b"TJXL\x01\x07"
        + bytes(8)
        + now
        + now
        + b"\x01"
        + where
        + text(cursor)
        + b"\x01"
        + where
        + now
        + b"\x00"
    )
    body += b"".join(map(number, counts)) + bytes(36 + 8 + 33 + 1) + number(len(marks))
    for job, flags in marks.items():
        bits = uuid.UUID(job.uid).bytes
        body += bits[7::-1] + bits[:7:-1] + number(flags)
    return sealed(body + b"\x00")


def test_an_upgrade_from_format_1_with_live_jobs_loses_nothing(team):
    running, restarting, succeeded = 1 | 32, 2 | 32, 4 | 8 | 32
    long, doomed = (team.job(name, roles={"Master": 1}, gpus=2).run() for name in ("long", "doomed"))
    pod = long.pod("Master").running()
    pod.set_status(conditions=[{"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(1000)}])
    flaky, done = team.job("flaky").become("Restarting"), team.job("done").succeed()
    cursor = team.api.get(kinds.PYTORCH.collection(team.namespace))["metadata"]["resourceVersion"]
    marks = {long: running, doomed: running, flaky: restarting, done: succeeded}
    store(team, binaryData={"ledger": format_1(team.namespace, cursor, [104, 9, 61, 30, 100], marks)})
    doomed.fail()
    team.job("brief").succeed().delete()

    team.start()
    flaky.become("Restarting")
    done.delete()
    time.sleep(2)
    pod.exited(0)
    long.succeed()
    expected = {"created": 105, "restarted": 9, "successful": 63, "failed": 31, "deleted": 102}
    team.expect(**expected)
    team.expect_value("training_jobs_failure_causes_total", 1)
    held = pytest.approx(2000 + pod.held(), abs=10)
    team.expect_value("training_jobs_accelerator_seconds_total", held, outcome="succeeded")
    # The meter began with this release, a moment before the pod ended.
    assert 0 < team.value("training_jobs_accelerator_held_seconds_total") <= pod.held() + 2
    assert team.own("history_gaps_total", kind="PyTorchJob") == 0
    assert base64.b64decode(team.api.get(team.ledger)["binaryData"]["ledger"]).startswith(b"TJXL\x04")
    team.exporter.stop()
    team.start()
    team.expect(**expected)


def test_a_stored_ledger_of_format_1_is_served(team):
    fixture = yaml.safe_load((ROOT / "tests/fixtures/ledger-format-1.yaml").read_text())
    store(team, binaryData=fixture["binaryData"])
    served = team.start().scrape().counters(job_namespace="team", framework="trainjob")
    assert served == {"created": 1, "restarted": 2, "successful": 3, "failed": 4, "deleted": 5}


@pytest.mark.parametrize("flags", [[], ["--leader-elect"]])
def test_while_writes_are_forbidden_nothing_new_is_shown_and_nothing_is_lost(team, flags):
    team.grant("read", READ)
    team.grant("state", STATE)
    job = team.job("one")
    team.start(*flags, kubeconfig=team.plane.kubeconfig({"token": team.account()}))
    team.expect(created=1)
    team.revoke("state")
    team.job("two")
    job.succeed()
    wait_for(lambda: team.own("ledger_pending_seconds") > 1, "the pending change to be reported")
    assert team.counters()["successful"] == 0
    if flags:
        team.expect_log("no longer leading")
        assert team.counters() == {}
    team.grant("state", STATE)
    team.expect(created=2, successful=1)


def test_a_forbidden_kind_or_namespace_disturbs_no_other(team):
    other = team.plane.new_namespace()
    team.grant("read", READ | {"resources": ["pytorchjobs"]})
    team.grant("state", STATE)
    Job(team.api, other, "hidden")
    job = team.job("seen").run()
    team.start(f"--namespaces={other}", kubeconfig=team.plane.kubeconfig({"token": team.account()}))
    team.expect(created=1)
    for kind in ("PyTorchJob", "TFJob", "Pod"):
        team.expect_watch(kind, "forbidden")
    team.expect_problems(job)
    assert team.value("training_job_running_replicas") is None

    team.grant("read", READ, other)
    team.expect_watch("PyTorchJob", "ok")
    wait_for(
        lambda: team.exporter.scrape().counters(job_namespace=other).get("created"), "the other namespace"
    )


def test_a_narrower_scope_deletes_nothing_and_a_wider_one_replays_nothing_twice(team):
    other = team.plane.new_namespace()
    outside = Job(team.api, other, "outside")
    team.start(cluster_wide=True).stop()
    team.job("brief").delete()
    team.start()
    team.expect(created=1, deleted=1)
    team.exporter.stop()
    outside.succeed()
    team.start(cluster_wide=True)
    team.expect(created=1, deleted=1)
    counted = team.exporter.scrape().counters(job_namespace=other)
    assert (counted["created"], counted["successful"], counted["deleted"]) == (1, 1, 0)


@pytest.mark.parametrize(
    "rule",
    [STATE, STATE | {"resourceNames": ["ledger"], "verbs": ["get", "create", "update", "patch"]}],
    ids=["by POST", "by apply"],
)
def test_a_ledger_that_a_quota_refuses_is_logged_with_that_reason(team, rule):
    team.grant("read", READ)
    team.grant("state", rule)
    quotas, full = f"/api/v1/namespaces/{team.namespace}/resourcequotas", {"configmaps": "0"}
    team.api.create(quotas, {"metadata": {"name": "few"}, "spec": {"hard": full}})
    team.api.patch(f"{quotas}/few/status", {"status": {"hard": full, "used": full}})
    team.launch(kubeconfig=team.plane.kubeconfig({"token": team.account()}))
    team.expect_log("exceeded quota: few")
    team.api.delete(f"{quotas}/few")
    team.job("one")
    team.expect(created=1)
