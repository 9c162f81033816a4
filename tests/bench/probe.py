"""Asks for /healthz every 5 ms until its input ends, and prints the longest wait in seconds.

It is a process of its own, so that the replaying server's threads do not delay it.
"""

import select
import sys
import time
from http.client import HTTPConnection


def main() -> None:
    longest, connection = 0.0, HTTPConnection("127.0.0.1", int(sys.argv[1]))
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        began = time.monotonic()
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        longest = max(longest, time.monotonic() - began)
    print(longest)


if __name__ == "__main__":
    main()
