"""Mending a damaged lake: from what is derived, from the sources, and from kept versions."""

from collections.abc import Iterator

from pulsepath.config import Config
from pulsepath.engine.connection import explained
from pulsepath.engine.draft import Draft
from pulsepath.engine.results import StepResult
from pulsepath.engine.states import described, due_for_rebuild
from pulsepath.engine.step import build_checked
from pulsepath.errors import PulsepathError
from pulsepath.ingest.landing import land_again
from pulsepath.lake.damage import with_damage_set_aside
from pulsepath.lake.entrances import rebuild_entrances
from pulsepath.lake.manifest import DataFile, Manifest, commit, damaged_versions, kept_manifests, manifest_name
from pulsepath.lake.store import Store
from pulsepath.operations.recovery import recover
from pulsepath.operations.writing import Correction, correcting, sole_writer
from pulsepath.outputs.exports import damaged_exports, rewrite_exports


def repair_lake(config: Config) -> tuple[list[str], list[str]]:
    """A line for each thing that was mended, and for each that is lost."""
    mended, lost = list[str](), list[str]()
    with sole_writer(config, "repair") as (manifest, writer):
        store = writer.store
        manifest = _mend_manifests(store, manifest, mended, lost)
        *older, checked = with_damage_set_aside(store, list(map(described, kept_manifests(store))))
        if any(state.damaged for state in checked.tables.values()):
            with correcting(config, store, manifest, "repair") as correction, explained("repair"):
                manifest = _mend_tables(correction, checked, older, mended, lost)
        rebuild_entrances(store, manifest)
        for name in damaged_exports(store):
            store.delete(name)
        try:
            rewrite_exports(config, store, manifest)
        except PulsepathError as error:  # what was lost must still be said
            mended.append(f"warning: {error}")
    return [*mended, f"Version {manifest.version} is published, and its files are whole."], lost


def _mend_manifests(store: Store, manifest: Manifest, mended: list[str], lost: list[str]) -> Manifest:
    """The newest has already been restored from its spare, if that was whole."""
    unreadable = damaged_versions(store)
    if manifest.version in unreadable:
        lost.append(f"what version {manifest.version} added; the next run reads again whatever is still in the sources")
        manifest = commit(store, manifest, kind="repair")
    for version in unreadable:
        store.delete(manifest_name(version))
        mended.append(f"Version {version} can no longer be rolled back to.")
    return manifest


def _mend_tables(
    correction: Correction, damaged: Manifest, older: list[Manifest], mended: list[str], lost: list[str]
) -> Manifest:
    draft = correction.night.draft
    tables, missing = dict(damaged.tables), dict[str, int]()
    for name, state in damaged.tables.items():
        if state.damaged and (state.is_derived or state.emptied_by_erasure):
            tables[name] = due_for_rebuild(state).model_copy(update={"damaged": []})
            mended.append(f"Rebuilt {name}.")
        elif state.damaged:
            tables[name] = recover(draft.config, draft.writer, damaged, name, older)
            regained = _size(tables[name].all_files) - _size(state.all_files)
            missing[name] = _size(state.damaged) - regained
            mended += [f"Recovered {regained:,} row(s) of {name} from kept files."] * bool(regained)

    draft.base = draft.base.model_copy(update={"tables": tables})
    draft.tables = dict(tables)
    correction.night.prepare()
    if any(missing.get(name) for name in draft.catalog.landing.names):
        before = {name: _size(draft.tables[name].all_files) for name in draft.catalog.landing.names}
        build_checked(draft, draft.catalog.landing, StepResult(step="repair"), land_again)
        for name in missing.keys() & before.keys():
            regained = min(_size(draft.tables[name].all_files) - before[name], missing[name])
            missing[name] -= regained
            mended += [f"Read {regained:,} row(s) of {name} again from the sources."] * (regained > 0)
    for name, rows in missing.items():
        if rows > 0:
            lost += _losses(draft, name, rows, damaged.tables[name].damaged)
    return correction.publish(night=draft.base.night)


def _losses(draft: Draft, name: str, rows: int, files: list[DataFile]) -> Iterator[str]:
    """What is left of the files is put where nothing expires it."""
    days = sorted(day for file in files for day in (file.first_day, file.last_day) if day)
    line = f"{rows:,} row(s) of {name}" + (f", dated between {days[0]} and {days[-1]}" if days else "")
    for file in files:
        if content := draft.store.read(file.path):
            draft.store.write(copy := f"data/damaged/{file.path.rpartition('/')[2]}", content)
            line += f"; the damaged file is kept as {copy}"
    yield line


def _size(files: list[DataFile]) -> int:
    return sum(file.rows for file in files)
