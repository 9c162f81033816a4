"""A real etcd and kube-apiserver on 127.0.0.1, with no controllers and no nodes."""

import base64
import json
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Any, Self

import urllib3

from testbed import kinds
from testbed.api import Api, Json
from testbed.certificates import Authority
from testbed.processes import Process, program, run, unused_port

SERVER_NAMES = "IP:127.0.0.1,IP:::ffff:127.0.0.1,DNS:kubernetes.test"


class ControlPlane:
    """Use it in a `with`, which leaves no process and no file behind."""

    def __init__(self, *installed: kinds.Kind) -> None:
        self.installed = installed
        self.folder = Path(tempfile.mkdtemp(prefix="training-job-exporter-"))
        self.authority = Authority(self.folder)
        self.port = unused_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.etcd_url, self.peer_url = (f"http://127.0.0.1:{unused_port()}" for _ in range(2))
        self.api = Api(self.url, self.authority.certificate, secrets.token_hex(16))
        self.servers: dict[str, Process] = {}

    def __enter__(self) -> Self:
        try:
            self.authority.issue("server", "/CN=kube-apiserver", SERVER_NAMES)
            (self.folder / "tokens.csv").write_text(f"{self.api.token},admin,1,system:masters\n")
            self.start_etcd()
            self.start_api_server()
            kinds.install(self.api, *self.installed)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers.values():
            server.stop()
        shutil.rmtree(self.folder)

    def _start(self, name: str, flags: dict[str, object]) -> Process:
        command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
        self.servers[name] = Process(command, self.folder / f"{name}.log")
        return self.servers[name]

    def _membership(self) -> dict[str, object]:
        return {
            "data-dir": self.folder / "etcd",
            "initial-cluster": f"default={self.peer_url}",
            "initial-advertise-peer-urls": self.peer_url,
        }

    def start_etcd(self) -> None:
        urls = {"listen-client-urls": self.etcd_url, "advertise-client-urls": self.etcd_url}
        # Without it, an etcd older than 3.4.31 leaves a quiet watch without bookmarks.
        progress = {"experimental-watch-progress-notify-interval": "2s"}
        # A compiler that writes to the same disk would hold up every request for seconds.
        flags = {"listen-peer-urls": self.peer_url, "unsafe-no-fsync": "true"}
        self._start("etcd", {**self._membership(), **urls, **progress, **flags})

    def start_api_server(self) -> None:
        flags: dict[str, object] = {
            "etcd-servers": self.etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "tls-cert-file": self.folder / "server.crt",
            "tls-private-key-file": self.folder / "server.key",
            "client-ca-file": self.authority.certificate,
            "token-auth-file": self.folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.url,
            "service-account-key-file": self.folder / "server.crt",
            "service-account-signing-key-file": self.folder / "server.key",
            "service-cluster-ip-range": "192.0.2.0/24",
            # These two wait for controllers that do not run here.
            "disable-admission-plugins": "ServiceAccount",
            "endpoint-reconciler-type": "none",
        }
        self._start("kube-apiserver", flags).wait_for(
            lambda: self.api.send("GET", "/readyz"), "kube-apiserver"
        )

    def restart_api_server(self) -> None:
        """It comes back with no watch history."""
        self.servers["kube-apiserver"].stop()
        self.start_api_server()

    def serve_only(self, *wanted: kinds.Kind) -> None:
        """Installs and removes CRDs until these are all."""
        for kind in set(self.installed) - set(wanted):
            kinds.uninstall(self.api, kind)
        kinds.install(self.api, *(set(wanted) - set(self.installed)))
        self.installed = wanted

    def call_etcd(self, method: str, **fields: str) -> None:
        body = {name: base64.b64encode(text.encode()).decode() for name, text in fields.items()}
        reply = urllib3.request("POST", f"{self.etcd_url}/v3/kv/{method}", json=body)
        if reply.status != 200:
            raise RuntimeError(f"etcd refused {method}: {reply.data!r}")

    def save_etcd(self) -> Path:
        snapshot = self.folder / "snapshot.db"
        run("etcdctl", f"--endpoints={self.etcd_url}", "snapshot", "save", snapshot)
        return snapshot

    def restore_etcd(self, snapshot: Path) -> None:
        for server in self.servers.values():
            server.stop()
        shutil.rmtree(self.folder / "etcd")
        run(
            "etcdctl", "snapshot", "restore", snapshot, *(f"--{k}={v}" for k, v in self._membership().items())
        )
        self.start_etcd()
        self.start_api_server()

    def new_namespace(self, name: str = "", **metadata: Any) -> str:
        name = name or f"team-{secrets.token_hex(4)}"
        self.api.create("/api/v1/namespaces", {"metadata": {"name": name, **metadata}})
        return name

    def token_of(self, namespace: str, service_account: str, *audiences: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return str(self.api.create(path, {"spec": {"audiences": audiences}})["status"]["token"])

    def kubeconfig(self, user: Json | None = None, cluster: Json | None = None) -> Path:
        """A new file, for the administrator unless another user is given. `cluster` overrides fields."""
        own = {"server": self.url, "certificate-authority": str(self.authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
            "clusters": [{"name": "testbed", "cluster": own | (cluster or {})}],
            "users": [{"name": "testbed", "user": user or {"token": self.api.token}}],
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(3)}"
        path.write_text(json.dumps(config, indent=2))
        return path

    def kubectl_flags(self) -> list[str]:
        """They keep kubectl away from the user's own cluster and cache."""
        return [f"--kubeconfig={self.kubeconfig()}", f"--cache-dir={self.folder}"]
