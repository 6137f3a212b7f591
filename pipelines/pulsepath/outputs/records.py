"""How far each output has got. It is kept outside the versioned tables, and holds no id."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Self
from urllib.parse import quote_plus, unquote_plus

from pydantic import BaseModel, ValidationError

from pulsepath.lake.store import Store

_FOLDER = "outputs"


class Written(BaseModel):
    stamp: str
    checksums: dict[str, str]
    """Of each file, by name."""


class Record(BaseModel):
    name: str
    contents: str = ""
    """What the lake held when the output last got through."""
    problem: str = ""
    attempts: int = 0
    """Failures in a row."""
    written: dict[str, Written] = {}
    requested: list[str] = []
    """Files that someone has asked for, which come back whenever they can."""

    @classmethod
    def load(cls, store: Store, name: str) -> Self:
        """Without its record, an output just does its work again."""
        with suppress(ValidationError):
            return cls.model_validate_json(store.read(_file(name)) or "")
        return cls(name=name)

    def save(self, store: Store) -> None:
        if self != self.load(store, self.name):
            store.write(_file(self.name), self.model_dump_json().encode())


def all_records(store: Store) -> list[Record]:
    return [Record.load(store, unquote_plus(PurePosixPath(name).stem)) for name in store.names(_FOLDER)]


def drop_records(store: Store, kept: Iterable[str]) -> None:
    """Those of outputs that the config no longer has."""
    for name in set(store.names(_FOLDER)).difference(map(_file, kept)):
        store.delete(name)


def _file(name: str) -> str:
    return f"{_FOLDER}/{quote_plus(name)}.json"
