"""A job's story after it is gone, as its owner reads it."""

import base64
import csv
import gzip
import json
import time

import pytest

from testbed.processes import ROOT, wait_for
from testbed.workloads import Job
from tests.e2e.team import READ, command, eventually

NAME = "training-job-history"


class Owner:
    """May read its own namespace, but not the ledger."""

    def __init__(self, team):
        self.team = team
        team.grant("jobs", READ | {"apiGroups": ["kubeflow.org"]})
        team.grant("pods", READ | {"resources": ["pods", "events"]})
        team.grant("history", READ | {"resources": ["configmaps"], "resourceNames": [NAME]})
        self.kubeconfig = team.plane.kubeconfig({"token": team.account("owner")})

    def ask(self, *arguments):
        return command(
            *arguments, f"--kubeconfig={self.kubeconfig}", "-n", self.team.namespace, text=True
        ).stdout

    def entries(self, *filters):
        return json.loads(self.ask("inspect", "--history", "-ojson", *filters))["jobs"]


def store(team, content, **more):
    data = {"jobs.jsonl.gz": base64.b64encode(content).decode()}
    team.api.create(
        f"/api/v1/namespaces/{team.namespace}/configmaps",
        {"metadata": {"name": NAME}, "binaryData": data, **more},
    )


def test_a_job_is_told_once_with_its_hours_across_a_crash_and_the_newest_namesake_is_meant(team, tmp_path):
    owner = Owner(team)
    store(team, b"what a tenant has put there")
    team.start("--history")
    job = team.job("nightly", roles={"Master": 1}, gpus=900).run()
    pod = job.pod("Master", node="gpu-3").running()
    time.sleep(3)
    pod.exited(137, "OOMKilled").delete()
    job.fail("Failed", "free text").delete()
    team.expect_value("training_jobs_failure_causes_total", 1, cause="oom")
    team.expect_log(f"name=nightly uid={job.uid} cause=oom pod=nightly-master-0 node=gpu-3 exit_code=137")
    team.exporter.stop()
    team.start("--history")
    eventually(
        lambda: [one["accelerator_hours"] for one in owner.entries()], [{"nvidia.com/gpu": pod.held() / 3600}]
    )
    story = owner.ask("explain", "nightly", f"--save={tmp_path}/saved")
    assert "Pod nightly-master-0 on node gpu-3 failed first, with exit code 137" in story
    assert "It has been deleted" in story
    team.expect_log(f"{team.namespace}/{NAME} is damaged")
    saved = json.loads(command("explain", "nightly", "-f", tmp_path / "saved", "-ojson").stdout)
    assert saved == owner.entries()[0]

    again = team.job("nightly").succeed()
    again.delete()
    eventually(
        lambda: [(one["uid"], one["deleted"]) for one in owner.entries()],
        [(again.uid, True), (job.uid, True)],
    )
    story = owner.ask("explain", "nightly")
    assert "It has succeeded." in story
    assert "An earlier job of this name failed (oom)" in story
    assert "exit code 137" in owner.ask("explain", job.uid)
    assert [one["uid"] for one in owner.entries("--node=gpu-3", "--since=1h")] == [job.uid]
    assert owner.entries("--since=2100-01-01") == []
    stored = team.api.get(f"/api/v1/namespaces/{team.namespace}/configmaps/{NAME}")["binaryData"][
        "jobs.jsonl.gz"
    ]
    lines = gzip.decompress(base64.b64decode(stored)).decode()
    assert (lines.count("\n"), "free text" in lines) == (2, False)


def test_the_entry_of_a_job_that_goes_on_has_the_exporters_user_and_no_hours_of_zero(team):
    owner = Owner(team)
    team.start("--history", "--user-keys=submitter")
    job = team.job("hiccup", roles={"Master": 1}, gpus=1, labels={"submitter": "ada", "user": "robot"}).run()
    pod = job.pod("Master").running()
    team.expect_value("training_job_running_replicas", 1)
    time.sleep(2)
    pod.exited(1).delete()
    job.pod("Master").running()
    eventually(lambda: [one["name"] for one in owner.entries("--user=ada")], ["hiccup"])
    flags = (f"--kubeconfig={owner.kubeconfig}", "-n", team.namespace)
    listed = command("inspect", "--history", "-ocsv", *flags, text=True)
    assert [row["hours"] for row in csv.DictReader(listed.stdout.splitlines())] == [""]
    assert "1 that hold accelerators now have no hours here yet" in listed.stderr


def test_a_namespace_that_refuses_its_history_stops_no_count(team):
    store(team, b"", immutable=True)
    team.start("--history")
    team.job("one").succeed().delete()
    wait_for(lambda: team.own("job_history_writes_total", result="error"), "a refusal")
    team.expect_log(f"cannot write ConfigMap {team.namespace}/{NAME}")
    team.job("two").fail()
    team.expect(created=2, successful=1, failed=1, deleted=1)


@pytest.mark.parametrize("comes_back", [False, True])
def test_the_entries_of_a_deleted_namespace_reach_no_later_one(lone_team, comes_back):
    team, api = lone_team, lone_team.api
    namespace = team.plane.new_namespace()
    path = f"/api/v1/namespaces/{namespace}"
    # An immutable history keeps the entry waiting in the ledger.
    api.create(f"{path}/configmaps", {"metadata": {"name": NAME}, "immutable": True})
    team.start("--history", cluster_wide=True)
    job = Job(api, namespace, "earlier").succeed()
    job.delete()
    eventually(lambda: team.exporter.scrape().sum("training_jobs_deleted_total"), 1)
    team.exporter.stop()
    api.delete(f"{path}/configmaps/{NAME}")
    api.delete(path)
    api.send("PUT", f"{path}/finalize", api.get(path) | {"spec": {}})
    if comes_back:
        time.sleep(4)
        team.plane.new_namespace(namespace)
    team.start("--history", cluster_wide=True)
    eventually(lambda: team.own("job_history_dropped_total"), 1)
    assert api.get(f"{path}/configmaps")["items"] == []


def test_a_stored_history_opens_whole():
    sample = (ROOT / "tests/fixtures/history-format-1.jsonl").read_bytes()
    data = {"jobs.jsonl.gz": base64.b64encode(gzip.compress(sample)).decode()}
    saved = {"kind": "ConfigMap", "metadata": {"name": NAME, "namespace": "team"}, "binaryData": data}
    [read] = json.loads(
        command("inspect", "--history", "-ojson", "-", input=json.dumps(saved), text=True).stdout
    )["jobs"]
    written = json.loads(sample)
    del written["updated"]
    for loss in (read["failure"], *read["interruptions"]):
        assert loss.pop("message") is None
    assert {key: read[key] for key in written} == written
