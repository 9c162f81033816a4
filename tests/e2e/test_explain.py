import base64
import copy
import gzip
import json

import pytest

from testbed import kinds
from testbed.processes import ROOT, wait_for
from tests.e2e.team import READ, Terminal, command

SAVED = ROOT / "tests/fixtures/saved"


def explain(*arguments, **options):
    done = command("explain", *arguments, text=True, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("file", "job", "words", "next_command"),
    [
        (
            "kubelet-termination-message",
            "termination-message",
            "> RuntimeError: CUDA out of memory",
            "logs termination-message-master-0 -c pytorch",
        ),
        (
            "kubelet-between-two-crashes",
            "crash-loop",
            "CrashLoopBackOff (exit 3)",
            "logs crash-loop-worker-0 -c pytorch --previous",
        ),
        (
            "kubelet-failed-mount",
            "failed-mount",
            'configmap "absent" not found',
            "describe pod failed-mount-worker-0",
        ),
        ("node-not-ready", "tfjob/train", "on node gpu-2", "describe pod train-worker-1"),
        (
            "queue-does-not-exist",
            "train",
            "doesn't exist",
            "describe workloads.kueue.x-k8s.io trainjob-train-1a2b3",
        ),
        (
            "gang-waits-without-pods",
            "train",
            "Waiting (Gang)",
            "describe podgroups.scheduling.volcano.sh train",
        ),
        ("quota-admits-half", "train", "exceeded quota", "describe pytorchjobs.kubeflow.org train"),
    ],
)
def test_it_tells_why_in_kubernetes_own_words_and_what_to_run_next(file, job, words, next_command):
    status, story, _ = explain(job, "-f", SAVED / f"{file}.json")
    assert status == 0
    assert words in story
    assert story.splitlines()[-1].startswith("Next: kubectl -n ")
    assert story.endswith(f" {next_command}\n")


def test_512_pods_in_twenty_conditions_make_a_short_story():
    job, master, worker = json.loads((SAVED / "init-waits.json").read_text())["items"]
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 511
    pods = [copy.deepcopy(worker) for _ in range(511)]
    for index, pod in enumerate(pods):
        pod["metadata"] |= {"name": f"train-worker-{index}", "uid": str(index)}
        pod["metadata"]["labels"]["training.kubeflow.org/replica-index"] = str(index)
        waiting = {"reason": f"Reason{index % 20}", "message": "long \x1b[2J " * 300}
        pod["status"]["initContainerStatuses"][0]["state"] = {"waiting": waiting}
    story = explain("train", "-f", "-", input=json.dumps([job, master, *pods]))[1]
    assert len(story.splitlines()) <= 36
    assert "1 of 512 run" in story
    assert "train-worker-0 on gpu-1 and 25 more" in story
    assert "\x1b" not in story


@pytest.mark.parametrize("no_color", ["", "1"])
def test_it_uses_colour_on_a_terminal_unless_asked_not_to(no_color):
    with Terminal(
        "explain", "train", "-f", SAVED / "init-waits.json", env={"NO_COLOR": no_color}
    ) as terminal:
        assert ("\x1b[31m" in terminal.read_until("describe pod")) == (not no_color)


def test_a_researcher_needs_only_the_rights_of_one_namespace_and_no_exporter(team):
    team.grant("read", READ | {"resources": ["pytorchjobs", "tfjobs", "pods"]})
    team.job("mine").run().pod("Master").waiting("ErrImagePull")
    flags = (f"--kubeconfig={team.plane.kubeconfig({'token': team.account()})}", "-n", team.namespace)
    status, story, notes = explain("mine", "--exit-code", *flags)
    assert (status, notes.count("\n")) == (3, 1)
    assert f"you may not list: ConfigMap {team.namespace}/training-job-history, " in notes
    assert "partial (ErrImagePull)" in story
    status, _, error = explain("theirs", *flags)
    assert status == 1
    assert f"theirs is not among what you may read in namespace {team.namespace}" in error
    team.job("mine", kinds.TENSORFLOW)
    assert "TFJob/mine" in explain("mine", *flags)[2]
    assert explain("tfjobs.kubeflow.org/mine", *flags)[1].startswith("TFJob")


def test_a_job_is_found_in_every_way_that_it_is_named_and_the_command_stays_on_its_cluster(team, tmp_path):
    job = team.job("trial", roles={"Master": 1}).run()
    pod = job.pod("Master").running().exited(137, "OOMKilled")
    job.fail().warn("Custom", "a controller that nobody has heard of objects")
    kubeconfig = team.plane.kubeconfig()
    flags = (f"--kubeconfig={kubeconfig}", "-n", team.namespace)
    story = explain("trial", *flags, "--save", tmp_path / "saved.json")[1]
    assert "> a controller that nobody has heard of objects" in story
    assert "Set the container's `resources.requests.memory`" in story
    assert story.endswith(f"kubectl --kubeconfig {kubeconfig} -n {team.namespace} logs {pod.name} -c main\n")
    told = json.loads(explain("trial", "-o", "json", *flags)[1])
    assert (told["deleted"], told["failure"]["cause"]) == (False, "oom")
    for words in (
        (f"{team.namespace}/trial", flags[0]),
        ("pytorchjob", "trial", *flags),
        (pod.name, *flags),
        ("trial", "-f", tmp_path / "saved.json"),
    ):
        assert json.loads(explain(*words, "-o", "json")[1]) == told


def at(minute):
    return f"2026-03-02T08:{minute:02}:00Z"


def pytorch(condition, **containers):
    """The job train, which started at minute 1, and a pod for each role with that container status."""
    status = {"conditions": [{"type": condition, "status": "True", "lastTransitionTime": at(10)}]}
    specs = {role: {"replicas": 1} for role in containers}
    metadata = {"name": "train", "namespace": "team", "uid": "train", "creationTimestamp": at(0)}
    job = {
        "kind": "PyTorchJob",
        "metadata": metadata,
        "spec": {"pytorchReplicaSpecs": specs},
        "status": status,
    }
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "uid": "train", "controller": True}
    objects = [job]
    for role, container in containers.items():
        name = f"train-{role.lower()}-0"
        labels = {
            "training.kubeflow.org/replica-type": role.lower(),
            "training.kubeflow.org/replica-index": "0",
        }
        code = container["state"].get("terminated", {}).get("exitCode")
        objects.append(
            {
                "kind": "Pod",
                "metadata": metadata
                | {"name": name, "uid": name, "labels": labels, "ownerReferences": [owner]},
                "spec": {"nodeName": "gpu-1", "containers": [{"name": "pytorch"}]},
                "status": {
                    "phase": {None: "Running", 0: "Succeeded"}.get(code, "Failed"),
                    "containerStatuses": [container | {"name": "pytorch"}],
                },
            }
        )
    return objects


def exited(code, minute, **more):
    return {
        "terminated": {
            "exitCode": code,
            "startedAt": at(1),
            "finishedAt": at(minute),
            "reason": "Error",
            **more,
        }
    }


def told(objects, *flags):
    return json.loads(explain("train", "-f", "-", "-ojson", *flags, input=json.dumps(objects))[1])


def test_interruptions_are_those_that_the_exporter_counts():
    stopped_after_success = pytorch(
        "Succeeded", Master={"state": exited(0, 10)}, Worker={"state": exited(143, 10)}
    )
    assert told(stopped_after_success)["interruptions"] == []
    restarted = {"state": {"running": {"startedAt": at(6)}}, "lastState": exited(3, 5), "restartCount": 1}
    recovered = pytorch("Running", Master={"state": {"running": {"startedAt": at(1)}}}, Worker=restarted)
    assert [(one["pod"], one["time"]) for one in told(recovered)["interruptions"]] == [
        ("train-worker-0", at(5))
    ]


def test_a_restored_job_has_the_story_of_its_original():
    [job] = pytorch("Failed")
    job["metadata"]["creationTimestamp"] = at(30)
    failure = {"cause": "oom", "pod": "train-worker-3", "node": "gpu-7", "exit_code": 137, "time": at(10)}
    original = {
        "namespace": "team",
        "name": "train",
        "uid": "original",
        "kind": "PyTorchJob",
        "state": "failed",
    }
    original |= {"created": at(0), "completed": at(10), "updated": at(10), "failure": failure}
    original |= {"accelerator_hours": {"nvidia.com/gpu": 2}}
    namesake = original | {"uid": "later", "completed": at(20), "failure": failure | {"cause": "evicted"}}
    lines = "\n".join(json.dumps(entry) for entry in (namesake, original)).encode()
    history = {
        "kind": "ConfigMap",
        "metadata": {"name": "training-job-history", "namespace": "team"},
        "binaryData": {"jobs.jsonl.gz": base64.b64encode(gzip.compress(lines)).decode()},
    }
    story = told([job, history])
    assert (story["deleted"], story["failure"]) == (False, failure | {"message": None})
    assert story["accelerator_hours"] == {"nvidia.com/gpu": 2}
    listed = command("inspect", "--history", "-ojson", "-", input=json.dumps([job, history]), text=True)
    assert len(json.loads(listed.stdout)["jobs"]) == 2


def test_a_saved_message_quotes_nothing_that_was_redacted(tmp_path):
    quoted = "train-master-0: key made-up-0000, password swordfish and token env-token were refused"
    job, pod = pytorch("Failed", Master={"state": exited(1, 10, message=quoted)})
    job["status"]["conditions"][0]["message"] = "python train.py --password swordfish has failed"
    job["spec"]["pytorchReplicaSpecs"]["Master"]["template"] = {
        "spec": {
            "containers": [
                {"name": "pytorch", "args": ["python train.py --password swordfish", "--key=made-up-0000"]}
            ]
        }
    }
    pod["spec"]["containers"][0]["env"] = [
        {"name": "TOKEN", "value": "env-token"},
        {"name": "MASTER_ADDR", "value": "train-master-0"},
    ]
    event = {
        "kind": "Event",
        "metadata": {"name": "refused", "namespace": "team"},
        "involvedObject": {"kind": "PyTorchJob", "name": "train", "uid": "train"},
        "type": "Warning",
        "reason": "Refused",
        "message": 'invalid value "env-token"',
    }
    told([event, job, pod], "--save", tmp_path / "saved")
    saved = (tmp_path / "saved").read_text()
    assert [word for word in ("made-up", "swordfish", "env-token") if word in saved] == []
    assert told(json.loads(saved))["failure"]["message"] == (
        "train-master-0: key [redacted], password [redacted] and token [redacted] were refused"
    )


def test_a_short_secret_is_not_saved_and_a_short_setting_takes_no_figure_with_it(tmp_path):
    job, pod = pytorch(
        "Failed", Master={"state": exited(1, 10, message='1 rank: 4711, abc, x9z, "owl", abcd')}
    )
    values = {"PIN": "4711", "DB": "x9z", "WORD": "owl", "WORLD_SIZE": "1"}
    pod["spec"]["containers"][0] |= {
        "env": [{"name": name, "value": value} for name, value in values.items()],
        "args": ["--password", "abc"],
    }
    told([job, pod], "--save", tmp_path / "saved")
    assert told(json.loads((tmp_path / "saved").read_text()))["failure"]["message"] == (
        '1 rank: [redacted], [redacted], [redacted], "[redacted]", abcd'
    )


def test_the_item_of_an_argo_loop_is_not_saved_and_its_steps_stay_apart(tmp_path):
    file = ROOT / "tests/fixtures/situations/argo-branch-fails-and-a-later-one-succeeds.json"
    objects = json.loads(file.read_text())["items"]
    for number, pod in enumerate(one for one in objects if one["kind"] == "Pod"):
        step = f"train.sweep({number}:patient:Doe)"
        pod["metadata"]["annotations"] = {"workflows.argoproj.io/node-name": step}
    original = told(objects, "--save", tmp_path / "saved")
    saved = (tmp_path / "saved").read_text()
    assert "Doe" not in saved
    assert (original["state"], told(json.loads(saved))) == ("failed", original)


def test_no_log_is_saved(tmp_path):
    job, pod = pytorch("Failed", Master={"state": exited(1, 10, message="step 7\npatient Doe not found")})
    pod["spec"]["containers"][0]["terminationMessagePolicy"] = "FallbackToLogsOnError"
    job["status"]["conditions"][0]["message"] = "a replica said: patient Doe not found"
    status = {
        "jobDeploymentStatus": "Failed",
        "reason": "AppFailed",
        "message": "exit code 1, last logs:\npatient Doe",
    }
    ray = {"kind": "RayJob", "metadata": {"name": "train"}, "status": status}
    for objects, message in (
        ([job, pod], "[log left out]"),
        ([ray], "exit code 1, last logs: [log left out]"),
    ):
        failure = told(objects, "--save", tmp_path / "saved")["failure"]
        saved = (tmp_path / "saved").read_text()
        assert "Doe" not in saved
        assert told(json.loads(saved))["failure"] == failure | {"message": message}


def test_a_job_that_never_started_is_not_told_to_raise_its_deadline():
    [job] = pytorch("Failed")
    job["status"]["conditions"][0]["reason"] = "DeadlineExceeded"
    event = {"kind": "Event", "involvedObject": {"uid": "train"}, "type": "Warning", "reason": "FailedCreate"}
    event["metadata"] = {"name": "refused", "namespace": "team", "creationTimestamp": at(1)}
    assert "Raise `activeDeadlineSeconds`" in explain("train", "-f", "-", input=json.dumps(job))[1]
    assert "refuses the spec" in explain("train", "-f", "-", input=json.dumps([job, event]))[1]


def test_a_higher_priority_goes_before_an_older_workload():
    objects = json.loads((SAVED / "kueue-behind-the-head-of-a-strict-queue.json").read_text())["items"]
    objects[1]["spec"]["priority"] = 10
    waiting = told(objects)["waiting"]
    assert (waiting["position"], waiting["ahead"]) == (1, {})


@pytest.mark.parametrize(
    ("spec", "limit", "is_too_large"),
    [
        ({}, None, True),
        ({"cohortName": "all"}, None, False),
        ({"cohort": "all"}, "32", False),
        ({"cohortName": "all"}, "31", True),
    ],
)
def test_a_job_is_too_large_for_its_queue_only_with_all_that_the_queue_may_borrow(
    spec, limit, is_too_large, tmp_path
):
    file = ROOT / "tests/fixtures/situations/kueue-has-not-come-to-a-job-that-is-too-large.json"
    objects = json.loads(file.read_text())["items"]
    [queue] = (one["spec"] for one in objects if one["kind"] == "ClusterQueue")
    queue |= spec
    queue["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = limit
    story = explain("train", "-f", "-", "--save", tmp_path / "saved", input=json.dumps(objects))[1]
    for text in (story, explain("train", "-f", tmp_path / "saved")[1]):
        assert ("use a larger queue" in text, "Wait for other" in text) == (is_too_large, not is_too_large)


def test_a_pod_that_has_outlived_its_job_is_not_denied(team):
    team.start("--history")
    job = team.job("left", roles={"Master": 1}, gpus=8).run()
    pod = job.pod("Master", node="gpu-4").running()
    team.expect_value("training_job_accelerators", 8)
    job.delete()
    flags = (f"--kubeconfig={team.plane.kubeconfig()}", "-n", team.namespace)
    told = "Pod left-master-0 on node gpu-4 has outlived its job, and still holds"
    assert told in explain(pod.name, *flags)[2]
    wait_for(lambda: told in explain("left", *flags)[1], "the story of its job")
