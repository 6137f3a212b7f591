"""Wearables' own exports. Each vendor's layouts are data, in `vendors/PRESET.toml`; see `layouts` for how they read.

A vendor's file has a `sign`, a pattern over a file's name, a line feed and its first bytes, and a list of layouts for
each kind of row that its exports hold.
"""

import hashlib
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from typing import cast, get_args

from pulsepath.config.sources import Kind, Source, WearablePreset

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# Raise it when a change to the code makes a file give other rows, so that files are read again.
_REVISION = 1


@dataclass(frozen=True)
class VendorLayout:
    has: str
    """The field that marks a record of this layout."""
    columns: dict[str, str]
    """SQL for each of the kind's columns, over fields written `{name.nested}`."""
    where: str = "true"
    file: str = ""
    """A pattern like the vendor's `sign`, where the fields alone do not tell the layout."""
    queries: list[str] = field(default_factory=list)
    """For an SQLite file: the first of these that it has the tables for gives the records."""
    adds_up: bool = False
    """Whether a device's rows for a day are parts of it, and not each a total."""

    @cached_property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([self.has, *PLACEHOLDER.findall(" ".join([self.where, *self.columns.values()]))]))


@dataclass(frozen=True)
class Vendor:
    sign: re.Pattern[str]
    layouts: dict[str, list[VendorLayout]]
    """By kind."""


@cache
def vendor(preset: str) -> Vendor:
    declared = tomllib.loads(resources.files(__package__).joinpath("vendors", f"{preset}.toml").read_text("utf-8"))
    sign = re.compile(declared.pop("sign"), re.VERBOSE)
    shared = vendor(declared.pop("also_reads")).layouts if "also_reads" in declared else {}
    own = {kind: [VendorLayout(**layout) for layout in layouts] for kind, layouts in declared.items()}
    return Vendor(sign, {kind: own.get(kind, []) + shared.get(kind, []) for kind in own | shared})


def is_wearable(preset: str | None) -> bool:
    return preset in get_args(WearablePreset)


def by_kind(source: Source) -> list[Source]:
    """One entry in the config reads all that a wearable's files hold, unless it asks for a kind besides heart rate."""
    if not is_wearable(source.preset) or source.kind != "heart_rate":
        return [source]
    others = [cast(Kind, kind) for kind in vendor(source.preset).layouts if kind != source.kind]
    return [source] + [
        source.model_copy(update={"kind": kind, "name": f"{source.name} ({kind})", "columns": {}, "units": {}})
        for kind in others
    ]


@cache
def fingerprint(preset: str | None) -> str:
    """Changes when a vendor's layouts do, so that files which were passed over are read again."""
    if not is_wearable(preset):
        return ""
    return hashlib.sha256(repr((_REVISION, vendor(preset).layouts)).encode()).hexdigest()[:16]


def opening(name: str, head: bytes) -> str:
    """What signs are sought in. Dropping the NULs makes ASCII of UTF-16."""
    return f"{name}\n{head.replace(bytes(1), b'').decode('latin-1')}"


def detect(name: str, head: bytes) -> str | None:
    """The preset for a file that starts with `head`. Its name decides only where its content does not."""
    for seen in (opening("", head), opening(name, head[:256])):
        for preset in get_args(WearablePreset):
            if vendor(preset).sign.search(seen):
                return preset
    return None
