"""Which groups of people are large enough to appear in a report that gets passed around, and plots of them."""

from collections.abc import Mapping

from pulsepath.report.blocks import Reader
from pulsepath.report.charts import Plot, Rows, Series, Style, column, plot

SMALLEST_GROUP = 10
MOST_SEGMENTS = 20
MOST_LINES = 6


def shown_segments(lake: Reader) -> list[str]:
    """`all`, then the largest segments. Those left out are not a small group either, as subtraction would give them."""
    sizes = _sizes(lake)
    shown = [segment for segment, users in sizes[:MOST_SEGMENTS] if users >= SMALLEST_GROUP]
    left_out = sum(users for _, users in sizes[len(shown) :])
    if 0 < left_out < SMALLEST_GROUP or len(sizes) == 1:
        shown = shown[:-1]
    return ["all", *shown]


def segment_name(segment: str) -> str:
    return "Everyone" if segment == "all" else segment


def segments_left_out(lake: Reader) -> str:
    """A sentence to follow another, or nothing if every segment is shown."""
    shown, there_are = len(shown_segments(lake)) - 1, len(_sizes(lake))
    if there_are in (1, shown):
        return ""
    return f" The smallest {there_are - shown:,} of the {there_are:,} segments count only under Everyone."


def by_segment(lake: Reader, sql: str) -> dict[str, Rows]:
    """Runs a query whose first column is `segment`. Each shown segment gets its other columns, in order."""
    groups: dict[str, Rows] = {segment: [] for segment in shown_segments(lake)}
    for segment, *row in lake.rows(f"FROM ({sql}) WHERE list_contains(?, segment) ORDER BY ALL", list(groups)):
        groups[segment].append(tuple(row))
    return groups


def table_rows(groups: Mapping[str, Rows]) -> Rows:
    return [(segment_name(segment), *row) for segment, rows in groups.items() for row in rows]


def plot_each(groups: Mapping[str, Rows], styles: Mapping[str, Style]) -> list[Plot]:
    return [plot(rows, styles, segment_name(segment)) for segment, rows in groups.items()]


def plot_together(groups: Mapping[str, Rows], style: Style) -> list[Plot]:
    """From rows of x, a value and perhaps its limits: the largest segments at once, then each beside everyone."""
    curves = {
        place: (segment_name(segment), {row[0]: row for row in rows})
        for place, (segment, rows) in enumerate(groups.items())
        if rows
    }

    def compared(name: str, places: list[int]) -> Plot:
        xs = sorted({x for place in places for x in curves[place][1]})
        series = []
        for place in places:
            label, points = curves[place]
            rows = [points.get(x, (x, None, None, None)) for x in xs]
            band = (column(rows, 2), column(rows, 3)) if len(next(iter(points.values()))) > 2 else None
            series.append(Series(label, style, column(rows, 1), band, colour=min(place, MOST_LINES)))
        return Plot(xs, series, name)

    together = compared("Largest segments", [place for place in curves if place < MOST_LINES])
    if len(curves) <= 2:
        return [compared("", list(curves))]
    return [together, *(compared(curves[place][0], [0, place]) for place in curves if place)]


def _sizes(lake: Reader) -> Rows:
    largest_first = "SELECT segment, count(*) FROM user_segments GROUP BY segment ORDER BY count(*) DESC, segment"
    return lake.rows_of("user_segments", largest_first)
