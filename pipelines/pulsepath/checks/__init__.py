"""Great Expectations suites, made from the declarations and run inside DuckDB."""

import threading
from functools import cache
from importlib import import_module


@cache
def import_in_background() -> None:
    """Great Expectations takes seconds of one core to import, which can pass while DuckDB is at work."""
    threading.Thread(target=import_module, args=["pulsepath.checks.expectations"]).start()
