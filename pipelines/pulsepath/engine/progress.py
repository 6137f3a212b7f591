"""Showing how far a long step has got."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence

from tqdm import tqdm

_BAR_AFTER_SECONDS = 2
_SECONDS_BETWEEN_LINES = 30
_log = logging.getLogger(__name__)


def with_progress(names: Sequence[str], title: str) -> Iterator[str]:
    """Yields the names of the work to do. Shows a bar on a terminal, and in a log a plain line now and then."""
    has_bar, last_line = sys.stderr.isatty() and _log.isEnabledFor(logging.INFO), time.monotonic()
    bar = tqdm(names, desc=title, unit="table", leave=False, delay=_BAR_AFTER_SECONDS, disable=not has_bar)
    for count, name in enumerate(bar):
        if not has_bar and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            _log.info("%-12s%d of %d tables done; next is %s", title, count, len(names), name)
            last_line = time.monotonic()
        yield name
