"""Tonight's types of session, fitted to a bounded sample that is kept up without rereading old sessions."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.navigation.mixture import Mixture, fit_mixture, inherit_ids
from pulsepath.navigation.orders import N_FOLDS
from pulsepath.navigation.sequences import as_lists

_PEOPLES_SESSIONS = "FROM sessions ANTI JOIN automated_users USING (user_id)"


@dataclass(frozen=True)
class Model:
    mixture: Mixture
    cluster_ids: np.ndarray
    next_id: int
    sample_rate: float
    next_search_at: float
    """The number of sessions in the lake at which the search is due again."""
    left_out: int
    """A hash of the automated accounts. The sample names no user, so it is drawn afresh when they change."""

    def classify(self, screens: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return self.cluster_ids[self.mixture.classify(as_lists(screens))]


def update_model(run: Run) -> tuple[Model, date]:
    """Writes the model and its sample. Also returns the first day whose sessions are to be classified again."""
    settings = run.config.navigation
    [(n_sessions, last_day)] = run.db.execute(f"SELECT count(*), max(day) {_PEOPLES_SESSIONS}").fetchall()
    # The window ends at the last session, so a silent feed leaves something to fit.
    first = last_day - timedelta(days=settings.window_days - 1) if settings.window_days else BEGINNING
    [(covered,)] = run.db.execute(f"SELECT count(*) {_PEOPLES_SESSIONS} WHERE day >= ?", [first]).fetchall()
    last = _load(run)
    if (
        last is None
        or last.left_out != _left_out(run)
        or n_sessions >= last.next_search_at
        # The window, or the lake, has lost most of the sessions that the rate was set for.
        or len(sample := _sample(run, first, last.sample_rate)) < min(covered, settings.clusters.sample_size) / 2
    ):
        model, sample = _search(run, first, n_sessions, covered, last.next_id if last else 1)
        since = BEGINNING
    else:
        model = _refit(run, last, as_lists(sample["screens"]))
        lost_a_cluster = len(model.cluster_ids) < len(last.cluster_ids)
        since = BEGINNING if lost_a_cluster or n_sessions <= settings.clusters.sample_size else run.since
    run.write("navigation_sample", sample.append_column("cluster_id", pa.array(model.classify(sample["screens"]))))
    _save(run, model)
    return model, since


def _sample(run: Run, first: date, rate: float, since: date | None = None) -> pa.Table:
    values = {"first": first, "rate": rate, "since": since or run.since, "folds": N_FOLDS}
    return run.db.sql(run.render_file("navigation_sample/sample.sql", **values)).to_arrow_table()


def _left_out(run: Run) -> int:
    [(digest,)] = run.db.execute("SELECT coalesce(bit_xor(hash(user_id)), 0) FROM automated_users").fetchall()
    return int(digest)


def _search(run: Run, first: date, n_sessions: int, covered: int, next_id: int) -> tuple[Model, pa.Table]:
    settings = run.config.navigation
    rate = settings.clusters.sample_size / covered
    sample = _sample(run, first, rate, BEGINNING)
    mixture, _ = fit_mixture(as_lists(sample["screens"]), np.ones(len(sample)), settings, run.config.seed)

    earlier = run.db.sql(run.render_file("navigation_model/earlier_ids.sql", first=first, rate=rate)).to_arrow_table()
    earlier_ids = earlier["cluster_id"].to_numpy()
    next_id = max(next_id, int(earlier_ids.max(initial=0)) + 1)
    ids = inherit_ids(mixture.n_clusters, mixture.classify(as_lists(earlier["screens"])), earlier_ids, next_id)
    run.note(f"searched for types of session, and found {len(ids)}")
    due = n_sessions + settings.search_growth * covered
    return Model(mixture, ids, max(next_id, int(ids.max()) + 1), rate, due, _left_out(run)), sample


def _refit(run: Run, last: Model, sessions: pa.Array) -> Model:
    mixture, labels = fit_mixture(sessions, np.ones(len(sessions)), run.config.navigation, None, last.mixture)
    ids = last.cluster_ids
    if mixture.n_clusters < len(ids):
        ids = inherit_ids(mixture.n_clusters, labels, last.classify(sessions), last.next_id)
    return replace(last, mixture=mixture, cluster_ids=ids, next_id=max(last.next_id, int(ids.max()) + 1))


def _load(run: Run) -> Model | None:
    for row in run.db.sql("FROM published.navigation_model").to_arrow_table().to_pylist():
        screens = pa.array(row["screens"], pa.string())
        mixture = Mixture(run.config.navigation, screens, np.array(row["cells"]), np.array(row["counts"]))
        figures = (row[name] for name in ("next_id", "sample_rate", "next_search_at", "left_out"))
        return Model(mixture, np.array(row["cluster_ids"]), *figures)
    return None


def _save(run: Run, model: Model) -> None:
    row = {
        "screens": model.mixture.screens.to_pylist(),
        "cells": model.mixture.cells,
        "counts": model.mixture.counts.tolist(),
        "cluster_ids": model.cluster_ids,
        "next_id": model.next_id,
        "sample_rate": model.sample_rate,
        "next_search_at": model.next_search_at,
        "left_out": np.uint64(model.left_out),
    }
    run.write("navigation_model", pa.Table.from_pylist([row]))
