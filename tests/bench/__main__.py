import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path

from tests.bench import book, clutter, commands, etcd, peer, scale, watchers

BENCHMARKS: dict[str, Callable[[], None]] = {
    "watchers": watchers.run,
    "peer": peer.run,
    "scale": scale.run,
    "finished": clutter.finished,
    "storm": clutter.storm,
    "churn": clutter.churn,
    "etcd": etcd.run,
    "writes": etcd.with_gpus,
    "full-histories": lambda: etcd.with_gpus(full_histories=True),
    "commands": commands.run,
    "pages": commands.pages,
    "book": book.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{os.cpu_count()} cores, {model[1] if model else 'unknown processor'}")
    for name in names:
        print(f"\n{name}", flush=True)
        BENCHMARKS[name]()


if __name__ == "__main__":
    main()
