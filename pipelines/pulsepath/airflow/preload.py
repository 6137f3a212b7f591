"""Importing this loads all that the tasks need. Airflow's workers can do so once, and every task then starts with it.

It opens no lake and reads no project's config.
"""

import gc
import pkgutil
from importlib import import_module

from pulsepath.config import Config
from pulsepath.steps import BY_NAME
from pulsepath.tables.catalog import load_catalog

_IMPORTED_ON_DEMAND = (
    "pulsepath.airflow.dags",
    "pulsepath.checks.expectations",
    "pulsepath.goals.measuring.timeline",
    "pulsepath.ingest.loading",
    "pulsepath.lake.parquet",
    "pulsepath.nightly",
    "pulsepath.report.pages",
    "pyarrow.dataset",
)

for module in _IMPORTED_ON_DEMAND:
    import_module(module)
_builders = [unit.builder for unit in load_catalog(Config()).units]  # which also compiles and parses the SQL
for function in (*_builders, *(name for step in BY_NAME.values() for name in (step.action, step.picks_day_with))):
    if function:
        pkgutil.resolve_name(function)
gc.freeze()  # A collection in a task would copy every page that it scans.
