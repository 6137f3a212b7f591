"""How hard a workout was, going by its label or its type."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from pulsepath.config.goals import ExerciseSettings
from pulsepath.goals.phrases import Phrases, words_of


def workout_mets(described: Sequence[tuple[str, str]], settings: ExerciseSettings) -> pa.Table:
    """For each pair of intensity and activity, its METs. The label goes before the type, and a team's words first."""
    mets = {"light": 0.0, "vigorous": settings.vigorous_met, "moderate": settings.moderate_met}
    built_in = tomllib.loads(Path(__file__).with_name("workouts.toml").read_text(encoding="utf-8"))
    own = [(Phrases(getattr(settings, f"{level}_workouts")), met) for level, met in mets.items()]
    labels, types = (
        [*own, *((Phrases(phrases), mets[level]) for level, phrases in built_in[section].items())]
        for section in ("labels", "types")
    )

    def met_of(intensity: str, activity: str) -> float:
        clues = (intensity, labels), (intensity, types), (activity, types)
        found = (met for text, lists in clues for phrases, met in lists if phrases.occur_in(words_of(text)))
        return next(found, settings.moderate_met)

    schema = pa.schema({"intensity": pa.string(), "activity": pa.string(), "met": pa.float64()})
    rows = [dict(zip(schema.names, (*pair, met_of(*pair)), strict=True)) for pair in described]
    return pa.Table.from_pylist(rows, schema)
