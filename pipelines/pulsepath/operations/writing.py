"""What every command that changes a lake starts and ends with."""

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
from pulsepath.lake.erasure import JOURNAL
from pulsepath.lake.leftovers import claim
from pulsepath.lake.manifest import Manifest, latest_despite_damage, restore_newest
from pulsepath.lake.store import Store, open_store
from pulsepath.lake.writer import Writer
from pulsepath.operations.erasing.journal import finish_erasure
from pulsepath.steps import BUILD_STEPS, BY_NAME, EVALUATE


@contextmanager
def writer_lock(config: Config, *, shared: bool = False) -> Iterator[Store]:
    """The one way to take the writer's lock. An erasure that was killed is finished first, with the lock held alone."""
    store = open_store(config.lake_location)
    if shared and store.read(JOURNAL) is not None:
        with writer_lock(config):
            pass
    with store.lock("writer", shared=shared):
        if not shared and store.read(JOURNAL) is not None:
            with _writing(store, "erasure") as (current, writer):
                finish_erasure(config, current, writer)
        yield store


@contextmanager
def sole_writer(config: Config, task: str) -> Iterator[tuple[Manifest, Writer]]:
    """The published version, whatever is damaged, and a folder to write in. It never makes a lake."""
    store = open_store(config.lake_location)
    if not (store.names("manifests") or latest_despite_damage(store).version):
        raise LakeError(f"nothing is published in {store.location} yet, so nothing was found or changed")
    with writer_lock(config) as store, _writing(store, task) as (current, writer):
        yield current, writer


@dataclass(frozen=True)
class Correction:
    """A version that is built like a night's, but from what the lake already holds, and that issues nothing."""

    night: Night
    kind: str

    def publish(self, **changes: object) -> Manifest:
        """Brings up to date the steps that the lake had been built through."""
        draft = self.night.draft
        reached = {table.step for name, table in draft.catalog.tables.items() if _was_built(draft.base, name)}
        steps = [BY_NAME[name] for name in BUILD_STEPS if name in reached and BY_NAME[name] is not EVALUATE]
        list(self.night.build_all(steps, build_tables))
        return self.night.publish(self.kind, **changes)


@contextmanager
def correcting(config: Config, store: Store, current: Manifest, kind: str) -> Iterator[Correction]:
    """For a caller that is the sole writer."""
    if current.day is None:
        raise LakeError(f"no night is published in {store.location} yet")
    night = Night(config, store, Request(current.day, current.day), kind)
    with _claimed(store, night.draft.folder):
        yield Correction(night, kind)


@contextmanager
def _writing(store: Store, task: str) -> Iterator[tuple[Manifest, Writer]]:
    current = latest_despite_damage(store)
    restore_newest(store)
    writer = Writer(store, run_folder(current, task), current.shards, current.day or current.published_at.date())
    with _claimed(store, writer.folder):
        yield current, writer


@contextmanager
def _claimed(store: Store, folder: str) -> Iterator[None]:
    claim(store, folder)
    try:
        yield
    finally:
        drop_leftovers(store, folder)


def _was_built(manifest: Manifest, name: str) -> bool:
    return name not in LOG_TABLES and name in manifest.tables and bool(manifest.tables[name].fingerprint)
