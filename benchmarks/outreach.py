"""Contact lists, through `pulsepath run`, on synthetic people whose gains from contact are known.

python -m benchmarks.outreach [CASE ...] [--seeds 5]

A score is the people brought back for every 100 listed, beyond those who would have come anyway.
"""

import argparse
import runpy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pulsepath
from benchmarks.churn import run_to_churn

SIMULATOR = Path(__file__).resolve().parents[2] / "shared" / "tools" / "outreach.py"
WORLDS: dict[str, dict[str, tuple[float, ...]]] = {
    "solo_responds": {"revival_by_plan": (0.05, 0.5, 0.1), "annoyance_by_plan": (0.2, 0, 0.05)},
    "android_responds": {"revival_by_plan": (0.5, 0.5, 0.5), "revival_by_platform": (0.1, 1)},
    "employer_on_ios": {"revival_by_plan": (0.1, 0.1, 0.7), "revival_by_platform": (1, 0.2)},
    "no_effect": {"revival_by_plan": (0, 0, 0), "annoyance_by_plan": (0, 0, 0)},
}
CASES = ["default", "tenth", "not_randomised", *WORLDS]
CONFIG = """
sources = [
    { kind = "events", path = "events.csv" },
    { kind = "users", path = "users.csv", attributes = { plan = "plan", platform = "platform" } },
    { kind = "contacts", path = "contacts.csv" },
]
alerts.max_users = 200
"""
RULE_ONLY = "alerts.gain.min_users = 1_000_000_000\n"


def contacts_of(case: str, app: Any) -> pd.DataFrame:
    if case == "tenth":  # the rest still count for the cooldown, but are no evidence
        kept = np.random.default_rng(0).random(len(app.contacts)) < 0.1
        return app.contacts.assign(probability=np.where(kept, 0.5, np.nan))
    if case == "not_randomised":
        often = app.contacts["user_id"].map(app.events["user_id"].value_counts()) > 20
        return app.contacts.assign(status=np.where(often, "contacted", "held_out")).drop(columns="probability")
    return app.contacts


def listed(config: Path, settings: str, app: Any) -> tuple[float, str, str]:
    """The list's score and basis, and the verdict on contact."""
    config.write_text(settings)
    run_to_churn(config, app.last_day)
    with pulsepath.connect(config.parent / "lake") as db:
        people = db.execute("SELECT user_id, basis FROM churn_alerts").df()
        [(verdict,)] = db.execute("SELECT verdict FROM contact_effect WHERE breakdown = 'all'").fetchall()
    assert len(people) == 200
    return app.score(people["user_id"]), people["basis"][0], verdict


def trial(case: str, seed: int) -> tuple[float, float]:
    simulator = runpy.run_path(str(SIMULATOR))
    app = simulator["App"](seed=seed, world=simulator["World"](**WORLDS.get(case, {})))
    app.contacts = contacts_of(case, app)
    with tempfile.TemporaryDirectory() as folder:
        app.write(Path(folder))
        config = Path(folder, "pulsepath.toml")
        score, basis, verdict = listed(config, CONFIG, app)
        by_rule = listed(config, CONFIG + RULE_ONLY, app)[0] if basis == "uplift" else score
    print(f"{case}, seed {seed}: {score:.1f} by {basis}, {by_rule:.1f} by the rule; contact: {verdict}", flush=True)
    return score, by_rule


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for case in options.cases or CASES:
        if case not in CASES:
            parser.error(f"there is no case '{case}'")
        score, by_rule = np.mean([trial(case, seed) for seed in range(options.seeds)], axis=0)
        print(f"{case}: {score:.1f}, against the rule's {by_rule:.1f}")
