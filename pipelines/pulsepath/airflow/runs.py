"""What a run of the nightly DAG means, whichever Airflow started it. This file imports none."""

import logging
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pulsepath.config import Config
from pulsepath.config.environment import expand_settings
from pulsepath.config.strict import read_toml, validate
from pulsepath.errors import CheckError, ConfigError
from pulsepath.steps import BUILD_STEPS, BY_NAME

READY = "ready"
"""The last task, which updates the asset."""
READY_AFTER = ("report",)
"""That follows the exports and destinations. A chat service that is down holds up nobody's tables."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DagRun:
    key: str
    kind: str
    """Airflow's run type."""
    started: datetime
    logical_day: date | None = None
    chosen_day: str | None = None

    @property
    def is_backfill(self) -> bool:
        return self.kind == "backfill"

    def day(self, timezone: str) -> date | None:
        """None stands for the latest day that has arrived, as in a plain `pulsepath run`."""
        if self.is_backfill:
            return self.logical_day
        if self.chosen_day:
            try:
                return date.fromisoformat(self.chosen_day)
            except ValueError:
                raise ConfigError("the `day` parameter is not a date like 2026-03-31") from None
        # A schedule, the trigger form and another DAG all fill in a recent date, whatever has arrived.
        yesterday = self.started.astimezone(ZoneInfo(timezone)).date() - timedelta(days=1)
        return self.logical_day if self.logical_day and self.logical_day < yesterday else None

    def do(self, config: Config, step: str) -> bool:
        """Says whether the step had anything to do."""
        # Airflow starts a backfill's runs together, and each publish would void what the others had staged.
        if self.is_backfill and step in BUILD_STEPS and not BY_NAME[step].publishes:
            _log.info("In a backfill the publish task does this step, for one day at a time.")
            return False

        from pulsepath import nightly

        day = self.day(config.timezone)
        request = nightly.Request(day, backfill_from=day if self.is_backfill else None)
        return nightly.run_step(config, step, request, self.key).status == "built"

    def finish(self, config: Config) -> dict[str, Any]:
        """What the asset's event says. A scheduled night fails here if the feeds have stopped, as nobody watches it."""
        from pulsepath.lake.manifest import published
        from pulsepath.lake.store import open_store
        from pulsepath.outputs.health import lateness

        manifest = published(open_store(config.lake_location))
        if self.kind == "scheduled" and (late := lateness(config, manifest)):
            raise CheckError(f"check failed: freshness: {late}")
        return {"day": str(manifest.day), "version": manifest.version, "backfill": self.is_backfill}


def timezone_in(config: Path) -> str:
    """Reads nothing else, since whatever parses the DAGs may lack the variables that other settings name."""
    try:
        return validate(
            Config, {"timezone": expand_settings(read_toml(config).get("timezone", "UTC"))}, config
        ).timezone
    except ConfigError:  # The DAGs stay, so that the mistake shows as a failed run and not as a night that never came.
        return "UTC"
