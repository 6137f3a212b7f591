"""A chart as plain data. assets/chart.js draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pulsepath.report.cards import Plain
from pulsepath.report.lake import Reader, Rows

Style = Literal["line", "dots", "step", "bar", "stack", "guide"]


@dataclass(frozen=True)
class Axis:
    label: str
    kind: Literal["number", "count", "share", "risk", "date", "name"] = "number"


@dataclass(frozen=True)
class Series:
    name: str
    style: Style
    values: Sequence[float | None]
    band: tuple[Sequence[float | None], Sequence[float | None]] | None = None
    """Lower and upper limits."""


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
    x: Axis
    """With dates, the chart follows the dates chosen."""
    y: Axis
    plots: Sequence[Plot]
    """If they have names, a menu chooses between them."""
    if_empty: str
    sideways: bool = False
    """Whether the x axis runs down the left, as suits long names."""
    compares: bool = False
    """Whether the subject's one series is drawn beside those of everyone, and of the rest of its breakdown."""
    note: str = ""

    def plain(self, lake: Reader) -> Plain:
        if not (drawn := [plot for plot in self.plots if plot.x]):
            return {"why": self.if_empty}
        options = {"sideways": self.sideways, "compares": self.compares, "note": self.note}
        return {"kind": "chart", "x": self.x, "y": self.y, "plots": drawn} | options


def plot(rows: Rows, styles: Mapping[str, Style], name: str = "", mark: tuple[object, str] | None = None) -> Plot:
    """From rows of an x and then a value for each series."""
    series = [Series(label, style, column(rows, place)) for place, (label, style) in enumerate(styles.items(), 1)]
    return Plot([row[0] for row in rows], series, name, mark)


def column(rows: Rows, place: int) -> list[float | None]:
    """Rounded, since digits that no chart can show would be most of the file."""
    return [None if row[place] is None else round(row[place], 4) for row in rows]
