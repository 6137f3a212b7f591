"""Which groups of people are large enough to appear in a report that gets passed around."""

from pulsepath.report.blocks import Reader

SMALLEST_GROUP = 10
MOST_SEGMENTS = 20


def shown_segments(lake: Reader) -> list[str]:
    """`all`, then the largest segments. Those left out are not a small group either, as subtraction would give them."""
    if not lake.has("user_segments"):
        return ["all"]
    sizes = lake.rows("SELECT segment, count(*) FROM user_segments GROUP BY segment ORDER BY count(*) DESC, segment")
    shown = [(segment, users) for segment, users in sizes[:MOST_SEGMENTS] if users >= SMALLEST_GROUP]
    left_out = sum(users for _, users in sizes[len(shown) :])
    if 0 < left_out < SMALLEST_GROUP or len(sizes) == 1:
        shown = shown[:-1]
    return ["all", *(segment for segment, _ in shown)]


def segment_name(segment: str) -> str:
    return "Everyone" if segment == "all" else segment
