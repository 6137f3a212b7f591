import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from pulsepath.tables.catalog import load_catalog


class Mailbox:
    """A mail server that keeps its port while it is down."""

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
def mailbox(monkeypatch):
    server = Mailbox()
    monkeypatch.setenv("MAIL", server.url)
    yield server
    server.reserved.close()
    if server.controller:
        server.controller.stop()


@pytest.fixture(scope="module")
def one_catalog():
    """Loading the catalog is most of the cost of a test whose rows are supplied, and only its own tables differ."""
    loaded = {}

    def load(config):
        own_tables = tuple(file.read_text() for file in sorted(config.root.glob("tables/*/table.toml")))
        if own_tables not in loaded:
            loaded[own_tables] = load_catalog(config)
        return loaded[own_tables]

    with pytest.MonkeyPatch.context() as patch:
        for module in ("engine.night", "outputs.published"):
            patch.setattr(f"pulsepath.{module}.load_catalog", load)
        yield
