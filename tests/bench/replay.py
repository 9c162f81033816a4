"""Stands in for an API server that would take too long to fill. It speaks HTTPS on 127.0.0.1."""

import base64
import contextlib
import json
import queue
import re
import ssl
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from testbed.api import Json
from testbed.certificates import Authority
from tests.bench import objects

PAGE = 500


def stored_size(written: Json) -> int:
    """About the size of the object in etcd, which has no base64."""
    values = (base64.b64decode(value) for value in written.get("binaryData", {}).values())
    return len(objects.compact(written | {"binaryData": {}})) + sum(map(len, values))


@dataclass(frozen=True)
class Cluster:
    """Running PyTorchJobs with their pods and Nodes, and what else there is."""

    jobs: int
    finished: int = 0
    failed: int = 0
    other_pods: int = 0
    teams: int = objects.TEAMS
    full_histories: bool = False
    # The pods are only listed after this many seconds.
    pods_delay: float = 0


class Replay(ThreadingHTTPServer):
    """Lists the objects of a `Cluster`, streams the changes that it is told to, and keeps what is put."""

    request_queue_size = 64

    def __init__(self, folder: Path, size: Cluster) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        authority = Authority(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*authority.issue("replay", "/CN=replay"))
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.size = size
        self.job_pods = size.jobs * objects.PODS_PER_JOB
        self.sizes = {
            "pytorchjobs": size.jobs + size.failed + size.finished,
            "pods": self.job_pods + size.other_pods,
            "nodes": size.jobs // objects.JOBS_PER_NODE,
        } | dict.fromkeys(("events", "normal events", "jobs", "namespaces"), 0)
        self.version = self.queued = 1
        self.streams: dict[str, queue.Queue[str]] = {feed: queue.Queue(200) for feed in self.sizes}
        self.stored: dict[str, Json] = {}
        self.write_times: dict[str, list[float]] = defaultdict(list)
        self.written_bytes: Counter[str] = Counter()
        for team in range(size.teams if size.full_histories else 0):
            path = f"/api/v1/namespaces/team-{team}/configmaps/training-job-history"
            self.stored[path] = objects.full_history(team)

        cluster = {
            "server": f"https://127.0.0.1:{self.server_port}",
            "certificate-authority": str(authority.certificate),
        }
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "k"}}],
            "clusters": [{"name": "k", "cluster": cluster}],
        }
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def send_job(self, change: str, number: int, condition: str) -> None:
        self.version += 1
        self._send("pytorchjobs", change, objects.job(number, self.version, condition, self.size.teams))

    def send_pod(self, change: str, number: int) -> None:
        self.version += 1
        self._send("pods", change, objects.pod(number, self.version, self.size.teams))

    def send_web_pod(self, _: int) -> None:
        self.version += 1
        self._send("pods", "ADDED", objects.web_pod(self.version, self.version))

    def send_node(self, number: int) -> None:
        self.version += 1
        self._send("nodes", "MODIFIED", objects.node(number, self.version))

    def send_warning(self, _: int) -> None:
        self.version += 1
        self._send("events", "ADDED", objects.warning(self.version, self.version))

    def item(self, feed: str, number: int) -> str:
        jobs, teams = self.size.jobs, self.size.teams
        if feed == "pods":
            return (objects.pod if number < self.job_pods else objects.web_pod)(number, 1, teams)
        if feed == "nodes":
            return objects.node(number, 1)
        state = "Running" if number < jobs else "Failed" if number < jobs + self.size.failed else "Old"
        return objects.job(number, 1, state, teams)

    def select(self, feed: str, namespace: str, name: str) -> Sequence[int]:
        """The numbers of the objects in that namespace and of that name. Either may be empty, for any."""
        numbers: Sequence[int] = range(self.sizes[feed])
        each = objects.PODS_PER_JOB if feed == "pods" else 1
        if name:
            # The first number in a name is that of its job or Node.
            first = int(next(iter(re.findall(r"\d+", name)), 0)) * each
            numbers = [n for n in numbers[first : first + each] if f'"name":"{name}"' in self.item(feed, n)]
        if not namespace:
            return numbers
        if not namespace.startswith("team-"):
            return []
        team, teams = int(namespace.removeprefix("team-")), self.size.teams
        return [n for n in numbers if (n // each if n < self.job_pods else n) % teams == team]

    def expire(self) -> None:
        self.version += 1
        for feed in ("pytorchjobs", "pods"):
            self._send(feed, "ERROR", '{"code":410}')

    def _send(self, feed: str, change: str, text: str) -> None:
        self.streams[feed].put(f'{{"type":"{change}","object":{text}}}\n', timeout=60)
        self.queued = self.version


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Replay

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def reply(self, text: str, status: int = 200) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        name = query.get("fieldSelector", "").partition("metadata.name=")[2]
        feed = "normal events" if "type=Normal" in query.get("fieldSelector", "") else url.path.split("/")[-1]
        if url.path == "/apis":
            self.reply('{"groups":[{"versions":[{"groupVersion":"kubeflow.org/v1"}]}]}')
        elif url.path == "/apis/kubeflow.org/v1":
            self.reply('{"resources":[{"name":"pytorchjobs"}]}')
        elif feed in self.server.sizes:
            if "watch" in query:
                self.watch(feed, int(query["timeoutSeconds"]))
            else:
                if feed == "pods" and "continue" not in query and query.get("limit") != "1":
                    time.sleep(self.server.size.pods_delay)
                namespace = url.path.partition("/namespaces/")[2].partition("/")[0]
                self.page(query, self.server.select(feed, namespace, name), partial(self.server.item, feed))
        elif url.path == "/api/v1/configmaps":
            found = [one for path, one in self.server.stored.items() if path.endswith(f"/configmaps/{name}")]
            self.page(query, range(len(found)), lambda number: json.dumps(found[number]))
        elif stored := self.server.stored.get(url.path):
            self.reply(json.dumps(stored))
        else:
            self.reply("{}", 404)

    def page(self, query: dict[str, str], numbers: Sequence[int], item: Callable[[int], str]) -> None:
        first, version = int(query.get("continue", 0)), self.server.version
        end = first + min(int(query.get("limit", PAGE)), PAGE)
        items = ",".join(map(item, numbers[first:end]))
        more = end if end < len(numbers) else ""
        self.reply(f'{{"items":[{items}],"metadata":{{"continue":"{more}","resourceVersion":"{version}"}}}}')

    def watch(self, feed: str, seconds: int) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        deadline, line = time.monotonic() + seconds, ""
        with contextlib.suppress(queue.Empty):
            while not line.startswith('{"type":"ERROR"') and (left := deadline - time.monotonic()) > 0:
                line = self.server.streams[feed].get(timeout=left)
                self.wfile.write(f"{len(line):x}\r\n{line}\r\n".encode())
        # The meter only moves once the watch has reached the current version.
        version = self.server.queued
        if self.server.streams[feed].empty():
            line = (
                json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": str(version)}}})
                + "\n"
            )
            self.wfile.write(f"{len(line):x}\r\n{line}\r\n".encode())
        self.wfile.write(b"0\r\n\r\n")

    def do_PUT(self) -> None:
        """There is one writer, so nothing is compared."""
        written = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = written["metadata"]["name"]
        path = self.path.removesuffix(f"/{name}") + f"/{name}"
        self.server.write_times[path].append(time.monotonic())
        written["metadata"] |= {"uid": path, "resourceVersion": str(len(self.server.write_times[path]))}
        self.server.stored[path] = written
        self.server.written_bytes[path] += stored_size(written)
        self.reply(json.dumps({key: value for key, value in written.items() if key != "binaryData"}))

    def do_POST(self) -> None:
        self.do_PUT()
