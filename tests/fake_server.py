"""A scripted JSON server on loopback, for embedding and chat endpoints."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

HANG = object()  # Say nothing until the server stops.
DROP = object()  # Close the connection without a reply.


@dataclass
class Request:
    path: str
    headers: Message
    json: Any
    client_port: int


@dataclass
class Reply:
    body: Any = None  # Bytes are sent as they are, anything else as JSON.
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class FakeServer:
    """Gives its replies in turn and then repeats the last. Use it in a `with` block.

    A reply is a `Reply`, a bare body, `HANG`, `DROP`, or a function from the `Request` to one of those.
    """

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._connections = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()
        self._thread.join()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.fake._connections.append(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.fake._answer(Request(self.path, self.headers, payload, self.client_address[1]))
        if reply is HANG:
            self.server.fake._stopping.wait()
        if reply is HANG or reply is DROP:
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
