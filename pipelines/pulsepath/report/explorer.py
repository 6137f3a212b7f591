"""The data behind the interactive graph of screens and the types of session."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from pulsepath.navigation.sequences import EXIT, OTHER, START
from pulsepath.report.blocks import Reader, Widget
from pulsepath.report.layout import lay_out
from pulsepath.report.segments import segment_name, shown_segments

MOST_SCREENS = 120
ROWS_PER_TYPE = 30
CELLS_PER_ROW = 24
TYPICAL_PATHS = 3
SCREENS_PER_PATH = 8


def explorer(lake: Reader) -> Widget:
    ranked = lake.rows(
        "SELECT screen FROM screens WHERE segment = 'all' ORDER BY screen = ?, views DESC, screen", OTHER
    )
    screens = [screen for (screen,) in ranked]
    if len(screens) > MOST_SCREENS:
        screens = [*screens[:MOST_SCREENS], OTHER]
    names = [START, *screens, EXIT]
    index = defaultdict(lambda: len(screens), {name: i for i, name in enumerate(names)})  # the last is the pool

    def chain(group: str, name: str, rows: str, key: object) -> dict[str, Any]:
        steps: Counter[tuple[int, int]] = Counter()
        for source, target, n in lake.rows(f"SELECT from_screen, to_screen, n FROM {rows} = ?", key):
            steps[index[source], index[target]] += n
        return {"group": group, "name": name, "steps": sorted((*step, n) for step, n in steps.items())}

    chains = [chain("By segment", segment_name(s), "transitions WHERE segment", s) for s in shown_segments(lake)]
    chains = [found for found in chains if found["steps"]]  # a segment may have no session in the window
    types = []
    clusters = "SELECT cluster_id, label, share, mean_screens FROM clusters ORDER BY share DESC, cluster_id"
    for cluster_id, label, share, mean_screens in lake.rows(clusters):
        types.append(
            {"chain": len(chains), "share": share, "mean_screens": mean_screens} | _examples(lake, cluster_id, index)
        )
        chains.append(
            chain("By type", f"Type {cluster_id}: {label}", "cluster_transitions WHERE cluster_id", cluster_id)
        )

    counts = np.zeros((len(names), len(names)))
    for source, target, n in chains[0]["steps"]:
        counts[source, target] = n
    layout = lay_out(counts)
    return Widget(
        "explorer",
        {
            "states": [
                {"name": name, "x": x, "y": y}
                for name, (x, y) in zip(names, layout.positions.round(4).tolist(), strict=True)
            ],
            "min_width": layout.min_width,
            "height": layout.height,
            "cells_per_row": CELLS_PER_ROW,
            "chains": chains,
            "types": types,
        },
    )


def _examples(lake: Reader, cluster_id: int, index: dict[str, int]) -> dict[str, Any]:
    """A type's commonest paths, and sessions spread evenly from its longest to its shortest."""
    paths = "FROM cluster_paths WHERE cluster_id = ?"
    typical = lake.rows(f"SELECT path, share {paths} AND rank <= {TYPICAL_PATHS} ORDER BY rank", cluster_id)
    by_length = lake.rows(f"SELECT path[:{CELLS_PER_ROW}], n_sampled {paths} ORDER BY len(path) DESC, path", cluster_id)
    sessions = [path for path, n in by_length for _ in range(n)]
    n_rows = min(ROWS_PER_TYPE, len(sessions))
    shown = (sessions[int((row + 0.5) * len(sessions) / n_rows)] for row in range(n_rows))
    return {
        "sessions": [[index[screen] for screen in path] for path in shown],
        "paths": [
            {"share": share, "states": [index[s] for s in path[:SCREENS_PER_PATH]], "cut": len(path) > SCREENS_PER_PATH}
            for path, share in typical
        ],
    }
