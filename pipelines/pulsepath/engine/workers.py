"""Where a shard's work runs: here, or on a Spark cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import duckdb

from pulsepath.config import Config
from pulsepath.errors import ConfigError, PulsepathError


def map_jobs[Job, Result](config: Config, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Locally, one job at a time: DuckDB already uses every core, and memory then follows one shard's size."""
    if config.engine == "local" or not jobs:
        return [work(job) for job in jobs]
    cluster = _spark_context(config)
    from py4j.protocol import Py4JJavaError

    try:
        outcomes = cluster.parallelize(jobs, len(jobs)).map(partial(_attempt, work)).collect()
    except Py4JJavaError as error:
        cause = error.java_exception.getMessage().splitlines()[0]
        raise PulsepathError(f"Spark gave up on a shard (its executors' logs say why): {cause}") from error
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    return outcomes


def _attempt[Job, Result](work: Callable[[Job], Result], job: Job) -> Result | Exception:
    """Errors in the data or the SQL go back as they are; Spark would retry them, and log their values."""
    try:
        return work(job)
    except (PulsepathError, duckdb.DataError, duckdb.ProgrammingError) as error:
        return error


def _spark_context(config: Config) -> Any:
    try:
        from pyspark import SparkConf, SparkContext
    except ImportError:
        raise ConfigError('engine = "spark" needs the extra: install pulsepath[spark]') from None

    settings = {"spark.app.name": "pulsepath", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings["spark.log.level"] = "ERROR"
    if master := config.spark.master:
        settings["spark.master"] = master
        if master.startswith("local") or urlsplit(master).hostname in ("localhost", "127.0.0.1"):
            settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    return SparkContext.getOrCreate(SparkConf().setAll(list((settings | config.spark.conf).items())))
