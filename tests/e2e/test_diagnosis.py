"""Pods tell the truth, for every way that a pod belongs to a job."""

import time

import pytest

from testbed import kinds
from testbed.other_workloads import BatchJob
from testbed.processes import wait_for
from testbed.workloads import GPU, TrainJob
from tests.e2e.team import READ, STATE


def with_two_pods(team, kind):
    """A job of two pods with 2 GPUs each: its lead, or first node, and one more."""
    if kind == kinds.TRAINJOB:
        job = TrainJob(team.api, team.namespace, "job", gpus=2)
        job.reconcile(nodes=2)
        return job, job.pod("node", 0), job.pod("node", 1, "gpu-2")
    job = team.job("job", kind, roles={kind.lead: 1, "Worker": 1}, gpus=2)
    return job, job.pod(kind.lead), job.pod("Worker", 0, "gpu-2")


every_way = pytest.mark.parametrize(
    "kind", [kinds.PYTORCH, kinds.TENSORFLOW, kinds.MPI, kinds.TRAINJOB], ids=lambda kind: kind.name
)


@every_way
def test_from_a_bad_image_to_lingering_pods(team, kind):
    team.start()
    job, lead, worker = with_two_pods(team, kind)
    worker.waiting("ImagePullBackOff")
    team.expect_problems(job, not_starting="ImagePullBackOff")
    lead.running()
    job.run()
    team.expect_problems(job, partial="ImagePullBackOff")
    assert [team.value(f"training_job_{which}_replicas") for which in ("desired", "required", "running")] == [
        2,
        2,
        1,
    ]
    assert team.value("training_job_accelerators", resource=GPU) == 4

    worker.crash_looping(restarts=3)
    team.expect_problems(job, partial="CrashLoopBackOff", crash_looping="Error")
    assert team.value("training_job_container_restarts") == 3
    worker.running()
    team.expect_problems(job)

    lead.exited(0)
    # A TrainJob needs all its nodes to finish; the other kinds only their lead.
    team.expect_problems(
        job, **({} if kind == kinds.TRAINJOB else {"finished_but_running": "ReplicaSucceeded"})
    )
    job.succeed()
    team.expect_problems(job, leftover_pods="Succeeded")
    worker.delete(grace_seconds=30)
    team.expect_problems(job)


@every_way
def test_cause_culprit_and_cost_count_once_though_the_pod_reports_last(team, kind):
    team.start()
    job, lead, worker = with_two_pods(team, kind)
    for pod in (lead, worker):
        pod.waiting("ContainerCreating")
    time.sleep(3)
    job.run(for_seconds=1000).fail()
    job.delete()
    worker.exited(137, "OOMKilled").delete()
    lead.delete()
    labels = {"cause": "oom", "failed_pod": worker.name, "failed_node": "gpu-2", "exit_code": "137"}
    team.expect_value("training_job_failure_info", 1, job_name="job", **labels)
    team.expect_value("training_jobs_failure_causes_total", 1, cause="oom")

    team.exporter.stop()
    team.start()
    team.expect(created=1, failed=1, deleted=1)
    assert team.value("training_jobs_failure_causes_total") == 1
    assert team.value("training_jobs_wait_seconds_count") == 1
    assert team.value("training_jobs_run_seconds_bucket", outcome="failed", le="3600") == 1
    assert team.value("training_jobs_run_seconds_sum") == pytest.approx(1000, abs=5)
    held = pytest.approx(lead.held() + worker.held(), abs=8)
    team.expect_value("training_jobs_accelerator_seconds_total", held, outcome="failed", resource=GPU)
    assert team.value("training_job_failure_info", job_name="job", **labels) == 1


def test_a_trainjob_finds_the_pods_of_a_jobset_too_old_to_label_them_with_its_uid(team):
    team.start()
    job = TrainJob(team.api, team.namespace, "job", gpus=1)
    team.expect_problems(job, unreconciled="NoStatus")
    job.reconcile(nodes=1)
    job.jobset_uid = ""
    job.pod().running()
    job.run().set_status(trainerStatus={"progressPercentage": 40})
    team.expect_problems(job)
    team.expect_value("training_job_progress_ratio", 0.4)
    assert team.value("training_job_running_replicas") == 1
    assert team.value("training_job_info", runtime="torch", kind="TrainJob", uid=job.uid) == 1


def test_a_reused_name_does_not_inherit_pods(team):
    team.start()
    old = team.job("job", gpus=1)
    old.pod("Master").crash_looping(restarts=9)
    old.delete()
    team.expect_problems(team.job("job"), unreconciled="NoStatus")
    assert team.value("training_job_accelerators") is None


def test_a_pod_that_kai_deletes_is_evicted(team):
    team.start()
    job = team.job("job", roles={"Master": 1}).run()
    pod = job.pod("Master").running()
    team.expect_value("training_job_running_replicas", 1)
    pod.delete()
    event = {
        "metadata": {"name": "evict"},
        "involvedObject": {
            "kind": "PodGroup",
            "namespace": team.namespace,
            "name": "pg-job",
            "uid": "pg-job",
        },
        "type": "Normal",
        "reason": "Evict",
        "message": f"Pod {team.namespace}/{pod.name} was preempted by higher priority workload b/pg",
    }
    team.api.create(f"/api/v1/namespaces/{team.namespace}/events", event)
    job.fail()
    team.expect_value("training_jobs_failure_causes_total", 1, cause="evicted")


def test_a_job_is_healthy_while_kueue_queues_and_preempts_it(team):
    team.start("--job-labels=team,absent")
    labels = {"kueue.x-k8s.io/queue-name": "gpus", "team": "vision"}
    job = team.job("job", roles={"Master": 1}, gpus=1, labels=labels, runPolicy={"suspend": True})
    workload = job.child(kinds.WORKLOAD)
    team.expect(created=1)
    team.expect_problems(job)
    workload.set_status(
        conditions=[{"type": step, "status": "True"} for step in ("QuotaReserved", "Admitted")]
    )
    job.become("Suspended").set_spec(runPolicy={"suspend": False})
    pod = job.pod("Master", labels={"katib.kubeflow.org/experiment": "rates"}).running()
    job.run(for_seconds=600)
    team.expect_value("training_job_info", 1, experiment="rates")
    time.sleep(6)

    workload.set_status(conditions=None)
    job.set_spec(runPolicy={"suspend": True})
    team.expect_problems(job, not_stopping="Suspension")
    pod.delete()
    job.become("Suspended")
    team.expect_problems(job)
    team.expect_value("training_jobs_transitions_total", 1, **{"from": "running", "to": "suspended"})
    held = pytest.approx(pod.held(), abs=2)
    team.expect_value("training_jobs_accelerator_seconds_total", held, outcome="suspended")
    assert team.value("training_jobs_interruptions_total") == 0
    assert (
        team.value(
            "training_job_info", queue="gpus", experiment="rates", label_team="vision", label_absent=""
        )
        == 1
    )
    team.expect(created=1)


def test_without_pods_what_needs_them_is_absent_or_unknown(team, gateway):
    team.start("--no-pods", kubeconfig=gateway.kubeconfig())
    job, _, worker = with_two_pods(team, kinds.PYTORCH)
    job.run()
    team.expect_value("training_job_state", 1, state="running")
    for name in ("problem", "running_replicas", "accelerators", "container_restarts"):
        assert team.value(f"training_job_{name}") is None
    worker.exited(137, "OOMKilled")
    job.fail()
    team.expect_value("training_jobs_failure_causes_total", 1, cause="unknown")
    assert not [request for request in gateway.requests if "/pods" in request]


def test_free_text_is_never_a_label(team):
    team.start()
    job = team.job("job").run()
    job.pod("Master").waiting('<img src=x>"} 1\ntraining_forged 1')
    team.expect_problems(job, partial="Other")
    assert "forged" not in team.exporter.scrape().text + team.exporter.get("/").data.decode()


def test_an_event_on_a_grandchild_gives_the_reason_also_after_a_restart(team):
    team.start()
    job = TrainJob(team.api, team.namespace, "job", gpus=1)
    batch = BatchJob(team.api, team.namespace, "job-node-0", 1, owner=job.reconcile())
    job.pod().running()
    team.expect_problems(job, not_starting="Missing")
    batch.warn("FailedCreate", 'pods "job-node-0-1" is forbidden: exceeded quota: gpus')
    team.expect_problems(job, not_starting="QuotaExceeded")
    team.exporter.stop()
    team.start()
    team.expect_problems(job, not_starting="QuotaExceeded")


def test_a_job_in_line_is_waiting_and_has_no_problem(team):
    team.start()
    queued = team.job("queued", runPolicy={"suspend": True})
    workload = queued.child(kinds.WORKLOAD)
    gang = team.job("gang")
    gang.child(kinds.PODGROUP).set_status(phase="Pending")
    team.expect_value("training_job_waiting", 1, job_name="queued", reason="Quota")
    team.expect_value("training_job_waiting", 1, job_name="gang", reason="Gang")
    assert team.value("training_job_problem") is None
    assert ">Gang<" in team.exporter.get("/").data.decode()
    workload.set_status(conditions=[{"type": "QuotaReserved", "status": "False", "reason": "Misconfigured"}])
    team.expect_problems(queued, not_admitted="Misconfigured")


def test_without_the_rights_to_evidence_it_is_ready_and_only_knows_less(team):
    plurals = [kind.plural for kind in (kinds.POD, *kinds.USUAL[:6])]
    team.grant("read", READ | {"resources": plurals})
    team.grant("state", STATE)
    job = team.job("job").become("Created")
    job.warn("FailedCreatePod", "exceeded quota")
    team.start("--kinds=kubeflow", kubeconfig=team.plane.kubeconfig({"token": team.account()}))
    team.expect_problems(job, not_starting="Missing")
    wait_for(lambda: team.own("source_status", source="Event", status="forbidden"), "the Events' refusal")
    assert team.own("watch_status", status="forbidden") == 0
    team.grant("events", READ | {"resources": ["events"]})
    team.expect_problems(job, not_starting="QuotaExceeded")
