"""One person carries a marker in every text field of every kind of source."""

import csv
from datetime import timedelta

from pulsepath.config.kinds import KINDS
from tests.lakes import LAST_DAY, traces

MARKER = "qzmarker"
PERSON = f"{MARKER}person"
VALUES = {"time": "{day} 10:00:00", "date": "{day}", "week": "2026-02-09", "answer": "3", "length": "30"}
NUMBERS = {"bpm": 130, "age": 40, "probability": 0.5, "max_heart_rate": 180}


def planted(kind, day):
    row = {"user_id": PERSON, "extra": f"{MARKER}extra"}
    for column in kind.own_columns:
        if column.choices:
            row[column.name] = column.choices[-2]
        elif column.type == "VARCHAR" and column.read_as != "zone":
            row[column.name] = f"{MARKER}{column.name.replace('_', '')}"
        elif column.read_as == "number":
            row[column.name] = NUMBERS.get(column.name, 120)
        elif column.read_as in VALUES and column.name not in ("signed_up", "programme_start", "until"):
            row[column.name] = VALUES[column.read_as].format(day=day)
    return row


def plant(project):
    """They come daily and then fall silent, so that they are listed. One row of each file is unreadable."""
    for kind in KINDS.values():
        rows = [planted(kind, LAST_DAY - timedelta(days=back)) for back in range(5, 45)]
        rows = rows if kind.is_timed or "day" in rows[0] else rows[:1]
        rows.append(rows[0] | {name: f"{MARKER}bad" for name in ("timestamp", "day", "timezone") if name in rows[0]})
        with (project.folder / f"{kind.name}-{PERSON}.csv").open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        maps = "".join(
            f'{name} = {{ {"platform" if name == "attributes" else "extra"} = "extra" }}\n' for name in kind.maps
        )
        where = f'path = "{kind.name}-*.csv"\nuser_id_pattern = "{kind.name}-{{user_id}}.csv"'
        project.configure(bottom=f'[[sources]]\nkind = "{kind.name}"\n{where}\n{maps}')


def test_the_marker_is_never_shown_and_is_gone_after_an_erasure(saturday, tmp_path, webhook, capsys):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY)
    plant(project)
    webhook.start()
    project.configure(bottom='[alerts]\ndestinations = ["${HOOK}"]\nmax_age_days = 100000\nmax_users = 500')
    project.run("--date", LAST_DAY)
    project.cli("status")
    for table in [kind.table for kind in KINDS.values()] + ["rejected_rows", "engagement"]:
        assert project.rows(f"FROM {table} WHERE user_id = '{PERSON}'"), table
    assert project.rows(f"FROM transitions WHERE to_screen LIKE '%{MARKER}%'")

    said = capsys.readouterr()
    assert webhook.received
    assert MARKER not in said.out + said.err + repr(webhook.received)
    assert MARKER not in (project.lake / "exports/report.html").read_text()
    assert MARKER not in repr(project.rows("FROM runs") + project.rows("FROM check_results"))

    assert project.cli("erase", PERSON) == 0
    assert traces(project.lake, MARKER) == []
    assert project.rows("FROM transitions")
    assert traces(project.run("--date", LAST_DAY).lake, MARKER) == []
