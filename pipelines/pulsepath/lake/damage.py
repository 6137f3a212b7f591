"""Finding files that are not as they were written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import duckdb

from pulsepath.errors import DamageError
from pulsepath.lake.checksum import checksum
from pulsepath.lake.manifest import DataFile, Manifest, TableState, damaged_versions, manifest_name
from pulsepath.lake.store import Listing, Store
from pulsepath.lake.views import open_duckdb, select_files


@dataclass(frozen=True)
class Damage:
    path: str
    problem: str
    table: str = ""

    def __str__(self) -> str:
        return f"{self.path}{f', of table {self.table},' if self.table else ''} {self.problem}"


def damaged_manifests(store: Store) -> list[Damage]:
    present = store.names("manifests")
    names = map(manifest_name, damaged_versions(store))
    return [Damage(name, "is damaged" if name in present else "is missing") for name in names]


def damaged_files(store: Store, manifest: Manifest, *, thorough: bool = True) -> list[Damage]:
    """Unless `thorough`, a store that guards its own content is only asked for sizes and times."""
    listing = store.listing("data")
    trusted = store.guards_content and not thorough
    return [
        Damage(file.path, problem, name)
        for name, state in manifest.tables.items()
        for file in state.all_files
        for problem in _problems(store, file, listing, manifest if trusted else None)
    ] + [Damage(file.path, "was found damaged", name) for name, t in manifest.tables.items() for file in t.damaged]


def with_damage_set_aside(store: Store, manifests: Sequence[Manifest]) -> list[Manifest]:
    """The same versions, in which every file that is still in use can be trusted."""
    listing = store.listing("data")
    files = {file.path: file for manifest in manifests for t in manifest.tables.values() for file in t.all_files}
    bad = {path for path, file in files.items() if any(_problems(store, file, listing, None))}

    def sorted_out(state: TableState) -> TableState:
        whole = {part: [f for f in getattr(state, part) if f.path not in bad] for part in ("files", "withheld")}
        return state.model_copy(
            update=whole | {"damaged": state.damaged + [f for f in state.all_files if f.path in bad]}
        )

    return [m.model_copy(update={"tables": {n: sorted_out(t) for n, t in m.tables.items()}}) for m in manifests]


def is_whole(store: Store, file: DataFile) -> bool:
    return not any(_problems(store, file, store.listing(file.path.rpartition("/")[0]), None))


def refuse_damage(store: Store, manifest: Manifest, *, thorough: bool = False) -> None:
    if found := damaged_files(store, manifest, thorough=thorough):
        more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
        raise DamageError(f"{store.location}/{found[0]}{more}")


def _is_readable(store: Store, file: DataFile) -> bool:
    try:
        with open_duckdb() as db:
            store.attach(db)
            db.execute(f"SELECT max(hash(row)) FROM ({select_files(store, {}, [file])}) AS row").fetchall()
    except duckdb.Error, UnicodeError:
        return False
    return True


def _problems(store: Store, file: DataFile, listing: Listing, trusted_up_to: Manifest | None) -> Iterator[str]:
    if file.path not in listing:
        yield "is missing"
        return
    size, modified_at = listing[file.path]
    if not file.checksum:  # of format 1
        if not _is_readable(store, file):
            yield "cannot be read"
    elif size != file.size:
        yield f"has {size:,} bytes, not {file.size:,}"
    elif not (trusted_up_to and modified_at <= trusted_up_to.published_at):
        with store.open(file.path) as content:
            if checksum(content) != file.checksum:
                yield "does not match its checksum"
