"""Stands in for an API server that would take too long to fill. It speaks HTTPS on 127.0.0.1."""

import base64
import contextlib
import json
import queue
import ssl
import threading
import time
from collections import Counter, defaultdict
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


class Replay(ThreadingHTTPServer):
    """Lists `jobs` running PyTorchJobs with pods and Nodes, `finished` jobs, and `others` pods of no job.

    It streams the changes that it is told to.
    """

    request_queue_size = 64

    def __init__(self, folder: Path, jobs: int, finished: int, others: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        authority = Authority(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*authority.issue("replay", "/CN=replay"))
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.running = jobs
        self.sizes = {
            "pytorchjobs": jobs + finished,
            "pods": jobs * objects.PODS_PER_JOB + others,
            "nodes": jobs // objects.JOBS_PER_NODE,
            "events": 0,
        }
        self.version = self.queued = 1
        self.streams: dict[str, queue.Queue[str]] = {feed: queue.Queue(200) for feed in self.sizes}
        self.stored: dict[str, Json] = {}
        self.write_times: dict[str, list[float]] = defaultdict(list)
        self.written_bytes: Counter[str] = Counter()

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
        self._send("pytorchjobs", change, objects.job(number, self.version, condition))

    def send_pod(self, change: str, number: int) -> None:
        self.version += 1
        self._send("pods", change, objects.pod(number, self.version))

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
        if feed == "pods":
            return (objects.pod if number < self.running * objects.PODS_PER_JOB else objects.web_pod)(
                number, 1
            )
        if feed == "nodes":
            return objects.node(number, 1)
        return objects.job(number, 1, "Running" if number < self.running else "Old")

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
        if url.path == "/apis/kubeflow.org/v1":
            self.reply('{"resources":[{"name":"pytorchjobs"}]}')
        elif url.path == "/api/v1":
            self.reply('{"resources":[{"name":"pods"},{"name":"events"},{"name":"nodes"}]}')
        elif (feed := url.path.split("/")[-1]) in self.server.sizes:
            if "watch" in query:
                self.watch(feed, int(query["timeoutSeconds"]))
            else:
                self.page(feed, int(query.get("continue", 0)), min(int(query["limit"]), PAGE))
        elif stored := self.server.stored.get(url.path):
            self.reply(json.dumps(stored))
        else:
            self.reply("{}", 404)

    def page(self, feed: str, first: int, limit: int) -> None:
        size, version = self.server.sizes[feed], self.server.version
        items = ",".join(self.server.item(feed, n) for n in range(first, min(first + limit, size)))
        more = first + limit if first + limit < size else ""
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
