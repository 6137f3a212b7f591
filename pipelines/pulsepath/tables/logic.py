"""All the code and SQL behind a builder, so that a change to any of it rebuilds the builder's tables."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from pulsepath.config import Config
from pulsepath.errors import ConfigError
from pulsepath.tables.templates import template_path

# The backbone moves rows about, and does not decide what they hold.
_BACKBONE = re.compile(r"pulsepath(\.(checks|config|engine|errors|lake|progress|steps|tables)(\..*)?)?")
_IMPORT = re.compile(r"^\s*(?:from ([\w.]+) import (?:\(([^)]*)\)|(.*))|import ([\w.]+))", re.MULTILINE)
_TEMPLATE = re.compile(r"""["']((?:\w+/)+\w+\.sql)["']""")
_SETTING = re.compile(r"(?<!pulsepath\.)\bconfig\.(\w+(?:\.\w+)?)")
_WHERE_AND_HOW = {"lake", "tables", "memory_limit", "shards", "engine", "threads", "spark", "retention", "destinations"}


@dataclass(frozen=True)
class Logic:
    code: tuple[Path, ...]
    """Modules, and the data files that lie beside them."""
    templates: frozenset[str]
    settings: tuple[str, ...]
    """The sections of the config that any of it names, or the single keys where it names those."""


def logic_of(builder: str, templates: Iterable[str]) -> Logic:
    """Follows the builder's imports within its package, and then every SQL file that is named on the way."""
    module = builder.partition(":")[0]
    modules = _closure([module], _imports)
    if not _source_file(module):
        raise ConfigError(f"builder '{builder}': there is no module '{module}'")
    files = sorted(filter(None, map(_source_file, modules)))
    named = [name for file in files for name in _found(_TEMPLATE, file)]
    packages = {file.parent for file in files if file.with_name("__init__.py").exists()} - {Path(__file__).parents[1]}
    data = sorted(file for folder in packages for file in folder.iterdir() if file.is_file() and file.suffix != ".py")
    used = frozenset(filter(template_path, _closure([*templates, *named], _included)))
    keys = {key for file in (*files, *map(template_path, used)) for key in _found(_SETTING, file)}
    return Logic((*files, *data), used, tuple(sorted(key for key in keys if _shapes_rows(key.partition(".")[0]))))


def _shapes_rows(section: str) -> bool:
    return section in Config.model_fields and section not in _WHERE_AND_HOW


def _closure(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set[str](), list(start)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += neighbours(name)
    return found


def _included(template: str) -> list[str]:
    return _found(_TEMPLATE, template_path(template))


def _imports(module: str) -> Iterator[str]:
    file = _source_file(module)
    for origin, bracketed, listed, whole in _found(_IMPORT, file):
        if file and origin.startswith("."):
            package = module if file.name == "__init__.py" else module.rpartition(".")[0]
            origin = resolve_name(origin, package)
        names = [whole] if whole else [origin, *(f"{origin}.{n}" for n in re.findall(r"\w+", bracketed + listed))]
        for name in names:
            if name.partition(".")[0] == module.partition(".")[0] and not _BACKBONE.fullmatch(name):
                yield name


@cache
def _source_file(module: str) -> Path | None:
    """Finds a module without importing it, which could take seconds."""
    top, *rest = module.split(".")
    spec = find_spec(top)
    if spec is None or not rest:
        return Path(spec.origin) if spec and spec.origin else None
    places = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    candidates = (file for place in places for file in (place.with_suffix(".py"), place / "__init__.py"))
    return next((file for file in candidates if file.is_file()), None)


@cache
def _found(pattern: re.Pattern[str], file: Path | None) -> list[Any]:
    """Code is imported once, so a file is read once too."""
    return pattern.findall(file.read_text(encoding="utf-8")) if file else []
