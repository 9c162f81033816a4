"""Faults, capacity and suspects, on a real API server."""

import json

from testbed.demo import fleet
from testbed.nodes import A100, H100, Node
from testbed.workloads import notebook
from tests.e2e.team import command, eventually


def ask(team, *arguments):
    return command(*arguments, f"--kubeconfig={team.plane.kubeconfig()}", *team.flags[1:], text=True).stdout


def test_a_fault_is_a_problem_then_the_cause_and_capacity_adds_up(lone_team):
    team = lone_team
    node = Node(team.api, "gpu-1")
    Node(team.api, "gpu-2", A100, spot=True)
    team.start("--node-faults=GPUMissing=True", cluster_wide=True)
    job = team.job("job", roles={"Master": 1}, gpus=3).run()
    pod = job.pod("Master").running()
    notebook(team.api, team.namespace, "lab", gpus=2, node="gpu-2")

    def uses():
        found = team.exporter.scrape().series("training_accelerators")
        return {(one["model"], one["capacity"], one["use"]): value for one, value in found if value}

    others = {(A100, "spot", "other"): 2, (A100, "spot", "idle"): 6, (H100, "on-demand", "jobs"): 3}
    node.report(SomethingNew="True")
    eventually(uses, others | {(H100, "on-demand", "idle"): 5})
    team.expect_problems(job)
    node.report(GPUMissing="True")
    team.expect_problems(job, node_fault="GPUMissing")
    eventually(uses, others | {(H100, "on-demand", "down"): 5})
    [faulty] = json.loads(ask(team, "nodes", "-ojson", "--node-faults=GPUMissing=True"))["nodes"]
    assert (faulty["node"], faulty["faulty"], faulty["jobs"]) == ("gpu-1", True, [f"{team.namespace}/job"])
    node.cordon()
    pod.evicted()
    job.fail()
    team.expect_value("training_job_failure_info", 1, cause="node", failed_node="gpu-1")
    assert "Its node has the fault GPUMissing" in ask(
        team, "explain", f"{team.namespace}/job", "--node-faults=GPUMissing=True"
    )


def test_a_bad_node_is_suspect_also_after_a_crash_and_a_drained_one_is_not(lone_team, tmp_path):
    team = lone_team
    fleet.set_up(team.api)
    team.start("--history", cluster_wide=True)
    fleet.drained_node(team.api)
    fleet.bad_node(team.api)

    def suspects():
        return [labels["failed_node"] for labels, _ in team.exporter.scrape().series("training_node_suspect")]

    eventually(suspects, ["gpu-17"])
    eventually(lambda: team.exporter.scrape().sum("training_jobs_failure_causes_total"), 8)
    team.exporter.stop()
    team.start("--history", cluster_wide=True)
    assert suspects() == ["gpu-17"]
    assert "first to fail in 5 of 5 runs" in ask(team, "nodes")

    def about_the_node(job, *more):
        return [line.strip() for line in ask(team, "explain", job, *more).splitlines() if "Its node" in line]

    doubt = "Its node is suspect, so the job may not be to blame: see kubectl training nodes"
    eventually(lambda: about_the_node("vision/sweep-0"), [doubt])
    saved = tmp_path / "saved.json"
    eventually(lambda: about_the_node("vision/tuning", f"--save={saved}"), ["Its node reports no fault"])
    assert "Its node reports no fault" in command("explain", "tuning", "-f", saved, text=True).stdout


def test_the_command_names_a_node_whose_capacity_fell_while_the_exporter_watched(lone_team):
    team = lone_team
    Node(team.api, "gpu-1")
    team.start(cluster_wide=True)
    fewer = {"nvidia.com/gpu": "7"}
    team.api.patch("/api/v1/nodes/gpu-1/status", {"status": {"capacity": fewer, "allocatable": fewer}})
    # Something else has to call for a commit.
    notebook(team.api, team.namespace, "lab", gpus=1)
    eventually(lambda: "offers 7 of 8" in ask(team, "nodes"), True)
