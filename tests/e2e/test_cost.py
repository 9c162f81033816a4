"""Held time and interruptions, on a real API server."""

import time

from testbed import kinds
from testbed.processes import wait_for
from testbed.workloads import GPU, Stored, notebook

HELD = "training_jobs_accelerator_held_seconds_total"


def test_held_time_shows_while_a_job_runs_and_is_exact_across_crashes(team):
    flags = ("--cost-labels=team", "--pod-metrics")
    team.start(*flags)
    job = team.job("long", roles={"Master": 1}, gpus=4, labels={"team": "speech"}).run()
    pod = job.pod("Master", node="gpu-3").running()
    shown = wait_for(lambda: team.value(HELD, activity="running", label_team="speech"), "held time")
    assert team.value("training_job_pod_info", job_pod=pod.name, job_node="gpu-3") == 1
    for away in (0, 6):
        team.exporter.stop()
        time.sleep(away)
        team.start(*flags)
        assert team.value(HELD) >= shown
    time.sleep(3)
    pod.exited(0)
    job.succeed()
    team.expect_value("training_jobs_accelerator_seconds_total", pod.held(), resource=GPU)
    assert team.value(HELD) == pod.held()
    assert team.value(HELD, activity="unobserved") >= 4 * 6
    team.expect_value("training_job_accelerator_held_seconds", pod.held())
    team.expect_log(f"uid={job.uid} accelerator_held_seconds={GPU}:")


def test_a_shared_claim_counts_once_under_its_drivers_name(team):
    team.start("--accelerators=chips.example.com")
    job = team.job("dra", roles={"Worker": 2}).run()
    pods = [job.pod("Worker", index).running() for index in range(2)]
    request = {"name": "devices", "exactly": {"deviceClassName": "chips", "count": 3}}
    claim = Stored(
        team.api, kinds.CLAIM, team.namespace, {"name": "shared"}, {"devices": {"requests": [request]}}
    )
    devices = [
        {"request": "devices", "driver": driver, "pool": "gpu-1", "device": f"device-{number}"}
        for number, driver in enumerate(["chips.example.com", "chips.example.com", "net.example.com"])
    ]
    users = [{"resource": "pods", "name": pod.name, "uid": pod.uid} for pod in pods]
    claim.set_status(allocation={"devices": {"results": devices}}, reservedFor=users)
    team.expect_value("training_job_accelerators", 2)
    time.sleep(5)
    for pod in pods:
        pod.exited(0)
    job.succeed()
    claim.set_status(reservedFor=None, allocation=None)
    held = 2 * (pods[1].ended - pods[0].created)
    team.expect_value(HELD, held, resource="chips.example.com")


def test_a_job_that_comes_and_goes_while_the_exporter_is_dead_is_billed_and_has_its_cause(team):
    team.start()
    time.sleep(2)
    team.exporter.stop()
    job = team.job("brief", roles={"Master": 1}, gpus=4).run()
    pod = job.pod("Master", node="gpu-7").running()
    time.sleep(3)
    pod.exited(137, "OOMKilled").delete()
    job.fail().delete()
    team.start()
    team.expect_value(HELD, pod.held())
    team.expect_value("training_job_failure_info", 1, cause="oom", failed_node="gpu-7")
    assert team.value("training_jobs_interruptions_total") == 1
    assert team.own("history_gaps_total", kind="Pod") == 0


def test_a_notebook_is_billed_apart_to_the_team_of_its_namespace(team):
    team.api.patch(f"/api/v1/namespaces/{team.namespace}", {"metadata": {"labels": {"team": "speech"}}})
    team.start("--cost-labels=team")
    pod = notebook(team.api, team.namespace, "lab", gpus=2)
    time.sleep(3)
    pod.exited(0)
    other = "training_other_accelerator_held_seconds_total"
    team.expect_value(other, pod.held(), owner="StatefulSet", label_team="speech", resource=GPU)
    assert team.value(HELD) is None


def test_three_interruptions_are_a_restart_loop_that_a_restart_remembers(team):
    team.start()
    job = team.job("shaky", roles={"Master": 1}).run()
    for number in range(3):
        pod = job.pod("Master", node=f"gpu-{number}").running()
        team.expect_value("training_job_running_replicas", 1)
        time.sleep(2)
        pod.exited(137, "OOMKilled").delete()
        team.expect_value("training_jobs_interruptions_total", number + 1, cause="oom")
    job.pod("Master").running()
    team.expect_value("training_jobs_recovery_seconds_count", 3)
    team.exporter.stop()
    team.start()
    team.expect_problems(job, restart_looping="oom")
    incidents = team.exporter.scrape().series("training_job_incident_timestamp_seconds", type="interruption")
    assert [labels["failed_node"] for labels, _ in incidents] == ["gpu-0", "gpu-1", "gpu-2"]
