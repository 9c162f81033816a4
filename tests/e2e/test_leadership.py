import signal

from testbed.processes import wait_for
from tests.e2e.team import READ, STATE, eventually


def leads(exporter):
    return exporter.scrape().sum("training_exporter_leader")


def serves_job_series(exporter):
    return "training_job" in exporter.scrape().text


def test_a_clean_stop_hands_the_lease_over(team):
    team.job("one")
    leader, standby = team.start("--leader-elect"), team.start("--leader-elect")
    team.expect(leader, created=1)
    assert (leads(leader), leads(standby), serves_job_series(standby)) == (1, 0, False)
    assert b">Leader<" in standby.get("/").data
    passed_on = [standby.get(path) for path in ("/usage.csv", "/jobs?state=sleepy", "/nodes/%2e%2e")]
    assert [(one.status, one.headers["Content-Type"].split(";")[0]) for one in passed_on] == [
        (200, "text/csv"),
        (400, "text/html"),
        (404, "text/html"),
    ]
    holder = team.api.get(team.lease)["spec"]["holderIdentity"]

    assert leader.stop(signal.SIGTERM) == 0
    assert team.api.get(team.lease)["spec"]["holderIdentity"] != holder
    team.expect(standby, created=1)
    assert team.api.get(team.lease)["spec"]["leaseTransitions"] == 1


def test_a_standby_takes_over_from_a_crashed_leader_and_replays_the_interval(team):
    leader, standby = team.start("--leader-elect"), team.start("--leader-elect")
    leader.stop()
    team.job("brief").fail().delete()
    team.expect(standby, created=1, failed=1, deleted=1)


def test_a_frozen_leader_wakes_up_as_a_standby_and_can_lead_again(team):
    job = team.job("one")
    first, standby = team.start("--leader-elect"), team.start("--leader-elect")
    with first.frozen():
        job.succeed().delete()
        team.expect(standby, created=1, successful=1, deleted=1)

    assert not serves_job_series(first)
    team.job("two")
    team.expect(standby, created=2, successful=1, deleted=1)
    standby.stop(signal.SIGTERM)
    eventually(lambda: leads(first), 1)
    team.expect(first, created=2, successful=1, deleted=1)


def test_a_restarted_container_takes_its_own_pods_lease_back_at_once(team):
    team.start("--leader-elect", env={"POD_UID": "one"}, kubeconfig=team.plane.kubeconfig()).stop()
    # Nobody could wait this out.
    team.api.patch(team.lease, {"spec": {"leaseDurationSeconds": 3600}})
    other_pod = team.start("--leader-elect", env={"POD_UID": "two"}, kubeconfig=team.plane.kubeconfig())
    assert leads(other_pod) == 0
    same_pod = team.start("--leader-elect", env={"POD_UID": "one"}, kubeconfig=team.plane.kubeconfig())
    eventually(lambda: (leads(same_pod), leads(other_pod)), (1, 0))


def page(exporter):
    return exporter.get("/").data.decode()


def test_a_standby_says_why_it_cannot_give_the_leaders_page(team):
    stranger = team.start("--leader-elect", "--state-name=other")
    secure = team.launch("--read-only", "--web.tls=on")
    other_key = f"sha256//{'A' * 43}="
    held = {"holderIdentity": "exporter-7d9_0123", "leaseDurationSeconds": 3600}
    team.api.create(team.lease.removesuffix("/ledger"), {"metadata": {"name": "ledger"}, "spec": held})
    standby = team.start("--leader-elect")
    assert f"kubectl -n {team.namespace} port-forward pod/exporter-7d9 {standby.port}" in page(standby)
    for note, reason in (
        (f"exporter-7d9_0123 {stranger.url}", "HTTP 421"),
        (f"an-earlier-leader {stranger.url}", "does not say how to reach the leader"),
        (f"exporter-7d9_0123 {standby.url}", "HTTP 421"),
        (f"exporter-7d9_0123 https://127.0.0.1:{secure.port}", "does not say how to reach the leader"),
        (f"exporter-7d9_0123 https://127.0.0.1:{secure.port} {other_key}", "does not match pinned"),
    ):
        team.api.patch(team.lease, {"metadata": {"annotations": {"training-job-exporter/leader": note}}})
        wait_for(lambda reason=reason: reason in page(standby), reason)


def test_the_leader_keeps_its_lease_and_its_counts_while_neither_replica_may_write(team):
    team.grant("read", READ)
    team.grant("state", STATE)
    kubeconfig = team.plane.kubeconfig({"token": team.account()})
    leader, standby = (team.start("--leader-elect", kubeconfig=kubeconfig) for _ in range(2))
    team.revoke("state")
    team.job("brief").fail().delete()
    wait_for(lambda: "cannot update resource" in standby.log, "the standby's refusal")
    assert "The Lease cannot be used: HTTP 403" in page(standby)
    # The standby is the first to write again.
    with leader.frozen():
        team.grant("state", STATE)
        probe = "training-job-exporter/write-probe"
        wait_for(lambda: probe in team.api.get(team.lease)["metadata"]["annotations"], "the standby's write")
    team.expect(leader, created=1, failed=1, deleted=1)
    assert team.api.get(team.lease)["spec"]["leaseTransitions"] == 0
