import json
import re
import subprocess

import pytest
import yaml

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.demo.stories import NAMESPACES, STORIES
from testbed.exporter import OPTIMISED, Scrape
from testbed.processes import ROOT, run, unused_port
from tests.e2e.team import READ, command

TABLE = """\
NAMESPACE   NAME        KIND          STATE       REPLICAS     ACCELERATORS   PROBLEM                              REASON                   CAUSE
vision      resnet      PyTorchJob    running     1/4          32             partial                              ImagePullBackOff         -
language    bert        TFJob         succeeded   -            8              leftover_pods                        Succeeded                -
vision      imagenet    PyTorchJob    running     0/4(min:2)   4              finished_but_running,crash_looping   ReplicaSucceeded,Error   -
vision      detr        PyTorchJob    created     1/3          2              not_starting                         QuotaExceeded            -
research    meshed      PyTorchJob    running     0/1          1              finished_but_running                 ReplicaSucceeded         -
research    trial       PyTorchJob    created     0/3          0              unreconciled                         MissingContainer         -
language    t5          PyTorchJob    suspended   0/3          0              -                                    Quota                    -
language    llama       TrainJob      running     2/2          16             -                                    -                        -
research    shrinking   PyTorchJob    running     2/2          4              -                                    -                        -
research    lab         StatefulSet   running     1/1          2              -                                    -                        -
"""  # noqa: E501
EVERYTHING = "pods,pytorchjobs,tfjobs,trainjobs,jobsets,events,workloads"


def inspect(*arguments, given=""):
    done = command("inspect", *arguments, input=given if isinstance(given, bytes) else given.encode())
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def table(*arguments, given=""):
    """Without its last column, which says for how long."""
    status, text, notes = inspect(*arguments, given=given)
    return status, re.sub(r" +(FOR|\d+[sm]|-)$", "", text, flags=re.MULTILINE), notes


def test_the_demos_stories_read_the_same_live_and_however_they_were_saved(tmp_path):
    with ControlPlane(*kinds.USUAL) as plane:
        for name in NAMESPACES:
            plane.new_namespace(name)
        for story in STORIES:
            story(plane.api)
        kubeconfig = f"--kubeconfig={plane.kubeconfig()}"

        def get(*arguments):
            return run("kubectl", *plane.kubectl_flags(), "get", "--all-namespaces", *arguments)

        assert table(kubeconfig) == (0, TABLE, "")
        assert inspect(kubeconfig, "-n", "language")[1].count("\n") == 4
        as_json, as_yaml = get(EVERYTHING, "-ojson"), get(EVERYTHING, "-oyaml", "--show-managed-fields")
        documents = "---\n".join(get(kind, "-oyaml") for kind in EVERYTHING.split(","))
        raw_pods = plane.api.send("GET", "/api/v1/pods").decode() + get(
            EVERYTHING.removeprefix("pods,"), "-ojson"
        )
        unrelated = get(f"{EVERYTHING},statefulsets", "-ojson")

    for text in (as_json, as_yaml, documents, raw_pods):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            (tmp_path / "saved").write_text(text, encoding=encoding, newline="\r\n")
            assert table(tmp_path / "saved") == (0, TABLE, "")
    assert inspect(
        "-", "--no-headers", "--exit-code", "-l", "kueue.x-k8s.io/queue-name", "-o", "wide", given=as_json
    )[1].split()[-4:-1] == ["a100", "Quota", "-"]
    assert [
        inspect("-", "--exit-code", "--namespace", name, "-l", "!none", given=as_json)[0]
        for name in ("vision", "empty")
    ] == [3, 0]
    assert yaml.safe_load(inspect("-", "-o", "yaml", given=as_yaml)[1]) == json.loads(
        inspect("-", "-o", "json", given=as_json)[1]
    )
    assert table("-", given=unrelated) == (0, TABLE, "note: skipped unrelated kinds: 1 StatefulSet\n")

    worst = json.loads(inspect("-", "-o", "json", given=as_json)[1])["jobs"][0]
    assert [(one["problem"], one["reason"], one["pod"], one["node"]) for one in worst["problems"]] == [
        ("partial", "ImagePullBackOff", "resnet-worker-0", "gpu-2")
    ]
    assert worst["replicas"] == {"desired": 4, "required": 4, "running": 1}
    metrics = inspect("-", "-o", "metrics", given=as_json)[1]
    assert Scrape(metrics).sum("training_job_problem") == 7
    assert run("promtool", "check", "metrics", input=metrics) == ""


def job(name, condition):
    status = {"conditions": [{"type": condition, "status": "True", "reason": "DeadlineExceeded"}]}
    return {"kind": "TFJob", "metadata": {"name": name, "namespace": "team"}, "status": status}


def test_of_watch_output_the_last_version_counts_and_without_pods_it_says_so():
    events = [
        job("kept", "Running"),
        {"type": "MODIFIED", "object": job("kept", "Failed")},
        {"type": "ADDED", "object": job("gone", "Running")},
        {"type": "DELETED", "object": job("gone", "Running")},
    ]
    status, table, notes = inspect("-", given="\n".join(json.dumps(event, indent=4) for event in events))
    assert status == 0
    assert [row.split() for row in table.splitlines()[1:]] == [
        ["team", "kept", "TFJob", "failed", *"----", "deadline", "-"]
    ]
    assert "no pods to judge by" in notes


@pytest.mark.parametrize(
    ("given", "place"),
    [
        ("", "standard input is empty"),
        ('{\n  "kind": "List",\n  "items": [{', "line 3, column 14"),
        ("kind: List\nitems:\n- a: 1\n b: 2\n", "line 4"),
        ("NAME   STATE\njob    Running\n", "save it with kubectl get -o json"),
        (
            "kind: List\nitems:\n- {kind: TFJob, metadata: {name: j, namespace: n}, status: 3}\n",
            "items[0]: TFJob n/j",
        ),
    ],
)
def test_broken_input_exits_2_and_names_the_place(given, place):
    status, table, error = inspect("-", given=given)
    assert (status, table, error.count("\n")) == (2, "", 1)
    assert place in error


def test_a_cluster_that_cannot_be_read_is_an_error_not_an_empty_table(team):
    unreachable = team.plane.kubeconfig(cluster={"server": f"https://127.0.0.1:{unused_port()}"})
    assert inspect(f"--kubeconfig={unreachable}")[:2] == (1, "")
    status, _, error = inspect(f"--kubeconfig={team.plane.kubeconfig({'token': team.account()})}")
    assert status == 1
    assert "--namespaces" in error
    assert (
        "there is no ledger" in inspect("--ledger", f"--kubeconfig={team.plane.kubeconfig()}", *team.flags)[2]
    )


def test_a_saved_ledger_is_printed():
    status, text, _ = inspect("--ledger", ROOT / "tests/fixtures/ledger-format-1.yaml")
    assert status == 0
    assert ["team", "trainjob", "6", "1", "3", "4", "5", "2"] in [line.split() for line in text.splitlines()]
    assert "number 42, at 2026-01-01T01:00:00Z" in text


SAVED = ROOT / "tests/fixtures/saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_situation_tells_what_a_user_must_learn(name):
    wanted = EXPECTED[name]
    status, text, notes = inspect("-o", "json", SAVED / f"{name}.json")
    jobs = json.loads(text)["jobs"]
    text = json.dumps(json.loads(text), ensure_ascii=False)
    assert status == 0
    assert [part for part in wanted.get("mentions", []) if part not in text] == []
    assert [part for part in wanted.get("omits", []) if part in text] == []
    assert [part for part in wanted.get("notes", []) if part not in notes] == []
    facts = {
        "jobs": lambda: len(jobs),
        "waiting": lambda: (jobs[0]["waiting"] or {}).get("reason"),
        "position": lambda: jobs[0]["waiting"]["position"],
        "ahead": lambda: jobs[0]["waiting"]["ahead"],
        "running": lambda: jobs[0]["replicas"]["running"],
        "accelerators": lambda: sum(jobs[0]["accelerators"].values()),
        "cause": lambda: jobs[0]["failure"]["cause"],
        "exit_code": lambda: jobs[0]["failure"]["exit_code"],
    }
    assert {key: read() for key, read in facts.items() if key in wanted} == {
        key: wanted[key] for key in facts if key in wanted
    }
    if "problem" in wanted:
        found = {one["problem"] for one in jobs[0]["problems"] or []}
        assert found & set(wanted["problem"]) if wanted["problem"] else not found
    if "tells" in wanted:
        story = command("explain", jobs[0]["name"], "-f", SAVED / f"{name}.json", text=True).stdout
        told = " ".join(word for word in story.split() if word != ">")
        assert [part for part in wanted["tells"] if part not in told] == []


@pytest.mark.parametrize("name", EXPECTED)
def test_what_is_saved_gives_the_same_verdict_and_has_no_secret(name, tmp_path):
    def with_secrets(value):
        if isinstance(value, list):
            return [with_secrets(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {key: with_secrets(item) for key, item in value.items()}
        for container in copy.get("containers", []):
            container |= {"env": [{"name": "TOKEN", "value": "hunter2"}], "args": ["--key=hunter2"]}
        if "name" in copy.get("metadata", {}):
            copy["metadata"].setdefault("annotations", {})["last-applied"] = "hunter2"
        return copy

    original = json.dumps(with_secrets(json.loads((SAVED / f"{name}.json").read_text())))
    verdict = inspect("-", "-o", "json", "--save", tmp_path / "saved.json", given=original)[1]
    assert "hunter2" in original
    assert "hunter2" not in (tmp_path / "saved.json").read_text()
    without_log = re.sub(r'(available logs [^"]*?):\\n[^"]*', r"\1: [log left out]", verdict)
    assert inspect("-f", tmp_path / "saved.json", "-o", "json")[1] == without_log


def test_a_reader_of_one_namespace_gets_that_and_a_missing_namespace_is_named(team):
    team.grant("read", READ)
    team.job("mine")
    path = team.plane.kubeconfig({"token": team.account()})
    config = json.loads(path.read_text())
    config["contexts"][0]["context"]["namespace"] = team.namespace
    path.write_text(json.dumps(config))
    status, rows, notes = inspect(f"--kubeconfig={path}")
    assert (status, rows.split()[10:12]) == (0, [team.namespace, "mine"])
    assert f"you may not list: other namespaces than {team.namespace}" in notes
    assert inspect(f"--kubeconfig={path}", "-A")[0] == 1
    assert (
        "namespace tpyo does not exist" in inspect(f"--kubeconfig={team.plane.kubeconfig()}", "-n", "tpyo")[2]
    )


def test_it_agrees_with_the_exporter_on_a_pod_that_is_gone(team):
    team.start()
    job = team.job("job").run()
    job.pod("Worker", node="gpu-9").exited(137, "OOMKilled").delete()
    job.fail()
    team.expect_value("training_job_failure_info", 1, cause="oom")
    [found] = json.loads(inspect(f"--kubeconfig={team.plane.kubeconfig()}", *team.flags, "-o", "json")[1])[
        "jobs"
    ]
    assert (found["failure"]["cause"], found["failure"]["node"]) == ("oom", "gpu-9")


def test_manifests_that_were_never_stored_are_read():
    manifests = [{"kind": "TFJob", "metadata": {key: "train-"}} for key in ("generateName", "generateName")]
    manifests += [{"kind": "TFJob", "metadata": {"name": "twice"}}] * 2
    status, table, notes = inspect(
        "-", "--no-headers", given=yaml.safe_dump_all(json.loads(json.dumps(manifests)))
    )
    assert (status, [row.split()[1] for row in table.splitlines()]) == (0, ["train-", "train-(2)", "twice"])
    assert "2 manifests of TFJob /twice have no UID" in notes
    assert "try: explain resnet" in inspect("resnet")[2]


@pytest.mark.parametrize("output", ["wide", "json", "yaml", "metrics"])
def test_no_output_passes_a_terminal_escape_or_a_lone_surrogate(output):
    metadata = {"name": "job", "labels": {"kueue.x-k8s.io/queue-name": "a\x1b[2J\x9b\u202e\udc00"}}
    text = inspect("-", "-o", output, given=json.dumps({"kind": "TFJob", "metadata": metadata}))[1]
    assert "[2J" in text
    assert not set(text) & set("\x1b\x9b\u202e")


TEN_MB = 10_000_000


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: "a: " + "[" * TEN_MB, "nested more than 256"),
        (lambda: "a: [" + "1," * (TEN_MB // 2) + "1]", "more than 500000 values"),
        (lambda: '{"a": [' + "1," * (TEN_MB // 2) + "1]}", "more than 500000 values"),
        (lambda: "kind: List\nitems:\n" + "- {kind: A, b: [1, 2]}\n" * (TEN_MB // 23), "skipped unrelated"),
    ],
    ids=["deep", "wide YAML", "wide JSON", "long list"],
)
def test_a_large_file_takes_at_most_five_times_its_size(tmp_path, make, complaint):
    def peak(text):
        (tmp_path / "file").write_text(text)
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", OPTIMISED, "inspect", tmp_path / "file"],
            capture_output=True,
            text=True,
            check=False,
        )
        return int(done.stderr.split()[-1]) * 1024, done.stderr

    used, said = peak(make())
    assert complaint in said
    assert used - peak("kind: A")[0] < 5 * TEN_MB
