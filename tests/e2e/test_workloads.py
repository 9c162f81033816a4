"""Pods of no job, and a sweep, as a researcher with the role `view` in one namespace asks about them."""

import csv
import io
import json
import re
import time
import uuid

import pytest

from testbed import kinds
from testbed.processes import wait_for
from testbed.workloads import LonePod, Stored, ago, pod_spec
from tests.e2e.team import command, eventually
from tests.e2e.test_install import aggregated_to, user_with

ADA = {"training-job-exporter/user": "ada"}


@pytest.fixture
def ask(team):
    """Kubernetes' own `view` has no custom resources, so the researcher sees pods and the history."""
    roles = [role for role in aggregated_to(team, "view") if role.startswith("system:")]
    flag = user_with(team, "researcher", team.namespace, roles)
    return lambda *arguments: command(*arguments, flag, "-n", team.namespace, text=True)


def history(ask, *filters):
    return list(csv.DictReader(io.StringIO(ask("inspect", "--history", "-ocsv", *filters).stdout)))


def test_a_step_that_died_is_explained_when_it_is_gone_with_its_hours(team, ask):
    team.start("--history")
    flow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "name": "nightly", "controller": True}
    metadata = {"annotations": ADA, "ownerReferences": [flow | {"uid": str(uuid.uuid4())}]}
    first, second = (
        LonePod(team.api, team.namespace, metadata | {"name": f"step-{n}"}, 900, "gpu-1") for n in range(2)
    )
    time.sleep(2)
    first.exited(0)
    second.exited(1, message="Traceback\n" + "  frame\n" * 100 + "CUDA out of memory")
    listed = json.loads(ask("inspect", "-ojson").stdout)
    assert (listed["jobs"], [(one["kind"], one["state"]) for one in listed["workloads"]]) == (
        [],
        [("Workflow", "failed")],
    )
    first.delete()
    second.delete()

    hours = (first.held() + second.held()) / 3600
    eventually(
        lambda: [(row["name"], row["hours"], row["deleted"]) for row in history(ask, "--user=ada")],
        [("nightly", f"{hours:.4f}", "true")],
    )
    uid = metadata["ownerReferences"][0]["uid"]
    for name in ("nightly", "step-1", "Workflow/nightly", "workflow/nightly", uid):
        story = ask("explain", name).stdout
        assert "Pod step-1 on node gpu-1 failed first, with exit code 1" in story
        assert "> CUDA out of memory" in story
    assert team.counters() == {}


def test_a_workload_that_has_not_failed_is_found_and_has_its_hours_also_when_it_is_gone(team):
    exporter = team.start("--user-keys=submitter")
    metadata = {"name": "lab", "labels": {"skypilot-cluster-name": "Llama-SFT"}}
    pod = LonePod(team.api, team.namespace, metadata, 900, "gpu-1")

    def page(path):
        return exporter.get(path).data.decode()

    [path] = wait_for(
        lambda: re.findall(r'href="\.(/jobs/[^"]+)">Llama-SFT', page("/jobs?q=llama")), "its row"
    )
    time.sleep(2)
    pod.exited(0)
    hours = f"{pod.held() / 3600:.1f} hours of nvidia.com/gpu"
    wait_for(lambda: hours in page(path), "its hours")
    assert "--user-keys=submitter</code>" in page(path)
    pod.delete()
    wait_for(lambda: "Only the bill still knows it" in page(path), "its page from the book")
    assert f"PodGroup {team.namespace}/Llama-SFT" in page(path)
    assert hours in page(path)


def test_a_pod_group_waits_in_its_queue_and_is_stuck_without_all_its_pods(team):
    def gated(group, size):
        metadata = {
            "name": f"{group}-0",
            "labels": {"kueue.x-k8s.io/pod-group-name": group, "kueue.x-k8s.io/queue-name": "h100"},
            "annotations": {"kueue.x-k8s.io/pod-group-total-count": str(size)},
        }
        spec = pod_spec("main", 8) | {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
        return Stored(team.api, kinds.POD, team.namespace, metadata, spec)

    gated("short", 2)
    workload = gated("queued", 1).child(
        kinds.WORKLOAD, {"podSets": [{"template": {"spec": pod_spec("main", 8)}}]}
    )
    message = "insufficient unused quota for nvidia.com/gpu in flavor h100, 8 more needed"
    pending = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": message}
    workload.set_status(conditions=[pending | {"lastTransitionTime": ago()}])
    found = json.loads(
        command("inspect", f"--kubeconfig={team.plane.kubeconfig()}", "-n", team.namespace, "-ojson").stdout
    )
    told = {one["name"]: one for one in found["workloads"]}
    assert (told["queued"]["waiting"]["reason"], told["queued"]["problems"], told["queued"]["queue"]) == (
        "Quota",
        [],
        "h100",
    )
    assert (told["short"]["replicas"]["required"], told["short"]["problems"][0]["problem"]) == (
        2,
        "not_starting",
    )
    page = team.start().get("/jobs?state=waiting").data.decode()
    assert (">queued</a>" in page, ">short</a>" in page) == (True, False)


def test_a_sweep_is_added_up_by_its_own_label_and_no_answer_denies_what_was_refused(team, ask):
    team.start("--history")
    jobs = [
        team.job(f"trial-{n}", roles={"Master": 1}, gpus=900, labels={"sweep": f"lr-{n % 2}"}).run()
        for n in range(4)
    ]
    pods = [job.pod("Master").running() for job in jobs]
    # The kind is refused, and the pods are not.
    running = ask("explain", "trial-0")
    assert running.stdout.startswith(f"PyTorchJob {team.namespace}/trial-0")
    assert "Holds: nvidia.com/gpu:900" in running.stdout
    assert "you may not list: pytorchjobs" in running.stderr
    time.sleep(2)
    for job, pod in zip(jobs, pods, strict=True):
        pod.exited(0).delete()
        job.succeed().delete()

    total = f"{(pods[1].held() + pods[3].held()) / 3600 + 1e-9:.1f}"  # A half is rounded up.
    eventually(lambda: ask("inspect", "--history", "-l", "sweep=lr-1").stdout.split()[-2:], ["TOTAL", total])
    assert [row["name"] for row in history(ask, "--state=succeeded", "-l", "sweep=lr-0")] in (
        ["trial-0", "trial-2"],
        ["trial-2", "trial-0"],
    )
    assert history(ask, "--until=1h") == history(ask, "--state=failed") == []
    assert "the history only reaches back to" in ask("inspect", "--history", "--since=40d").stderr

    [note] = ask("inspect").stderr.splitlines()
    assert note.startswith("note: this may be incomplete, as you may not list: ")
    assert len(note) < 160
    missing = ask("explain", "unheard-of")
    assert (missing.returncode, "is not among what you may read" in missing.stderr) == (1, True)
