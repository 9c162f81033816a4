"""Each saved situation, served by a real API server, gets the verdict that its file gets."""

import contextlib
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.processes import ROOT, wait_for
from tests.e2e.team import command

SAVED = ROOT / "tests/fixtures/saved"
WITHOUT_A_JOB = {
    "finished-pod-of-a-deleted-job-holds-nothing",
    "pods-outlive-their-job",
    "unsupported-version",
}
TIME = re.compile(r'(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=[.\d]*Z")')
VERDICT = ("state", "replicas", "accelerators", "problems", "failure", "waiting", "interruptions")
BUILT_IN = {"v1", "apps/v1", "batch/v1", "resource.k8s.io/v1"}


@pytest.fixture(scope="module")
def own_plane():
    with ControlPlane() as plane:
        yield plane


def ending_now(text):
    """Five seconds ago, since a failure only interrupts once the other pods have had time to report."""
    now = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=5)
    shift = now - datetime.fromisoformat(max(TIME.findall(text)))
    return TIME.sub(lambda at: (datetime.fromisoformat(at[0]) + shift).isoformat(timespec="seconds"), text)


def custom_kinds(name):
    objects = json.loads((SAVED / f"{name}.json").read_text())["items"]
    return sorted({(one["kind"], one["apiVersion"]) for one in objects if one["apiVersion"] not in BUILT_IN})


# Cases with the same CRDs follow each other, so that those are seldom installed.
CASES = sorted(
    {file.stem for file in SAVED.glob("*-*.json")} - WITHOUT_A_JOB,
    key=lambda name: (custom_kinds(name), name),
)


@contextlib.contextmanager
def served(plane, objects):
    """They go straight into etcd, since the API server would give them new UIDs and times."""
    with contextlib.ExitStack() as undo:
        for one in objects:
            kind, metadata = kinds.Kind(one["kind"], one["apiVersion"]), one["metadata"]
            metadata.pop("resourceVersion", None)
            if kind.name == "Node":
                key, path = "minions", "/api/v1/nodes"
            else:
                namespace = metadata.setdefault("namespace", "default")
                group = "" if kind.api_version in BUILT_IN else kind.api_version.split("/")[0] + "/"
                key, path = f"{group}{kind.plural}/{namespace}", kind.collection(namespace)
                if not plane.api.exists(f"/api/v1/namespaces/{namespace}"):
                    plane.new_namespace(namespace)
            key, path = f"/registry/{key}/{metadata['name']}", f"{path}/{metadata['name']}"
            plane.call_etcd("put", key=key, value=json.dumps(one))
            undo.callback(plane.call_etcd, "deleterange", key=key)
            wait_for(lambda path=path: plane.api.exists(path), path)
        yield


def verdict(job, *source):
    done = command("explain", f"{job['namespace']}/{job['name']}", "-o", "json", *source, text=True)
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    return {key: told[key] for key in VERDICT}


@pytest.mark.parametrize("name", CASES)
def test_explain_gives_a_files_verdict_from_a_cluster_and_from_what_it_saves(own_plane, name, tmp_path):
    own_plane.serve_only(*(kinds.Kind(*kind) for kind in custom_kinds(name)))
    file, saved = tmp_path / "file.json", tmp_path / "saved.json"
    file.write_text(ending_now((SAVED / f"{name}.json").read_text()))
    jobs = json.loads(command("inspect", "-o", "json", file).stdout)["jobs"]
    assert jobs
    with served(own_plane, json.loads(file.read_text())["items"]):
        for job in jobs:
            wanted = verdict(job, "-f", file)
            if name in {"ray-stopped-is-no-success", "ray-invalid-job-keeps-its-quota"}:
                # A file without pods cannot say that there are none, and a cluster can.
                wanted |= {"problems": [], "accelerators": {}}
            if name == "device-is-unhealthy-and-the-pod-fails":
                # The tests' API server is too old to know a device's message.
                wanted["failure"]["message"] = None
            assert verdict(job, f"--kubeconfig={own_plane.kubeconfig()}", "--save", saved) == wanted
            if name == "ray-app-failed-submitter-hangs":
                [problem] = wanted["problems"]
                problem["message"] = problem["message"].splitlines()[0] + " [log left out]"
            assert verdict(job, "-f", saved) == wanted
