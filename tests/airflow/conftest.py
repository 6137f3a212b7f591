from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from pulsepath.demo import write_app


@pytest.fixture
def inbox(webhook):
    return webhook.start()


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
