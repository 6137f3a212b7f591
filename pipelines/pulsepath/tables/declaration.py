"""The one declaration of a table, as written in its table.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pulsepath.config.section import Section

Level = Literal["fail", "warn"]


class Column(Section):
    type: str
    """A DuckDB type. Rows are cast to it as they are written."""
    meaning: str
    unit: str = ""
    nullable: bool = False
    min: float | None = None
    max: float | None = None
    values: list[str] = []
    """The only values allowed, if any are listed."""
    free_text: bool = False
    """Text, such as a file's name, in which an erasure blanks the person's id."""
    for_each: str = ""
    """A list or dict in the config: the column is repeated, with `{item}` and, for a dict, `{value}` filled in."""


class Check(Section):
    rule: str
    """What must be true, in words. Shown when the check fails."""
    column: str = ""
    level: Level = "fail"
    holds: str = ""
    """A condition that no newly written row may make false."""
    query: str = ""
    """A query for the rows that break the rule. It may read the table's upstream tables."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.holds) == bool(self.query):
            raise ValueError("a check needs either 'holds' or 'query'")
        return self


class Declaration(Section):
    grain: str
    """What one row is."""
    description: str = ""
    columns: dict[str, Column] = Field(min_length=1)
    key: list[str] = []
    """Columns that together are unique."""
    checks: list[Check] = []
    upstream: list[str] = []
    """Tables that it is built from, as this run leaves them."""
    previous: list[str] = []
    """Other tables that it reads as they were last published, as `published.NAME`. Its own is always there."""
    step: str = "publish"
    refresh: Literal["snapshot", "history", "daily", "record", "view"] = "snapshot"
    day_column: str = "day"
    sharded: bool = False
    builder: str = ""
    """`module:function` that writes the table, where there is no query.sql."""
    settings: list[str] = []
    """Config keys that the builder reads. What a query reads is found without this."""
    revision: int = 1
    """Raised when a builder's code changes what it computes, so that existing lakes rebuild the table."""
    internal: bool = False
    """Working state: published in the schema `internal`, and free to change between releases."""
    issued: bool = False
    """Given to people, so a rollback keeps it."""
    holds_models: bool = False
    """Fitted to people's data, so an erasure empties it."""
    is_scan: bool = False
    """The query only filters one large table and looks up small ones, so a rebuild need not hold its rows."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.refresh != "view" and not (self.key or self.checks):
            raise ValueError("a table needs a 'key' or at least one check")
        if self.refresh == "view" and (self.checks or self.builder):
            raise ValueError("a view is a query over checked tables; it takes no 'checks' or 'builder'")
        if self.refresh in ("history", "daily") and self.day_column not in self.columns:
            raise ValueError(f"a {self.refresh} table needs the column '{self.day_column}'")
        if self.refresh == "record" and not self.builder:
            raise ValueError("a record table needs a 'builder'")
        named = [*self.key, *(check.column for check in self.checks if check.column)]
        if unknown := [name for name in named if name not in self.columns]:
            raise ValueError(f"'{unknown[0]}' is not one of the table's columns")
        return self
