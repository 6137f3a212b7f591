"""What changed, in sentences: the first thing that the overview says."""

from collections.abc import Iterator
from itertools import pairwise

from pulsepath.report.blocks import Reader
from pulsepath.report.segments import SMALLEST_GROUP, by_segment
from pulsepath.report.wording import count_change, on, people, share_change

WEEKS_COMPARED = 12
COHORTS_POOLED = 4


def usage_changes(lake: Reader) -> dict[str, list[str]]:
    if not lake.has("active_users"):
        return {}
    return {
        "Active users": [*_active_users(lake)],
        "Newcomers": [*_newcomers(lake), *_second_week(lake)],
        "Navigation": [*_navigation(lake)],
    }


def _active_users(lake: Reader) -> Iterator[str]:
    weeks = by_segment(
        lake,
        f"""SELECT segment, day, wau FROM active_users, (SELECT max(day) AS last, min(day) AS first FROM active_users)
        WHERE (last - day) % 7 = 0 AND last - day <= {7 * (WEEKS_COMPARED + 1)} AND (day = last OR day >= first + 6)""",
    )
    days, counts = zip(*weeks.pop("all"), strict=True)
    active = f"{people(counts[-1])} used the app in the 7 days to {on(days[-1])}"
    if len(counts) == 1:
        yield f"{active}. There is no whole week before them to compare with."
        return
    *earlier, latest = [abs(after - before) for before, after in pairwise(counts)]
    context = ""
    if len(earlier) >= 4 and latest:
        size = "the largest" if latest > max(earlier) else "within the range"
        context = f" That move is {size} of the last {len(counts) - 1} weeks."
    yield f"{active}, {count_change(counts[-1], counts[-2])} the week before.{context}"

    moves = [(rows[-1][1], rows[-2][1], segment) for segment, rows in weeks.items() if len(rows) > 1]
    now, before, segment = max(moves, key=lambda move: abs(move[0] - move[1]), default=(0, 0, ""))
    if now != before and max(now, before) >= SMALLEST_GROUP:
        yield f"The segment that moved most is “{segment}”: {people(now)}, {count_change(now, before)}."


def _newcomers(lake: Reader) -> Iterator[str]:
    weeks = lake.rows("""
        SELECT (last - period_start) // 7 AS weeks_ago, sum(new_users), count(*)
        FROM lifecycle, (SELECT max(period_start) AS last FROM lifecycle)
        WHERE segment = 'all' AND period = 'day' AND weeks_ago < 2 GROUP BY ALL ORDER BY ALL""")
    match weeks:
        case [(_, now, _), (_, before, 7)]:
            yield f"{people(now)} came for the first time, {count_change(now, before)} the week before."


def _second_week(lake: Reader) -> Iterator[str]:
    pools = lake.rows(f"""
        SELECT sum(active_users) / sum(cohort_users), max(cohort_start) + 6
        FROM (
            SELECT *, (max(cohort_start) OVER () - cohort_start) // {7 * COHORTS_POOLED} AS pool
            FROM retention WHERE segment = 'all' AND period = 'week' AND periods_since = 1 AND complete)
        WHERE pool < 2 GROUP BY pool HAVING sum(cohort_users) >= {SMALLEST_GROUP} ORDER BY pool""")
    if pools:
        (share, last), *older = pools
        against = f", {share_change(share, older[0][0])} for the {COHORTS_POOLED} weeks before" if older else ""
        joined = f"joined in the {COHORTS_POOLED} weeks to {on(last)}"
        yield f"Of those who {joined}, {share:.0%} came back the next week{against}."


def _navigation(lake: Reader) -> Iterator[str]:
    surest = """
        SELECT from_screen, to_screen, probability, previous_probability, period_start
        FROM transition_changes WHERE segment = 'all' AND rank = 1 AND is_significant"""
    for source, target, now, before, since in lake.rows_of("transition_changes", surest):
        yield (
            f"People move differently since {on(since)}: {now:.1%} of steps from “{source}” go to “{target}”, "
            f"against {before:.1%} before. That is more than chance."
        )
