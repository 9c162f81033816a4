"""The example admission policies, on an API server with the flags that they name."""

import re

import pytest

from testbed import kinds
from testbed.api import Api, ApiError
from testbed.control_plane import ControlPlane
from testbed.processes import ROOT, run, wait_for
from testbed.workloads import Job, notebook
from tests.e2e.team import RBAC

POLICIES = ROOT / "deploy/examples/submitter-policy.yaml"
USER = "training-job-exporter/user"


class GatedPlane(ControlPlane):
    """It also knows a person, whose name is her token."""

    def _start(self, name, flags):
        if name == "kube-apiserver":
            flags |= dict(re.findall(r"--([a-z-]+)=(\S+=true)", POLICIES.read_text()))
            with (self.folder / "tokens.csv").open("a") as tokens:
                tokens.write("ada,ada@example.com,2,system:masters\n")
        return super()._start(name, flags)


def test_the_submitter_is_written_and_cannot_be_forged_or_changed():
    with GatedPlane(kinds.PYTORCH) as plane:
        run("kubectl", *plane.kubectl_flags(), "create", f"--filename={POLICIES}")
        ada = Api(plane.url, plane.authority.certificate, "ada")
        plane.api.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "pipeline"}})
        role = {"kind": "ClusterRole", "name": "cluster-admin"}
        subjects = [{"kind": "Group", "name": "system:serviceaccounts"}]
        plane.api.create(
            f"{RBAC}/clusterrolebindings",
            {"metadata": {"name": "all"}, "roleRef": role, "subjects": subjects},
        )
        pipeline = Api(plane.url, plane.authority.certificate, plane.token_of("default", "pipeline"))

        def user_of_a_job_by(api):
            metadata = {"name": "forged", "annotations": {USER: "bo@example.com"}}
            job = {"apiVersion": kinds.PYTORCH.api_version, "kind": "PyTorchJob", "metadata": metadata}
            return api.create(f"{kinds.PYTORCH.collection('default')}?dryRun=All", job)["metadata"][
                "annotations"
            ][USER]

        wait_for(lambda: user_of_a_job_by(ada) == "ada@example.com", "the policies")
        assert user_of_a_job_by(pipeline) == "bo@example.com"
        for stored in (Job(ada, "default", "one"), notebook(ada, "default", "lab", gpus=1)):
            assert ada.get(stored.path)["metadata"]["annotations"][USER] == "ada@example.com"
            ada.patch(stored.path, {"metadata": {"annotations": {"note": "Other edits pass."}}})
            for user in ("bo@example.com", None):
                with pytest.raises(ApiError, match="cannot be changed"):
                    ada.patch(stored.path, {"metadata": {"annotations": {USER: user}}})
