"""Just enough of a Kubernetes client."""

import json
from pathlib import Path
from typing import Any

import urllib3

Json = dict[str, Any]


class ApiError(OSError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status


class Api:
    def __init__(self, url: str, authority: Path, token: str) -> None:
        self.url = url
        self.token = token
        retries = urllib3.Retry(total=5, connect=0, read=0, allowed_methods=None, raise_on_status=False)
        self.pool = urllib3.PoolManager(ca_certs=str(authority), maxsize=8, retries=retries, timeout=60)

    def send(self, method: str, path: str, body: Json | None = None) -> bytes:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
        }
        payload = None if body is None else json.dumps(body)
        response = self.pool.request(method, self.url + path, body=payload, headers=headers)
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode()[:500])
        return response.data

    def get(self, path: str) -> Json:
        return dict(json.loads(self.send("GET", path)))

    def exists(self, path: str) -> bool:
        try:
            self.send("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def create(self, collection: str, body: Json) -> Json:
        return dict(json.loads(self.send("POST", collection, body)))

    def patch(self, path: str, change: Json) -> None:
        self.send("PATCH", path, change)

    def delete(self, path: str) -> None:
        self.send("DELETE", path)
