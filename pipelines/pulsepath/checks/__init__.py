"""Great Expectations suites, made from the declarations and run inside DuckDB."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

_EXPECTATIONS = "pulsepath.checks.expectations"
_importing = threading.Lock()


@cache
def import_in_background() -> None:
    """Great Expectations takes seconds of one core to import, which can pass while DuckDB is at work."""
    threading.Thread(target=import_module, args=[_EXPECTATIONS]).start()


@contextmanager
def importing_alone() -> Iterator[None]:
    """For importing libraries while tables are built. Two threads that enter one by different modules can deadlock.

    Great Expectations goes first, since any check may start to import it, and it shares libraries with all the rest.
    """
    import_module(_EXPECTATIONS)
    with _importing:
        yield
