"""Real servers on loopback. Each keeps its port while it is down."""

import json
import socket
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller


class Webhook(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url, self.received, self.status = f"http://127.0.0.1:{self.server_port}/hook/s3cret", [], 200
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,))

    def start(self):
        self.server_activate()
        self.thread.start()
        return self


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Mailbox:
    def __init__(self):
        self.reserved, self.received, self.controller = socket.socket(), [], None
        self.reserved.bind(("127.0.0.1", 0))
        self.port = self.reserved.getsockname()[1]
        self.url = f"mailto://127.0.0.1:{self.port}?from=pulsepath@example.org&to=ops@example.org"

    def start(self):
        self.reserved.close()
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port)
        self.controller.start()
        return self

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def webhook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("HOOK", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        if server.thread.is_alive():
            server.shutdown()


@pytest.fixture
def mailbox(monkeypatch):
    server = Mailbox()
    monkeypatch.setenv("MAIL", server.url)
    yield server
    server.reserved.close()
    if server.controller:
        server.controller.stop()
