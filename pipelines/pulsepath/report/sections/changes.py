"""How the latest day and week went, in sentences."""

import math
from collections.abc import Iterator
from itertools import pairwise, takewhile
from operator import itemgetter
from statistics import median

from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import Reader
from pulsepath.report.wording import count_change, on, people, share_change

WEEKS_COMPARED = 12
WEEKS_EXPECTED_FROM = 4
USUAL_SPREADS = 3
COHORTS_POOLED = 4
_SAME_WEEKDAYS = f"""
    SELECT subject, day, dau, wau, observed, count_if(observed) OVER week = 7 AS is_whole_week
    FROM active_users, (SELECT max(day) AS last FROM active_users)
    WINDOW week AS (PARTITION BY subject ORDER BY day ROWS 6 PRECEDING)
    QUALIFY (last - day) % 7 = 0 AND last - day <= {7 * (WEEKS_COMPARED + 1)} ORDER BY day"""


def latest_day(lake: Reader) -> Iterator[str]:
    if not (weekdays := lake.own_of("active_users", _SAME_WEEKDAYS)):
        return
    day, active, _, observed, _ = weekdays[-1]
    earlier = [count for _, count, _, was_observed, _ in weekdays[:-1] if was_observed]
    came = f"{people(active)} used the app on {day:%A} {on(day)}"
    if not observed:
        yield f"Not known. The events feed was wholly or partly down, so all that can be said is that at least {came}."
    elif len(earlier) < 2:
        yield f"{came}. There are too few earlier {day:%A}s to say what to expect."
    else:
        usual = earlier[-WEEKS_EXPECTED_FROM:]
        expected = median(usual)
        # A count varies by its root at least, however alike a few weeks happen to be.
        swing = USUAL_SPREADS * max(math.sqrt(expected), 1.48 * median(abs(count - expected) for count in usual), 1)
        verdict = "As expected" if abs(active - expected) <= swing else "Low" if active < expected else "High"
        yield (
            f"{verdict}: {came}. The last {len(usual)} {day:%A}s led one to expect about {expected:,.0f}, "
            f"and anything from {max(0, expected - swing):,.0f} to {expected + swing:,.0f} would be usual."
        )


def latest_week(lake: Reader) -> Iterator[str]:
    if not (weekdays := lake.own_of("active_users", _SAME_WEEKDAYS)):
        return
    day, _, now, *_ = weekdays[-1]
    counts = [wau for _, _, wau, *_ in takewhile(itemgetter(-1), reversed(weekdays))][::-1]
    active = f"{people(now)} used the app in the 7 days to {on(day)}"
    if len(counts) < 2:
        yield f"At least {active}. There are not two whole weeks without an outage to compare."
        return
    yield f"{active}, {count_change(now, counts[-2])} the week before."
    *earlier, latest = [abs(after - before) for before, after in pairwise(counts)]
    if len(earlier) >= 4 and latest:
        size = "the largest" if latest > max(earlier) else "within the range"
        yield f"That move is {size} of the last {len(counts) - 1} weeks."


def newcomers(lake: Reader) -> Iterator[str]:
    weeks = """
        SELECT subject, (last - period_start) // 7 AS weeks_ago, sum(new_users), count(*)
        FROM lifecycle, (SELECT max(period_start) AS last FROM lifecycle)
        WHERE period = 'day' AND weeks_ago < 2 AND observed AND NOT before_log GROUP BY ALL ORDER BY ALL"""
    match lake.own_of("lifecycle", weeks):
        case [(_, now, 7), (_, before, 7)]:
            yield f"{people(now)} came for the first time, {count_change(now, before)} the week before."
    pools = f"""
        SELECT subject, sum(active_users) / sum(cohort_users), max(cohort_start) + 6
        FROM (
            SELECT *, (max(cohort_start) OVER () - cohort_start) // {7 * COHORTS_POOLED} AS pool
            FROM retention WHERE period = 'week' AND periods_since = 1 AND complete AND NOT before_log)
        WHERE pool < 2 GROUP BY subject, pool HAVING sum(cohort_users) >= {SMALLEST_GROUP} ORDER BY pool"""
    if found := lake.own_of("retention", pools):
        (share, last), *older = found
        against = f", {share_change(share, older[0][0])} for the {COHORTS_POOLED} weeks before" if older else ""
        joined = f"joined in the {COHORTS_POOLED} weeks to {on(last)}"
        yield f"Of those who {joined}, {share:.0%} came back the next week{against}."


def navigation(lake: Reader) -> Iterator[str]:
    surest = """
        SELECT subject, from_screen, to_screen, probability, previous_probability, period_start
        FROM transition_changes WHERE rank = 1 AND is_significant"""
    for source, target, now, before, since in lake.own_of("transition_changes", surest):
        yield (
            f"People move differently since {on(since)}: {now:.1%} of steps from “{source}” go to “{target}”, "
            f"against {before:.1%} before. That is more than chance."
        )
