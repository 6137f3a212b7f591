"""Building tables that do not depend on each other side by side, and checking one while the next is built."""

import contextvars
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from pulsepath.engine.draft import Draft
from pulsepath.tables.catalog import Unit

Check = Callable[[], None]
_MOST_AT_ONCE = 3


def in_order(draft: Draft, units: Sequence[Unit], write: Callable[[Unit], Check]) -> Generator[None]:
    """Writes each unit once those upstream are written, then checks it. Ends and errors come in the units' order."""
    if not _has_room(draft):
        yield from (write(unit)() for unit in units)
        return
    written: dict[str, Future[Future[None]]] = {}
    exclusions = [table.name for unit in units for table in unit.tables if table.lists_excluded]

    def when_ready(unit: Unit, earlier: list[Future[Future[None]]]) -> Future[None]:
        for other in earlier:
            other.result()
        return _start(checkers, write(unit))

    # Units start in their order, so whatever one waits for has already started.
    with ThreadPoolExecutor(2) as checkers, ThreadPoolExecutor(_MOST_AT_ONCE) as writers:
        for unit in units:
            earlier = [written[name] for name in (*unit.upstream, *exclusions) if name in written]
            written |= dict.fromkeys(unit.names, _start(writers, when_ready, unit, earlier))
        try:
            for unit in units:
                yield written[unit.names[0]].result().result()
        finally:
            writers.shutdown(cancel_futures=True)


@contextmanager
def checked_meanwhile(draft: Draft, check: Check) -> Iterator[None]:
    """If the check fails, its error takes the place of any from the block."""
    if not _has_room(draft):
        check()
        yield
        return
    with ThreadPoolExecutor(1) as checker:
        checked = _start(checker, check)
        try:
            yield
        finally:
            checked.result()


def _start[Result](pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: object) -> Future[Result]:
    return pool.submit(contextvars.copy_context().run, work, *arguments)


def _has_room(draft: Draft) -> bool:
    """Planning and checking use one core. A lake that is split into shards needs all the memory for one of them."""
    cores = draft.config.threads or os.process_cpu_count() or 1
    return draft.shards == 1 and cores > 1 and draft.config.engine == "local"
