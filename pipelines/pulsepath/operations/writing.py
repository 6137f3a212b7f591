"""What every command that changes a lake between runs starts and ends with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pulsepath.config import Config
from pulsepath.engine.draft import Request
from pulsepath.engine.log import LOG_TABLES
from pulsepath.engine.night import Night
from pulsepath.engine.staging import run_folder
from pulsepath.engine.step import build_tables
from pulsepath.errors import LakeError
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.leftovers import claim
from pulsepath.lake.manifest import Manifest, latest_despite_damage, restore_newest
from pulsepath.lake.store import open_store
from pulsepath.lake.writer import Writer
from pulsepath.steps import BUILD_STEPS, BY_NAME, EVALUATE


@contextmanager
def sole_writer(config: Config, task: str) -> Iterator[tuple[Manifest, Writer]]:
    """The published version, whatever is damaged, and a folder to write in. It never makes a lake."""
    store = open_store(config.lake_location)
    if not (store.names("manifests") or latest_despite_damage(store).version):
        raise LakeError(f"nothing is published in {store.location} yet, so nothing was found or changed")
    with store.lock("writer"):
        current = latest_despite_damage(store)
        restore_newest(store)
        writer = Writer(store, run_folder(current, task), current.shards, current.day or current.published_at.date())
        claim(store, writer.folder)
        try:
            yield current, writer
        finally:
            drop_leftovers(store, writer.folder)


@dataclass(frozen=True)
class Correction:
    """A version that is built like a night's, but from what the lake already holds, and that issues nothing."""

    night: Night
    kind: str

    def publish(self, **changes: object) -> Manifest:
        """Brings up to date the steps that the lake had been built through."""
        draft = self.night.draft
        reached = {table.step for name, table in draft.catalog.tables.items() if _was_built(draft.base, name)}
        for name in BUILD_STEPS:
            if name in reached and BY_NAME[name] is not EVALUATE:
                self.night.build(name, action=build_tables)
        return self.night.publish(self.kind, **changes)


@contextmanager
def correcting(config: Config, kind: str) -> Iterator[Correction]:
    with sole_writer(config, kind) as (current, writer):
        if current.day is None:
            raise LakeError(f"no night is published in {writer.store.location} yet")
        yield Correction(Night(config, writer.store, Request(current.day, current.day), kind), kind)


def _was_built(manifest: Manifest, name: str) -> bool:
    return name not in LOG_TABLES and name in manifest.tables and bool(manifest.tables[name].fingerprint)
