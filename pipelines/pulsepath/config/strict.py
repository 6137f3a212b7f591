"""Reading a TOML file into a model, with one clear line for a mistake."""

import difflib
import tomllib
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pulsepath.errors import ConfigError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None


def validate[Model: BaseModel](model: type[Model], values: dict[str, Any], path: Path) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the one to report.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise ConfigError(f"{path}: {_describe(model, first['type'], first['loc'], first['msg'])}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.5)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a field's type is made of, such as Source in list[Source]."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)


def _describe(model: type[BaseModel], kind: str, location: tuple[int | str, ...], message: str) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if kind == "extra_forbidden":
        for part in location[:-1]:
            if part in model.model_fields:
                model = next(models_in(model.model_fields[str(part)].annotation), model)
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"unknown key '{key}'{suggestion(str(location[-1]), known)}"
    if kind == "missing":
        return f"'{key}' is required"
    message = message.removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
