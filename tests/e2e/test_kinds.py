"""Batch Jobs, JobSets, Volcano Jobs and RayJobs get all that Kubeflow's jobs do."""

import time

import pytest

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.other_workloads import OTHER_KINDS, BatchJob
from testbed.workloads import TrainJob
from tests.e2e.team import Team, command


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_from_a_bad_image_to_a_cause_across_a_kill_9(team, kind):
    team.start(f"--kinds={kind}")
    good, bad = (OTHER_KINDS[kind](team.api, team.namespace, name, 2) for name in ("good", "bad"))
    for pod in (*good.pods, bad.pods[0]):
        pod.running()
    bad.pods[1].waiting("ImagePullBackOff")
    good.run()
    bad.run()
    team.expect_problems(bad, partial="ImagePullBackOff")
    listing = command(
        "inspect", f"--kubeconfig={team.plane.kubeconfig()}", f"--kinds={kind}", *team.flags, text=True
    )
    assert listing.stdout.splitlines()[1].split()[3:8] == [
        "running",
        "1/2",
        "4",
        "partial",
        "ImagePullBackOff",
    ]
    bad.pods[1].running()
    team.expect_problems(bad)
    time.sleep(2)

    team.exporter.stop()
    restarts = good.restart()
    for pod in good.pods:
        pod.exited(0)
    good.finish(well=True).delete()
    team.start(f"--kinds={kind}")
    bad.pods[1].exited(137, "OOMKilled")
    bad.pods[0].exited(1)
    bad.finish(well=False)
    team.expect(created=2, successful=1, failed=1, deleted=1, restarted=restarts)
    team.expect_value("training_job_failure_info", 1, framework=kind, cause="oom", failed_node="gpu-2")
    assert team.value("training_jobs_interruptions_total") == 1
    # A RayJob that is deleted takes its RayCluster along, and the replay cannot lead to its pods any more.
    jobs = [bad] if kind == "ray" else [good, bad]
    for job, outcome in zip(jobs[::-1], ("failed", "succeeded"), strict=False):
        held = pytest.approx(sum(pod.held() for pod in job.pods), abs=8)
        team.expect_value("training_jobs_accelerator_seconds_total", held, outcome=outcome)


def test_turning_kinds_on_adopts_their_jobs_and_turning_them_off_deletes_none(team):
    for name, make in OTHER_KINDS.items():
        make(team.api, team.namespace, name, 1).run()
    BatchJob(team.api, team.namespace, "cpu-only", 0)
    jobset = TrainJob(team.api, team.namespace, "trainer", gpus=1).reconcile().set_status(restarts=1)
    BatchJob(team.api, team.namespace, "trainer-node-0", 1, owner=jobset)
    for flags, created in (
        (("--kinds=kubeflow",), 1),
        ((), 5),
        (("--kinds=batch",), 5),
        (("--kinds=kubeflow",), 5),
        (("--kinds=all",), 5),
    ):
        team.start(*flags)
        team.expect(created=created, restarted=1)
        team.exporter.stop()


def test_the_jobs_of_a_kind_that_was_removed_meanwhile_are_deleted():
    with ControlPlane(kinds.PYTORCH) as plane, Team(plane) as team:
        team.job("one")
        team.start().stop()
        kinds.uninstall(team.api, kinds.PYTORCH)
        team.start()
        team.expect(created=1, deleted=1)
