"""Builders of the navigation tables that take more than SQL."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.navigation import chain
from pulsepath.navigation.orders import compare_orders
from pulsepath.navigation.sequences import EXIT, OTHER, START


def build_screens(run: Run) -> None:
    query = "SELECT breakdown, segment, from_screen, to_screen, n FROM transitions ORDER BY ALL"
    steps = run.db.execute(query).fetchall()
    if not steps:
        return
    solved = [_solve(group, [row[2:] for row in rows]) for group, rows in groupby(steps, itemgetter(0, 1))]
    run.db.register("solved", pa.concat_tables(solved))
    run.write("screens", run.render_file("screens/figures.sql"))
    pooled = "SELECT sum(views) FILTER (screen = ?) / sum(views) FROM screens WHERE breakdown = 'all'"
    [(share,)] = run.db.execute(pooled, [OTHER]).fetchall()
    if share:
        limit = run.config.navigation.max_screens
        run.note(
            f"screens past the {limit} most viewed (navigation.max_screens) are pooled as {OTHER}: {share:.1%} of views"
        )


def _solve(group: tuple[str, ...], steps: list[tuple[str, str, int]]) -> pa.Table:
    breakdown, segment = group
    states = [START, *sorted({source for source, _, _ in steps} - {START}), EXIT]
    counts = _matrix(steps, states)
    columns = {"screen": states, "expected_steps": chain.expected_steps(counts), "pagerank": chain.pagerank(counts)}
    return pa.table({"breakdown": [breakdown] * len(states), "segment": [segment] * len(states), **columns})


def _matrix(steps: Iterable[tuple[str, str, int]], states: list[str]) -> np.ndarray:
    index = {state: i for i, state in enumerate(states)}
    counts = np.zeros((len(states), len(states)))
    for source, target, n in steps:
        counts[index[source], index[target]] = n
    return counts


def build_chain_orders(run: Run) -> None:
    settings = run.config.navigation
    sample = run.db.sql(run.render_file("chain_orders/sessions.sql")).to_arrow_table()
    if len(sample["fold"].unique()) > 1:
        scores = compare_orders(
            sample["screens"],
            sample["fold"],
            collapse_repeats=settings.collapse_repeats,
            max_screens=settings.max_screens,
        )
        run.write("chain_orders", pa.Table.from_pylist([asdict(score) for score in scores]))
    elif len(sample):
        run.note("too few users to compare chains of first and second order")
