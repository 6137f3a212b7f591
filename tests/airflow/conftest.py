import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from pulsepath.demo import write_app


@pytest.fixture
def inbox():
    """A webhook on loopback, and the messages that it has received."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"json://127.0.0.1:{server.server_port}", messages=messages)
        server.shutdown()


@pytest.fixture
def app(tmp_path, inbox):
    """A tiny demo with two configs: Airflow's, which notifies the inbox, and the CLI's, with a lake of its own."""
    last_day = datetime.now(UTC).date() - timedelta(days=5)
    config = write_app(tmp_path / "app", users=300, days=75, last_day=last_day)
    settings = (
        config.read_text()
        + "\n[churn]\ntrees = 5\n[navigation.clusters]\nn_clusters = 3\n[alerts]\nmax_age_days = 10\n"
    )
    config.write_text(f'{settings}destinations = ["{inbox.url}"]\n')
    cli_config = config.with_name("cli.toml")
    cli_config.write_text(settings.replace('lake = "lake"', 'lake = "cli-lake"'))
    return SimpleNamespace(config=config, cli_config=cli_config, folder=config.parent, last_day=last_day)
