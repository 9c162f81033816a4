"""What a test works with: a namespace, a ledger in it, and the exporters that it starts."""

import os
import select
import subprocess
import time

from testbed.exporter import BINARY, COUNTERS, Exporter
from testbed.processes import PATIENCE, wait_for
from testbed.workloads import Job

RBAC = "/apis/rbac.authorization.k8s.io/v1"
READ = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
STATE = {"apiGroups": ["*"], "resources": ["configmaps", "leases"], "verbs": ["get", "create", "update"]}


def command(*arguments, **options):
    return subprocess.run([BINARY, *arguments], capture_output=True, timeout=PATIENCE, check=False, **options)


class Terminal:
    """The program on a terminal of its own."""

    def __init__(self, *arguments, env=None):
        self.own_end, its_end = os.openpty()
        self.text = ""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
        self.child = subprocess.Popen(
            ["setsid", "--ctty", BINARY, *arguments],
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | (env or {}),
            **streams,
        )
        os.close(its_end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.wait()
        os.close(self.own_end)

    def type(self, text):
        os.write(self.own_end, text.encode())

    def read_until(self, part):
        while part not in self.text:
            assert select.select([self.own_end], [], [], PATIENCE)[0], self.text
            self.text += os.read(self.own_end, 65536).decode()
        return self.text


def eventually(read, expected, stays=0.0):
    """Waits for a value, and then sees that it is the same after `stays` seconds."""
    try:
        wait_for(lambda: read() == expected, "a value")
    except TimeoutError:
        assert (found := read()) == expected, f"{found!r} is not {expected!r}"
    if stays:
        time.sleep(stays)
        assert read() == expected


class Team:
    def __init__(self, plane):
        self.plane, self.api = plane, plane.api
        self.namespace = plane.new_namespace()
        self.ledger = f"/api/v1/namespaces/{self.namespace}/configmaps/ledger"
        self.lease = f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases/ledger"
        self.flags = [
            f"--namespaces={self.namespace}",
            f"--state-namespace={self.namespace}",
            "--state-name=ledger",
        ]
        self.exporters = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for exporter in self.exporters:
            exporter.stop()
            print(exporter.log[-6000:])
        for exporter in self.exporters:
            for forbidden in ("Sanitizer", "runtime error:", self.api.token):
                assert forbidden not in exporter.log

    @property
    def exporter(self):
        """The one that was started last."""
        return self.exporters[-1]

    def launch(self, *flags, kubeconfig=None, cluster_wide=False, **options):
        source = (
            []
            if "env" in options and not kubeconfig
            else [f"--kubeconfig={kubeconfig or self.plane.kubeconfig()}"]
        )
        own = self.flags[1:] if cluster_wide else self.flags
        self.exporters.append(
            Exporter(
                self.plane.folder,
                *source,
                *own,
                "--commit-interval=200ms",
                "--cause-delay=2s",
                *flags,
                **options,
            )
        )
        return self.exporter

    def start(self, *flags, **options):
        return self.launch(*flags, **options).ready()

    def job(self, name, *kind, **options):
        return Job(self.api, self.namespace, name, *kind, **options)

    def account(self, name="exporter"):
        """The token of a new ServiceAccount with no rights."""
        self.api.create(f"/api/v1/namespaces/{self.namespace}/serviceaccounts", {"metadata": {"name": name}})
        return self.plane.token_of(self.namespace, name)

    def grant(self, role, rule, namespace=None):
        """To every ServiceAccount of the team."""
        base = f"{RBAC}/namespaces/{namespace or self.namespace}"
        group = {"kind": "Group", "name": f"system:serviceaccounts:{self.namespace}"}
        self.api.create(f"{base}/roles", {"metadata": {"name": role}, "rules": [rule]})
        binding = {"metadata": {"name": role}, "roleRef": {"kind": "Role", "name": role}, "subjects": [group]}
        self.api.create(f"{base}/rolebindings", binding)
        wait_for(lambda: self._allows(rule, namespace or self.namespace), "the right")

    def revoke(self, role):
        base = f"{RBAC}/namespaces/{self.namespace}"
        [rule] = self.api.get(f"{base}/roles/{role}")["rules"]
        for plural in ("rolebindings", "roles"):
            self.api.delete(f"{base}/{plural}/{role}")
        wait_for(lambda: not self._allows(rule, self.namespace), "the right to go")

    def _allows(self, rule, namespace):
        """The authorizer learns of a change some time after it is stored."""
        fields = {"group": "apiGroups", "resource": "resources", "verb": "verbs", "name": "resourceNames"}
        asked = {field: rule[key][-1] for field, key in fields.items() if key in rule}
        spec = {
            "groups": [f"system:serviceaccounts:{self.namespace}"],
            "resourceAttributes": asked | {"namespace": namespace},
        }
        review = self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]

    def counters(self, exporter=None):
        return (exporter or self.exporter).scrape().counters(job_namespace=self.namespace)

    def expect(self, exporter=None, **counts):
        """All five counters. Those that are not named must be 0."""
        eventually(lambda: self.counters(exporter), dict.fromkeys(COUNTERS, 0) | counts, stays=0.5)

    def value(self, name, **labels):
        return self.exporter.scrape().sum(name, job_namespace=self.namespace, **labels)

    def own(self, name, **labels):
        return self.exporter.scrape().sum(f"training_exporter_{name}", **labels)

    def expect_value(self, name, expected, **labels):
        eventually(lambda: self.value(name, **labels), expected)

    def expect_watch(self, kind, status):
        eventually(lambda: self.own("watch_status", kind=kind, status=status), 1)

    def expect_problems(self, job, **reasons):
        def problems():
            found = self.exporter.scrape().series("training_job_problem", job_name=job.name)
            return {labels["problem"]: labels["reason"] for labels, _ in found}

        eventually(problems, reasons, stays=0.3)

    def expect_log(self, text):
        wait_for(lambda: text in self.exporter.log, f"{text!r} in the log")
