"""Headless Chromium, through its WebDriver."""

import base64
import json
import os
from pathlib import Path
from typing import Any, Self

import urllib3

from testbed.processes import Process, program, unused_port

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Browser(Process):
    def __init__(self, folder: Path) -> None:
        port = unused_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__([program("chromedriver"), f"--port={port}"], folder / "chromedriver.log")
        self.wait_for(lambda: urllib3.request("GET", f"{self.url}/status").status == 200, "chromedriver")
        # Chromium's sandbox does not start as root.
        flags = [
            *FLAGS,
            f"--user-data-dir={folder}/chromium",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        wanted = {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}
        self.url += "/session/" + self.call("session", capabilities=wanted)["sessionId"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        urllib3.request("DELETE", self.url, timeout=60)
        self.stop()

    def call(self, command: str, **fields: object) -> Any:
        response = urllib3.request("POST", f"{self.url}/{command}", body=json.dumps(fields), timeout=120)
        if response.status != 200:
            raise RuntimeError(f"{command}: {response.data.decode()[:500]}")
        return response.json()["value"]

    def devtools(self, command: str, **parameters: object) -> Any:
        return self.call("goog/cdp/execute", cmd=command, params=parameters)

    def open(self, url: str, width: int = 1280, height: int = 800, *, dark: bool = False) -> None:
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.devtools("Emulation.setEmulatedMedia", features=[scheme])
        self.call("url", url=url)

    def evaluate(self, expression: str) -> Any:
        return self.call("execute/sync", script=f"return {expression}", args=[])

    def find(self, how: str, what: str) -> str:
        """The first element that a WebDriver strategy such as `link text` finds."""
        [element] = self.call("element", using=how, value=what).values()
        return f"element/{element}"

    def follow(self, words: str) -> None:
        self.call(f"{self.find('link text', words)}/click")

    def type(self, selector: str, keys: str) -> None:
        self.call(f"{self.find('css selector', selector)}/value", text=keys)

    def picture(self) -> bytes:
        """A PNG of the whole page."""
        return base64.b64decode(self.devtools("Page.captureScreenshot", captureBeyondViewport=True)["data"])
