"""The project's pulsepath.toml."""

import os
from pathlib import Path
from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import ByteSize, Field, PrivateAttr, field_validator, model_validator

from pulsepath.config.alerts import AlertSettings
from pulsepath.config.churn import ChurnSettings
from pulsepath.config.comparisons import Breakdowns, ComparisonSettings, Experiment, Releases, check_experiments
from pulsepath.config.destinations import Destination
from pulsepath.config.engagement import EngagementSettings, MetricSettings, SessionSettings
from pulsepath.config.environment import conceal, expand_settings
from pulsepath.config.goals import ExerciseSettings, GoalSettings
from pulsepath.config.navigation import NavigationSettings
from pulsepath.config.operations import RetentionSettings, SparkSettings
from pulsepath.config.presence import FeedSettings, PassiveSettings
from pulsepath.config.section import Section
from pulsepath.config.sources import IngestSettings, Source
from pulsepath.config.strict import read_toml, suggestion, validate
from pulsepath.errors import ConfigError


class Config(Section):
    """Paths are relative to the config file. `${NAME}` in any text is read from the environment."""

    lake: str = Field(default="lake", min_length=1)
    """The folder that holds the tables. It is pulsepath's alone."""
    timezone: str = "UTC"
    """For users without their own, and for timestamps without an offset."""
    tables: str = "tables"
    """The folder of the project's own tables."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds every model."""
    memory_limit: ByteSize = Field(default="4GB", validate_default=True, ge=250_000_000)
    """What a run aims to stay under. DuckDB gets 60% of it, and spills to disk beyond that."""
    shards: int = Field(default=1, ge=1, le=4096)
    """The least number of shards that users are split into. The lake adds more as it grows, and never drops any."""
    engine: Literal["local", "spark"] = "local"
    """Where per-user work and its checks run. On Spark each shard is a task, so set `shards` too."""
    threads: int | None = Field(default=None, ge=1)
    """DuckDB's threads for one shard's work. By default, one for each core."""
    breakdowns: Breakdowns = []
    """The attributes, or pairs of them, that tables are broken down by, beside `all` and `segment`."""
    releases: Releases = {}
    """Each release's first day, as `"4.2" = 2026-09-14` under `[releases]`."""

    sources: list[Source] = []
    destinations: list[Destination] = []
    ingest: IngestSettings = IngestSettings()
    passive: PassiveSettings = PassiveSettings()
    feed: FeedSettings = FeedSettings()
    sessions: SessionSettings = SessionSettings()
    metrics: MetricSettings = MetricSettings()
    navigation: NavigationSettings = NavigationSettings()
    engagement: EngagementSettings = EngagementSettings()
    churn: ChurnSettings = ChurnSettings()
    alerts: AlertSettings = AlertSettings()
    exercise: ExerciseSettings = ExerciseSettings()
    goals: GoalSettings = GoalSettings()
    experiments: dict[str, Experiment] = {}
    comparisons: ComparisonSettings = ComparisonSettings()
    retention: RetentionSettings = RetentionSettings()
    spark: SparkSettings = SparkSettings()

    _root: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def root(self) -> Path:
        return self._root

    @property
    def lake_location(self) -> str:
        return self.lake if "://" in self.lake else str(self.root / Path(self.lake).expanduser())

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone != "UTC" and zone not in available_timezones():
            raise ValueError(f"unknown time zone '{zone}'{suggestion(zone, available_timezones())}")
        return zone

    @field_validator("destinations")
    @classmethod
    def _each_place_once(cls, destinations: list[Destination]) -> list[Destination]:
        if len({(place.url, place.schema_name) for place in destinations}) < len(destinations):
            raise ValueError("two have the same url and schema; list all the tables in one")
        return destinations

    @model_validator(mode="after")
    def _metrics_exist(self) -> Self:
        self.engagement.check_metric_names(self.metrics)
        check_experiments(self.experiments, self.metrics, self.engagement)
        return self


def load_config(path: str | os.PathLike[str]) -> Config:
    path = Path(path)
    if not path.exists():
        raise ConfigError(f"no config at {path}; write one with `pulsepath init`, or name it with --config")
    written = read_toml(path)
    try:
        settings = expand_settings(written)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    try:
        config = validate(Config, settings, path)
    except ConfigError as error:
        raise ConfigError(conceal(str(error), written)) from None
    config._root = path.resolve().parent
    return config
