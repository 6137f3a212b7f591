"""A writer claims its folder before it writes there. Only a claim proves that an unlisted file is a leftover."""

import re

from pulsepath.lake.store import Store

_CLAIM = "unpublished"
_RUN_FOLDER = r"data/\d{8}-[0-9a-f]{8}"
DATA_FILE = re.compile(r"data/[^/]+/\w+-[0-9a-f]{12}\.parquet")
_STAGED = re.compile(rf"{_RUN_FOLDER}/[a-z]+\.json")


def claim(store: Store, folder: str) -> None:
    """The claim names what was there before it, which it does not cover."""
    if f"{folder}/{_CLAIM}" not in (present := store.names(folder)):
        store.write(f"{folder}/{_CLAIM}", "\n".join(present).encode())


def unpublished(store: Store, names: list[str]) -> list[str]:
    """Those of the names that a writer made and had not yet cleared up after. The claims come last."""
    claims = [name for name in names if re.fullmatch(f"{_RUN_FOLDER}/{_CLAIM}", name)]
    earlier = {name.rpartition("/")[0]: (store.read(name) or b"").decode(errors="replace").split() for name in claims}
    return [
        name
        for name in names
        if _STAGED.fullmatch(name)
        or (DATA_FILE.fullmatch(name) and name not in earlier.get(name.rpartition("/")[0], [name]))
    ] + claims
