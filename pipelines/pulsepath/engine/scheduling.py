"""Building tables that do not depend on each other side by side."""

import contextvars
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pulsepath.engine.connection import LARGE_TABLE
from pulsepath.engine.draft import Draft
from pulsepath.tables.catalog import Unit

Result = TypeVar("Result")
_MOST_AT_ONCE = 3


def in_order(draft: Draft, units: Sequence[Unit], work: Callable[[Unit], Result]) -> Generator[Result, None, None]:
    """Does the work for each unit once it is done for those upstream. Results and errors come in the units' order."""
    at_once = _at_once(draft)
    if at_once == 1:
        yield from map(work, units)
        return
    futures: dict[str, Future[Result]] = {}

    def when_ready(unit: Unit) -> Result:
        for name in unit.upstream:
            if name in futures:
                futures[name].result()
        return work(unit)

    # Units start in their order, so whatever one waits for has already started.
    with ThreadPoolExecutor(at_once) as pool:
        for unit in units:
            futures |= dict.fromkeys(unit.names, pool.submit(contextvars.copy_context().run, when_ready, unit))
        try:
            for unit in units:
                yield futures[unit.names[0]].result()
        finally:
            pool.shutdown(cancel_futures=True)


def _at_once(draft: Draft) -> int:
    """A small table's time goes on planning and checking, which use one core. A large one needs all the memory."""
    new_files = (file for state in draft.tables.values() for file in state.files if file.path.startswith(draft.folder))
    is_large = draft.shards > 1 or sum(file.rows for file in new_files) >= 4 * LARGE_TABLE
    cores = draft.config.threads or os.cpu_count() or 1
    return 1 if is_large or cores == 1 or draft.config.engine != "local" else _MOST_AT_ONCE
