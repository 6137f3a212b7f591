"""A chart as plain data. assets/chart.js draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Rows = list[tuple[Any, ...]]
Style = Literal["line", "dots", "step", "bar", "stack", "guide"]


@dataclass(frozen=True)
class Axis:
    label: str
    kind: Literal["number", "count", "share", "date", "name"] = "number"


@dataclass(frozen=True)
class Series:
    name: str
    style: Style
    values: Sequence[float | None]
    band: tuple[Sequence[float | None], Sequence[float | None]] | None = None
    """Lower and upper limits."""
    colour: int | None = None
    """A place in the palette. By default, the series' own in its plot."""


@dataclass(frozen=True)
class Plot:
    x: Sequence[object]
    series: Sequence[Series]
    name: str = ""
    """What the chart's menu calls it."""
    mark: tuple[object, str] | None = None
    """A place on the x axis, and its label."""


@dataclass(frozen=True)
class Chart:
    title: str
    how_to_read: str
    x: Axis
    y: Axis
    plots: Sequence[Plot]
    """With several, a menu chooses between them."""
    wide: bool = False
    sideways: bool = False
    """Whether the x axis runs down the left, as suits long names."""
    if_empty: str = "There is nothing to draw yet."

    @property
    def drawn(self) -> list[Plot]:
        return [plot for plot in self.plots if plot.x]


def plot(rows: Rows, styles: Mapping[str, Style], name: str = "", mark: tuple[object, str] | None = None) -> Plot:
    """From rows of an x and then a value for each series."""
    series = [Series(label, style, column(rows, place)) for place, (label, style) in enumerate(styles.items(), 1)]
    return Plot([row[0] for row in rows], series, name, mark)


def column(rows: Rows, place: int) -> list[float | None]:
    """Rounded, since digits that no chart can show would be most of the file."""
    return [None if row[place] is None else round(row[place], 4) for row in rows]
