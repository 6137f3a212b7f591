"""Writes project.tar.xz. Run it with commit 2748090 on PYTHONPATH, in an empty folder; the data is synthetic."""

import tarfile
from datetime import date, timedelta
from pathlib import Path

import pulsepath
from pulsepath.cli import main
from pulsepath.demo import arrival_day, write_app

SUNDAY = date(2026, 3, 1)
OWN_TABLE = """grain = "One row per user."
upstream = ["user_daily"]
step = "engagement"
key = ["user_id"]

[columns]
user_id = { type = "VARCHAR", meaning = "The user." }
actions = { type = "BIGINT", meaning = "All their actions.", min = 1 }
"""


def pulsepath_does(*arguments):
    assert main([*map(str, arguments), "--config", "app/pulsepath.toml"]) == 0


app = Path("app")
write_app(app, users=70, days=75, last_day=SUNDAY, daily_files=2)
(app / "tables/totals").mkdir(parents=True)
(app / "tables/totals/table.toml").write_text(OWN_TABLE)
(app / "tables/totals/query.sql").write_text("SELECT user_id, sum(actions) AS actions FROM user_daily GROUP BY ALL\n")
with (app / "pulsepath.toml").open("a") as config:
    config.write("\n[churn]\ntrees = 5\n[navigation.clusters]\nn_clusters = 2\n")
    config.write('[[sources]]\nkind = "events"\npath = "raw/web/*.csv"\n')
(app / "raw/web").mkdir()
(app / "raw/web/2026-02-20.csv").write_text(
    "user_id,device_id,timestamp,screen\n,tablet,2026-02-20 09:55:00,welcome\nvisitor,tablet,2026-02-20 10:00:00,home\n"
    ",phone,2026-02-20 11:00:00,welcome\n"
)
(app / "raw/diary/2026-02-20.jsonl").write_text('{"user_id": "visitor", "day": "2026-02-20", "factor": "illness"}\n')

last_files = {file: file.read_bytes() for file in app.glob("raw/*/*") if arrival_day(file) == SUNDAY}
for file in last_files:
    file.unlink()
pulsepath_does("run", "--date", SUNDAY - timedelta(days=1))
with pulsepath.connect("app/lake") as db:
    [(erased,)] = db.execute("SELECT min(user_id) FROM goals SEMI JOIN events USING (user_id)").fetchall()
pulsepath_does("erase", erased)
(app / "erased.txt").write_text(erased)
for file, content in last_files.items():
    file.write_bytes(content)
pulsepath_does("run", "--date", SUNDAY)

(app / "raw").rename(app / "archived")
with tarfile.open("project.tar.xz", "w:xz") as archive:
    # The rest of a lake holds absolute paths, and is written again by the next run.
    for part in ("pulsepath.toml", "erased.txt", "tables", "archived", "lake/manifests", "lake/data"):
        archive.add(app / part, part)
