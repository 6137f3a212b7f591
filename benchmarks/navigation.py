"""Navigation on ten million synthetic events: against retentioneering, and against one pass."""

import argparse
import time
from pathlib import Path

from benchmarks.harness import (
    CLICKS_CONFIG,
    LAST_DAY,
    ROUNDS,
    deliver,
    measure,
    measure_cli,
    measure_python,
    one_pass_of,
    project,
    report_ratio,
    synthetic_app,
)
from pulsepath.config import load_config
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.units import open_run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.lake.store import open_store

_HERE = "from benchmarks.navigation import *; "
_PEER = """
import os, sys, time
os.environ["RETENTIONEERING_NO_TRACK"] = "1"
import duckdb, retentioneering
started = time.perf_counter()
events = duckdb.execute(
    "SELECT user_id, screen AS event, ts AS timestamp FROM read_parquet(?) WHERE screen IS NOT NULL", [sys.argv[1]]
).df()
sessions = retentioneering.Eventstream(events).split_sessions(timeout="30m")
steps = sessions.transition_graph_data("count", path_col="session_id").to_numpy().sum()
print(f"{steps:,.0f} steps, {time.perf_counter() - started:.2f} s after start-up")
"""


def sessions_and_transitions(config_file: str) -> None:
    """The peer's job, by the product's own code: sessions written to Parquet, then counted. No clusters or checks."""
    from pulsepath.sessions.build import build

    config = load_config(Path(config_file))
    draft = Night(config, open_store(config.lake_location), Request(LAST_DAY), "benchmark").prepare()
    started = time.perf_counter()
    with open_run(draft, draft.catalog.unit_of("sessions")) as run:
        run.delete_from("sessions", BEGINNING)
        build(run)
        run.db.execute("""
            CREATE VIEW session_clusters AS SELECT session_id, day, 1 AS cluster_id FROM sessions;
            CREATE VIEW memberships AS SELECT user_id, min(day) AS valid_from, 1 AS cell FROM sessions GROUP BY ALL""")
        run.templates = draft.catalog.unit_of("navigation_counts").templates
        counts = run.render_file("navigation_counts/count.sql", daily_from=LAST_DAY)
        steps = run.db.execute(f"SELECT from_screen, to_screen, sum(n) FROM ({counts}) GROUP BY ALL").fetchall()
    print(f"{sum(n for _, _, n in steps):,} steps, {time.perf_counter() - started:.2f} s after start-up")


def clustering() -> None:
    from sklearn.metrics import adjusted_rand_score

    from pulsepath.navigation import MarkovMixture
    from tests.navigation.planted import planted_mixture

    sessions, truth = planted_mixture(8, 2_000_000, seed=0, n_screens=30, min_length=3, mean_extra=2)
    MarkovMixture(2).fit(sessions[:100])  # compiled once per installation
    started, cpu_started = time.perf_counter(), time.process_time()
    labels = MarkovMixture(8, random_state=0).fit_predict(sessions)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    views = len(sessions.flatten())
    print(
        f"{seconds:.2f} s ({cpu_seconds:.1f} s of CPU), {views:,} views, ARI {adjusted_rand_score(truth, labels):.3f}"
    )


def _against_peer(config: Path, peer_python: str | None) -> None:
    rounds = []
    for _ in ROUNDS:
        ours = measure_python(_HERE + f"sessions_and_transitions({str(config)!r})")
        print(f"{'sessions and transitions':<28}{ours}, {ours.output.strip()}", flush=True)
        if peer_python:
            peer = measure([peer_python, "-c", _PEER, config.parent / "lake/tables/events/*.parquet"])
            print(f"{'retentioneering':<28}{peer}, {peer.output.splitlines()[-1]}", flush=True)
            rounds.append((peer, ours))
    if rounds:
        report_ratio("retentioneering", rounds, "times as long")


def main(peer_python: str | None) -> None:
    app = synthetic_app()
    print(f"{'one pass':<28}{one_pass_of(app)}")
    print(f"{'2M sessions, K = 8':<28}{measure_python(_HERE + 'clustering()').output.strip()}")
    with project(app, CLICKS_CONFIG) as config:
        deliver(app, config, LAST_DAY)
        measure_cli(config, "run", "--date", LAST_DAY, "--until", "ingest")
        _against_peer(config, peer_python)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="an interpreter that has retentioneering; it needs about 8 GB")
    main(parser.parse_args().peer_python)
