"""The data behind the interactive graph of screens and the types of session. assets/explorer/ draws it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pulsepath.navigation.sequences import EXIT, OTHER, START
from pulsepath.report.cards import Plain
from pulsepath.report.labels import labels
from pulsepath.report.lake import EVERYONE, NoData, Reader, Rows
from pulsepath.report.layout import lay_out

MOST_SCREENS = 120
MOST_STEPS = 100_000
"""In all the groups' chains together. Past that, each chain keeps its busiest, which bounds the file's size."""
PATHS_PER_TYPE = 5
NO_SESSIONS = "This group has no sessions in the navigation window."

_STEPS = """
    WITH numbered AS (
        SELECT subject, cluster_id, n, coalesce(list_position($1, from_screen), len($1) - 1) - 1 AS source,
            coalesce(list_position($1, to_screen), len($1) - 1) - 1 AS target
        FROM navigation_totals WHERE n > 0),
    steps AS (
        SELECT subject, cluster_id, source, target, sum(n)::BIGINT AS n FROM numbered
        GROUP BY GROUPING SETS ((subject, cluster_id, source, target), (subject, source, target))),
    ranked AS (
        SELECT *, row_number() OVER (PARTITION BY subject, cluster_id ORDER BY n DESC, source, target) AS rank,
            row_number() OVER (PARTITION BY subject, cluster_id, source ORDER BY n DESC, target) AS own_rank,
            sum(n) OVER (PARTITION BY subject, cluster_id, source)::BIGINT AS visits
        FROM steps)
    SELECT subject, cluster_id, list([source, target, n, visits] ORDER BY source, target)
    FROM ranked
    WHERE own_rank = 1 OR target = len($1) - 1 OR (SELECT count(*) FROM steps) <= $2
        OR rank <= $2 / (SELECT count(*) FROM ranked WHERE rank = 1)
    GROUP BY subject, cluster_id ORDER BY cluster_id IS NOT NULL, sum(n) FILTER (source = 0) DESC, cluster_id"""
"""A chain for each group and type; with no type, for all sessions. Unnamed screens count as the pool, which is last."""
_PATHS = f"""
    SELECT subject, cluster_id, share, path FROM common_paths
    QUALIFY row_number() OVER (PARTITION BY subject, cluster_id ORDER BY share DESC, path) <= {PATHS_PER_TYPE}
    ORDER BY share DESC, path"""


@dataclass(frozen=True)
class Explorer:
    def plain(self, lake: Reader) -> Plain:
        names = _states(lake)
        if not (chains := lake.own(_STEPS, names, MOST_STEPS)):
            raise NoData(NO_SESSIONS)
        [(_, everyones), *_] = lake.by_subject(_STEPS, names, MOST_STEPS)[EVERYONE.key]
        xs, ys = _places(len(names), tuple(map(tuple, everyones)))
        return {
            "kind": "explorer",
            "names": names,
            "labels": labels(names),
            "xs": xs,
            "ys": ys,
            "chains": [_chain(lake, names, cluster_id, steps) for cluster_id, steps in chains],
        }


def _states(lake: Reader) -> list[str]:
    ranked = "SELECT screen FROM screens WHERE subject = 'all' GROUP BY screen ORDER BY sum(views) DESC, screen"
    screens = [screen for (screen,) in lake.rows(ranked)]
    named = [screen for screen in screens if screen != OTHER][:MOST_SCREENS]
    return [START, *named, *([OTHER] if len(named) < len(screens) else []), EXIT]


@lru_cache(maxsize=1)
def _places(n_states: int, steps: tuple[tuple[int, ...], ...]) -> list[list[int]]:
    counts = np.zeros((n_states, n_states))
    for source, target, n, _ in steps:
        counts[source, target] = n
    return lay_out(counts).T.tolist()


def _chain(lake: Reader, names: list[str], cluster_id: int | None, steps: Rows) -> Plain:
    sources, targets, counts, visits = zip(*steps, strict=True)
    visits_of = dict(zip(sources, visits, strict=True))
    named: dict[int, str] = dict(lake.rows("SELECT cluster_id, label FROM clusters"))
    place = {name: place for place, name in enumerate(names)}
    return {
        "id": "" if cluster_id is None else str(cluster_id),
        "name": "All types" if cluster_id is None else type_name(cluster_id, named.get(cluster_id)),
        "visits": [*(visits_of.get(state, 0) for state in range(len(names) - 1)), visits_of[0]],
        "sources": sources,
        "targets": targets,
        "counts": counts,
        "paths": [
            (round(share, 4), [place.get(screen, len(names) - 2) for screen in path])
            for its_type, share, path in lake.own(_PATHS)
            if its_type == cluster_id
        ],
    }


def type_name(cluster_id: int, label: str | None) -> str:
    return f"Type {cluster_id}: {label}" if label else f"Type {cluster_id}"
