import json

import pytest

from pulsepath.config import load_config
from pulsepath.errors import ConfigError
from pulsepath.ingest.propose import init
from tests.ingest.conftest import Project

FILES = {
    "clicks-2024-03-01.csv": "Export\n\nUser ID;Created At;Page Name\nann;13.03.2024 10:00;home\n",
    "clicks-2024-03-02.csv": "User ID;Created At;Page Name\nann;14.03.2024 10:00;plan\n",
    "people.csv": "id,created_at,country,dob,is_staff\nann,2020-01-01,BE,1980-05-06,no\n",
    "pulse.jsonl": json.dumps({"user": {"id": "ann"}, "time": 1710324000, "heartRate": 71}) + "\n",
    "vendor.jsonl": json.dumps({"anonymousId": "d", "messageId": "1", "timestamp": "2024-03-13", "type": "page"})
    + "\n",
}


def test_the_proposed_config_runs_as_it_is_and_takes_tomorrows_file(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    config = tmp_path / "pulsepath.toml"
    shown = init([tmp_path / name for name in FILES], config)
    assert "2024-03-13 10:00:00" in shown
    assert [(source.kind, source.preset) for source in load_config(config).sources] == [
        ("events", None),
        ("users", None),
        ("heart_rate", None),
        ("events", "segment"),
    ]
    app = Project(tmp_path, config.read_text(), checks=False)
    app.write("clicks-2025-01-01.csv", "User ID;Created At;Page Name\nann;15.03.2024 10:00;next\n")
    app.run("events", "heart_rate", "users")
    assert app.events() == [("device:d", None), ("ann", "home"), ("ann", "plan"), ("ann", "next")]
    assert app.rows("SELECT segment, year(birth_date), bpm FROM users JOIN heart_rate USING (user_id)") == [
        ("BE", 1980, 71)
    ]


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        (b"user_id,timestamp\na,01/02/2024\n", "date_order"),
        (b"user_id,timestamp,screen\na,2024-01-01,caf\xe9\n", "encoding"),
        (b"who,timestamp,screen\na,2024-01-01,home\n", "columns.user_id"),
    ],
)
def test_what_cannot_be_guessed_is_left_as_a_task(tmp_path, content, setting):
    (tmp_path / "a.csv").write_bytes(content)
    config = tmp_path / "pulsepath.toml"
    assert setting in init([tmp_path / "a.csv"], config)
    assert setting in config.read_text()
    assert len(load_config(config).sources) == 1


def test_an_existing_config_is_never_overwritten(tmp_path):
    config = tmp_path / "pulsepath.toml"
    init([], config)
    written = config.read_text()
    with pytest.raises(ConfigError, match="already exists"):
        init([], config)
    assert config.read_text() == written
    assert load_config(config).sources
