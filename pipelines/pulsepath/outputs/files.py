"""Keeping the files in `exports/` in step with the tables that they are made from."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pulsepath.engine.staging import digest
from pulsepath.lake.checksum import checksum
from pulsepath.lake.store import Store
from pulsepath.outputs.published import Published
from pulsepath.outputs.records import Record, Written, all_records

FOLDER = "exports"


@dataclass(frozen=True)
class Export:
    """Files that are made together."""

    key: str
    stamp: str
    """They are made again when this changes, or when one of them is missing."""
    make: Callable[[], Mapping[str, bytes]]


def keep_in_step(store: Store, record: Record, owned: str, exports: Sequence[Export]) -> list[str]:
    """Leaves these exports as the only files whose names match `owned`. Returns the names written or deleted."""
    present = {name for name in store.names(FOLDER) if re.fullmatch(owned, name)}
    record.written = {
        export.key: written
        for export in exports
        if (written := record.written.get(export.key))
        and written.stamp == export.stamp
        and present >= written.checksums.keys()
    }
    record.save(store)  # first, so that a kill leaves no file with a stamp that is not its own
    changed = [name for export in exports if export.key not in record.written for name in write(store, record, export)]
    unwanted = sorted(present.difference(*(written.checksums for written in record.written.values())))
    for name in unwanted:
        store.delete(name)
    return changed + unwanted


def write(store: Store, record: Record, export: Export) -> list[str]:
    files = export.make()
    changed = [name for name, content in files.items() if store.read(name) != content]
    for name in changed:
        store.write(name, files[name])
    checksums = {name: _checksum(content) for name, content in files.items()}
    record.written[export.key] = Written(stamp=export.stamp, checksums=checksums)
    return changed


def clear_after_erasure(lake: Published, record: Record) -> list[str]:
    """Deletes every export, so that one which cannot be made again, or that nobody here made, names no one."""
    stamp = digest(lake.manifest.erased)
    if not lake.manifest.erased or stamp in record.written:
        return []
    for name in lake.store.names(FOLDER):
        lake.store.delete(name)
    record.written = {stamp: Written(stamp=stamp, checksums={})}
    return ["cleared the exports after an erasure"]


def damaged_exports(store: Store) -> list[str]:
    """The names of files that are not as they were written. Once deleted, they are written again."""
    return [
        name
        for record in all_records(store)
        for written in record.written.values()
        for name, as_written in written.checksums.items()
        if (content := store.read(name)) is None or _checksum(content) != as_written
    ]


def _checksum(content: bytes) -> str:
    return checksum(io.BytesIO(content))
