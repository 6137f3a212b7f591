"""Where a shard's work runs."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pulsepath.config import Config

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_jobs(config: Config, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """One job at a time: DuckDB already uses every core, and memory then follows one shard's size."""
    return [work(job) for job in jobs]
