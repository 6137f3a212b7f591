"""The next version of the lake, while it is being built."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from pulsepath.config import Config
from pulsepath.errors import ConfigError
from pulsepath.lake.manifest import Manifest, TableState
from pulsepath.lake.store import Store
from pulsepath.lake.writer import Writer
from pulsepath.tables.catalog import Catalog


@dataclass(frozen=True)
class Request:
    """What a run is asked for. With no day, it goes to the latest day with data, at most yesterday."""

    day: date | None = None
    backfill_from: date | None = None
    """Makes the run a backfill of the days from here to `day`."""

    def check(self, config: Config) -> None:
        if self.day and self.day > today(config):
            raise ConfigError(f"{self.day} is in the future")
        if self.backfill_from and not (self.day and self.backfill_from <= self.day):
            raise ConfigError("a backfill's first day must not be after its last")


class Period(BaseModel, frozen=True):
    """The days that a run covers, once the data has settled them."""

    through: date
    """The lake is brought up to the end of this day. It never moves back."""
    first: date
    last: date
    """Per-day tables get the days from `first` to `last`."""
    backfill: bool = False
    """Nothing is issued to anyone."""
    recompute: bool = True
    """Whether per-day rows that already exist for these days are computed again."""
    unfinished: bool = False
    """The last day is not over, so no model is taught from it either."""

    @classmethod
    def of(cls, request: Request, latest_with_data: date, published: date | None, today: date) -> Period:
        through = max(request.day or latest_with_data, published or date.min)
        last = request.day or through
        return cls(
            through=through,
            first=request.backfill_from or last,
            last=last,
            backfill=bool(request.backfill_from) or last < through or last >= today,
            unfinished=last >= today,
            recompute=bool(request.backfill_from) or last == through,
        )

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(days=offset) for offset in range((self.last - self.first).days + 1)]


@dataclass
class Draft:
    config: Config
    catalog: Catalog
    store: Store
    base: Manifest
    folder: str
    """Where this run's files go. Nothing reads them until a manifest lists them."""
    period: Period
    shards: int = field(init=False)
    tables: dict[str, TableState] = field(init=False)
    previous: dict[str, TableState] = field(init=False)
    """The tables as last published, in this draft's sharding."""

    def __post_init__(self) -> None:
        self.shards = self.base.shards
        self.tables = dict(self.base.tables)
        self.previous = dict(self.base.tables)

    @property
    def writer(self) -> Writer:
        return Writer(self.store, self.folder, self.shards, self.period.through)

    def rows(self, table: str) -> int:
        return self.tables[table].rows if table in self.tables else 0


def today(config: Config) -> date:
    return datetime.now(ZoneInfo(config.timezone)).date()
