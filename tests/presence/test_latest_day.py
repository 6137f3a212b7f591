import pytest

from pulsepath.config.presence import FeedSettings
from pulsepath.presence.latest_day import last_arrived
from tests.sessions.histories import day

WEEKS = [30] * 25  # up to a Thursday
QUIET_WEEKENDS = [100, 100, 100, 100, 100, 8, 0] * 3


@pytest.mark.parametrize(
    ("users", "arrived"),
    [
        pytest.param([*WEEKS, 1], 24, id="a row of the next day"),
        pytest.param([*WEEKS, 0, 0, 1], 24, id="a row dated Sunday"),
        pytest.param([*WEEKS, *[0] * 30, 1, 1, 1, 1], 24, id="a clock that runs a month fast"),
        pytest.param([*[6] * 25, 0, 0, 1], 24, id="a stray row in a small app"),
        pytest.param([*QUIET_WEEKENDS, 100, 100, 100, 100, 0, 0, 1], 24, id="a stray row on a closed day"),
        pytest.param([*QUIET_WEEKENDS, 100, 100, 100, 100, 100, 6], 26, id="a quiet Saturday"),
        pytest.param([*WEEKS, 15], 25, id="one platform missing"),
        pytest.param([*WEEKS, *[1] * 24], 48, id="a monitor that outlives the feed"),
        pytest.param([*WEEKS, *[0] * 30, 25], 55, id="a feed that is back"),
        pytest.param([*[6] * 25, 1], 25, id="a small app's swing"),
        pytest.param([2, 1, *[0] * 38, 1], 40, id="too few to tell"),
    ],
)
def test_the_day_is_the_latest_that_has_really_arrived(users, arrived):
    counts = {day(number): count for number, count in enumerate(users) if count}
    assert last_arrived(counts, FeedSettings()) == day(arrived)
