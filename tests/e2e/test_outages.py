"""Crashes of the exporter, and failures of what lies between it and etcd."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from testbed.exporter import OPTIMISED
from testbed.processes import wait_for
from testbed.traffic import Traffic
from tests.e2e.team import eventually


def test_a_silent_watch_is_replaced(team, gateway):
    team.start(kubeconfig=gateway.kubeconfig())
    job = team.job("one")
    team.expect(created=1)
    gateway.mute()
    job.succeed()
    team.expect(created=1, successful=1)
    assert team.own("history_gaps_total") == 0


def test_no_counter_falls_or_miscounts_under_repeated_kill_9(team):
    team.start()
    traffic, dice, highest = Traffic(team.api, [team.namespace], seed=1, at_a_time=3), random.Random(1), {}
    over = threading.Event()

    def churn():
        while not over.wait(0.3):
            traffic.advance()

    def checked_counters():
        shown = team.counters()
        assert all(value >= highest.get(name, 0) for name, value in shown.items())
        highest.update(shown)
        return shown

    def replace_after(seconds):
        time.sleep(seconds)
        team.exporter.stop()
        team.launch()

    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(churn)
        try:
            # In each round one process dies as it starts, and another once it has counted something.
            for _ in range(5):
                replace_after(dice.uniform(0, 0.5))
                replace_after(dice.uniform(0, 1))
                before = dict(highest)
                wait_for(lambda before=before: checked_counters() not in ({}, before), "a new count")
            wait_for(lambda: checked_counters()["deleted"], "a deletion")
        finally:
            over.set()
        playing.result()
    team.expect(**traffic.tally)
    team.expect_value("training_jobs_failure_causes_total", traffic.tally["failed"])


def test_cut_connections_lose_nothing(team, gateway):
    team.start(kubeconfig=gateway.kubeconfig())
    traffic = Traffic(team.api, [team.namespace], seed=2, at_a_time=3)
    for _ in range(8):
        traffic.advance()
        gateway.cut()
        time.sleep(0.3)
    team.expect(**traffic.tally)
    assert team.own("history_gaps_total") == 0


def test_a_commit_whose_reply_is_lost_counts_and_is_logged_once(team, gateway):
    gateway.replies_to_lose = 3
    team.start(kubeconfig=gateway.kubeconfig())
    job = team.job("one")
    team.expect(created=1)
    job.succeed()
    team.expect(created=1, successful=1)
    assert gateway.replies_to_lose == 0
    assert team.exporter.log.count(job.uid) == 2
    assert "resuming from commit" not in team.exporter.log


def test_an_api_server_that_is_down_is_waited_for_and_its_lost_history_is_reported(lone_team):
    team = lone_team
    team.plane.servers["kube-apiserver"].stop()
    team.launch()
    team.expect_log("will retry")
    assert [team.exporter.get(path).status for path in ("/healthz", "/readyz")] == [200, 503]
    team.plane.start_api_server()
    kept, replaced = team.job("kept"), team.job("replaced")
    team.expect(created=2)
    # A server that has only just started may refuse the first watch after a list, which is one more gap.
    gaps = team.own("history_gaps_total", kind="PyTorchJob")

    with team.exporter.frozen():
        team.plane.restart_api_server()
        kept.succeed()
        replaced.delete()
        team.job("replaced")
        team.plane.restart_api_server()
    team.expect(created=3, successful=1, deleted=1)
    assert team.own("history_gaps_total", kind="PyTorchJob") > gaps
    assert team.exporter.get("/readyz").status == 200


def test_after_an_etcd_restore_it_counts_on_from_the_restored_ledger(lone_team):
    team = lone_team
    team.start()
    old = team.job("old").run()
    team.expect(created=1)
    snapshot = team.plane.save_etcd()
    for number in range(40):
        team.job(f"undone-{number}").succeed()
    team.expect(created=41, successful=40)

    team.plane.restore_etcd(snapshot)
    old.pod("Worker").waiting("ImagePullBackOff")
    team.job("new").fail()
    team.expect(created=2, failed=1)
    team.expect_log("etcd restore")
    assert team.own("history_gaps_total", kind="PyTorchJob") >= 1
    team.expect_problems(old, partial="ImagePullBackOff")


def test_a_restore_that_leaves_the_ledger_alone_does_not_blind_the_watch(lone_team):
    team = lone_team
    team.start("--read-only")
    job = team.job("one")
    snapshot = team.plane.save_etcd()
    for _ in range(100):
        job.set_spec(noise=time.time())
    eventually(lambda: team.own("events_total", kind="PyTorchJob"), 101)
    team.plane.restore_etcd(snapshot)
    job.succeed()
    team.expect(created=1, successful=1)


def test_sigterm_exits_0_even_if_the_api_server_is_frozen(lone_team):
    team = lone_team
    team.start("--leader-elect", "--commit-interval=1h")
    team.job("one")
    wait_for(lambda: team.own("ledger_pending_seconds"), "a pending change")
    team.plane.servers["kube-apiserver"].child.send_signal(signal.SIGSTOP)
    assert team.exporter.stop(signal.SIGTERM) == 0
    assert "without a last commit" in team.exporter.log


def test_a_wrong_or_jumping_local_clock_changes_no_total(team, tmp_path):
    shift = tmp_path / "shift"
    shift.write_text(str(2 * 3600))
    shifted = {"LD_PRELOAD": str(OPTIMISED.parent / "tests/libshifted-clock.so"), "CLOCK_SHIFT": str(shift)}
    team.start(kubeconfig=team.plane.kubeconfig(), env=shifted, command=[OPTIMISED])
    assert datetime.fromisoformat(team.exporter.log.split()[0]).timestamp() > time.time() + 7000
    job = team.job("one", roles={"Master": 1}, gpus=1).run()
    pod = job.pod("Master").running()
    time.sleep(3)
    for gone in (job, pod):
        gone.delete()
    team.expect(created=1, deleted=1)
    team.expect_value("training_jobs_accelerator_seconds_total", pytest.approx(pod.held(), abs=2))
    assert team.own("ledger_created_timestamp_seconds") == pytest.approx(time.time(), abs=120)
    shift.write_text(str(31 * 86400))
    # Longer than between two looks for expired series.
    time.sleep(15)
    team.expect(created=1, deleted=1)


def test_a_balancer_that_cuts_idle_connections_makes_no_watch_look_stale(team, gateway):
    team.start(kubeconfig=gateway.kubeconfig())
    began = time.time()

    def in_sync_after_a_cut():
        # No watch of jobs lasts long enough to end cleanly.
        time.sleep(4)
        gateway.cut()
        return team.own("last_sync_timestamp_seconds", kind="PyTorchJob") > began + 2

    wait_for(in_sync_after_a_cut, "a sync")
    assert f" PyTorchJob in {team.namespace}: failing" not in team.exporter.log


def test_sighup_releases_the_lease(team):
    assert team.start("--leader-elect").stop(signal.SIGHUP) == 0
    assert not team.api.get(team.lease)["spec"]["holderIdentity"]
