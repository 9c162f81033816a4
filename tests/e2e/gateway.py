"""A proxy in front of the real API server, for the faults of a network, which no server shows by itself."""

import contextlib
import re
import selectors
import socket
import socketserver
import ssl
import threading


class Gateway(socketserver.ThreadingTCPServer):
    """Takes plain HTTP under /gateway, or CONNECT. It only ever dials the control plane."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.plane = plane
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.connections = set()
        self.muted = set()
        # How many of the next writes to a ConfigMap reach the server but get no reply.
        self.replies_to_lose = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()

    def kubeconfig(self):
        return self.plane.kubeconfig(cluster={"server": f"{self.url}/gateway/"})

    def cut(self):
        for client in self.connections.copy():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def mute(self):
        """The connections that are open now stay open, and carry nothing more."""
        self.muted = self.connections.copy()

    def finish_request(self, request, client_address):
        self.connections.add(request)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.plane.port)) as server:
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := request.recv(1)):
                head += byte
            self.requests.append(head.split(b"\r\n")[0].decode())
            if head.startswith(b"CONNECT "):
                request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                self._relay(request, server)
            elif b" /gateway/api" in head:
                self._forward(request, server, head)
        self.connections.discard(request)

    def _forward(self, client, server, head):
        context = ssl.create_default_context(cafile=self.plane.authority.certificate)
        with context.wrap_socket(server, server_hostname="127.0.0.1") as secure:
            added = f"Authorization: Bearer {self.plane.api.token}\r\nConnection: close\r\n\r\n"
            length = re.search(rb"Content-Length: (\d+)", head)
            body = client.recv(int(length[1]), socket.MSG_WAITALL) if length else b""
            secure.sendall(head.replace(b" /gateway/", b" /", 1)[:-2] + added.encode() + body)
            if length and b"/configmaps" in head and self.replies_to_lose > 0:
                self.replies_to_lose -= 1
                secure.recv(1)
            else:
                self._relay(client, secure)

    def _relay(self, client, server):
        with selectors.DefaultSelector() as selector:
            selector.register(client, selectors.EVENT_READ, server)
            selector.register(server, selectors.EVENT_READ, client)
            while True:
                for ready, _ in selector.select():
                    data = ready.fileobj.recv(1 << 16)
                    if client in self.muted and ready.fileobj is server:
                        client.recv(1)
                        return
                    if not data:
                        return
                    ready.data.sendall(data)
