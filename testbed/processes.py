"""Starts, awaits and ends child processes."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import urllib3

ROOT = Path(__file__).resolve().parent.parent
UNPACKED = ROOT / ".dev/debs"
# The seconds after which something is taken to hang. A busy machine can be thirty times slower.
PATIENCE = 240
T = TypeVar("T")


def program(name: str) -> str:
    """The path of a program, looked for where ./dev looks."""
    places = [
        os.environ.get("KUBEBUILDER_ASSETS"),
        ROOT / ".dev/bin",
        UNPACKED / "usr/bin",
        os.environ["PATH"],
    ]
    found = shutil.which(name, path=os.pathsep.join(str(place) for place in places if place))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed: ./dev test installs it")
    return found


def run(name: str, *arguments: str | Path, **options: Any) -> str:
    """The output of a program that has to succeed."""
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{name} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


def unused_port() -> int:
    """A port that stays free before its server starts, and while that restarts.

    It is below the range of outgoing connections. Other tests find its name taken until this process ends.
    """
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(f"\0training-job-exporter-{port}", family=socket.AF_UNIX).detach()
            return port


def wait_for(probe: Callable[[], T], what: str, seconds: float = PATIENCE) -> T:
    """The first true result of `probe`. A connection that fails counts as a false one."""
    deadline = time.monotonic() + seconds
    last: object = None
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
            last = result
        except (OSError, urllib3.exceptions.HTTPError) as error:
            last = error
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {what}; last result: {last!r}")


class Process:
    """A child that writes to a log, does not see the terminal's Ctrl-C, and dies with this process."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log_file = log
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                # With a session of its own, Linux would give it as much CPU as all the tests together.
                process_group=0,
            )

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_for(self, probe: Callable[[], object], what: str) -> None:
        """Fails at once, with the end of the log, if the process exits instead."""

        def alive_and_true() -> object:
            if self.child.poll() is not None:
                raise RuntimeError(
                    f"exit {self.child.returncode} while waiting for {what}:\n{self.log[-2000:]}"
                )
            return probe()

        wait_for(alive_and_true, what)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """For steps that the process must find done together, however long they take."""
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.child.send_signal(how)
        return self.child.wait(PATIENCE)
