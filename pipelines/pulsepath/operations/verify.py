"""Checking every file that a reader of the published version depends on."""

from dataclasses import dataclass

from pulsepath.config import Config
from pulsepath.errors import LakeError
from pulsepath.lake.damage import Damage, damaged_files, damaged_manifests
from pulsepath.lake.entrances import damaged_entrances
from pulsepath.lake.manifest import Manifest, latest_despite_damage
from pulsepath.lake.store import Store, open_store
from pulsepath.outputs.exports import damaged_exports


@dataclass(frozen=True)
class Verdict:
    is_whole: bool
    text: str


def verify(config: Config, *, repair: bool = False) -> Verdict:
    """After a repair, the lake counts as whole only if no row was lost."""
    store = open_store(config.lake_location)
    manifest = latest_despite_damage(store)
    if not manifest.version:
        raise LakeError(f"nothing is published in {store.location} yet; start with `pulsepath run`")
    found = _find_damage(store, manifest)
    if not found:
        return Verdict(True, f"All {len(manifest.paths):,} data files of version {manifest.version} are whole.")
    lines = [f"DAMAGED: {damage}" for damage in found]
    if not repair:
        advice = "Restore them from a backup if you have one. Otherwise, run `pulsepath verify --repair`."
        return Verdict(False, "\n".join([*lines, advice]))

    from pulsepath.operations.repair import repair_lake

    mended, lost = repair_lake(config)
    return Verdict(not lost, "\n".join([*lines, *mended, *(f"BEYOND REPAIR: {line}" for line in lost)]))


def _find_damage(store: Store, manifest: Manifest) -> list[Damage]:
    exports = [Damage(name, "is missing or altered") for name in damaged_exports(store)]
    tables = damaged_files(store, manifest)
    return [*damaged_manifests(store), *tables, *damaged_entrances(store), *exports]
