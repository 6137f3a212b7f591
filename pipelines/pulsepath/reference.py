"""Writes the generated pages of the manual: `python -m pulsepath.reference FOLDER`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from pulsepath.config import Config
from pulsepath.config.strict import models_in
from pulsepath.tables.catalog import load_catalog
from pulsepath.tables.dictionary import dictionary
from pulsepath.tables.lineage import lineage

_INTRODUCTION = """# Config reference

Generated from `pulsepath/config/` by `make docs`. An unknown key is an error, and secrets come from the environment.
The [glossary](glossary.md) spells out terms such as ECDF (empirical cumulative distribution function) and MET
(metabolic equivalent of task).
"""


def pages() -> dict[str, str]:
    config = "\n".join([_INTRODUCTION, *_sections(Config, "", "Top level", {})])
    catalog = load_catalog(Config())
    return {"config.md": config, "data-dictionary.md": dictionary(catalog), "lineage.md": lineage(catalog)}


def _sections(model: type[BaseModel], path: str, title: str, shown: dict[type, str]) -> Iterator[str]:
    yield f"## {title}\n\n{' '.join((model.__doc__ or '').split())}\n"
    if model in shown:
        yield f"The keys are those of {shown[model]}.\n"
        return
    shown[model] = title
    nested = {name: inner for name, field in model.model_fields.items() for inner in models_in(field.annotation)}
    if rows := [
        _row(name, field) for name, field in model.model_fields.items() if field.description or name not in nested
    ]:
        yield "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows, ""])
    for name, inner in nested.items():
        container = get_origin(model.model_fields[name].annotation)
        key = f"{path}{name}{'.NAME' if container is dict else ''}"
        yield from _sections(inner, f"{key}.", f"`[[{key}]]`" if container is list else f"`[{key}]`", shown)


def _row(name: str, field: FieldInfo) -> str:
    default = "required" if field.is_required() else _as_toml(field.get_default(call_default_factory=True))
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    meaning = " ".join(f"{field.description or ''} {f'One of: {choices}.' if choices else ''}".split())
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{name}`", default, meaning)) + " |"


def _as_toml(value: Any) -> str:
    if isinstance(value, BaseModel) or value in (None, "", [], (), {}):
        return ""
    if isinstance(value, dict):
        return "`{ " + ", ".join(f"{key} = {json.dumps(item)}" for key, item in value.items()) + " }`"
    return f"`{json.dumps(to_jsonable_python(value))}`"


def _choices(annotation: Any) -> list[object]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


if __name__ == "__main__":
    for file_name, text in pages().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
