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
    holds_ids: bool | None = None
    """Whether erasure and exclusion look for people here. In a project's table they do so unless told otherwise in any
    text, and any whole number whose name ends in `id`, but for names that pulsepath uses for something else."""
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
    reconciles: bool = False
    """The query squares the table's rows with an upstream table's, so it fails if rows are missing."""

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
    """The tables that a builder reads. Those of a query, a `since.sql` or a check are found without this."""
    upstream_if: dict[str, str] = {}
    """Tables that a builder reads, and so waits for, only while a config key is true."""
    previous: list[str] = []
    """Other tables that a builder reads as last published, as `published.NAME`. Its own is always there."""
    may_be_empty: str = ""
    """Why the table can rightly have no rows. A public table of ours has this, or a check that `reconciles`."""
    step: str = "publish"
    """For a project's table. Ours have their step and `internal` from their place in sql/."""
    refresh: Literal["snapshot", "history", "daily", "record", "view"] = "snapshot"
    day_column: str = "day"
    affects_from: str = ""
    """For a snapshot: the column that holds the first day on which a row matters to the tables downstream."""
    sharded: bool = False
    builder: str = ""
    """`module:function` that writes the table, where there is no query.sql."""
    settings: list[str] = []
    """Config keys that a builder reads without naming them as `config.SECTION`, which is found without this."""
    revision: int = 1
    """Raise it to have the table rebuilt for a reason that its SQL, code and files do not show."""
    internal: bool = False
    """Working state: published in the schema `internal`, and free to change between releases."""
    issued: bool = False
    """Given to people, so its rows cannot be deleted, and a rollback keeps them."""
    erased_by: list[str] = []
    """SQL for further values, beside its ids, by which an erasure knows a row."""
    lists_excluded: bool = False
    """The engine keeps the people that it lists out of every public table."""
    protects_people: bool = False
    """It holds people back, so it stays in force through a rollback or new settings, until it is built again."""
    holds_models: bool = False
    """Fitted to people's data, so an erasure empties it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.refresh != "view" and not (self.key or self.checks):
            raise ValueError("a table needs a 'key' or at least one check")
        if self.refresh == "view" and self.builder:
            raise ValueError("a view is a query; it takes no 'builder'")
        if self.refresh in ("history", "daily") and self.day_column not in self.columns:
            raise ValueError(f"a {self.refresh} table needs the column '{self.day_column}'")
        if self.refresh == "record" and not self.builder:
            raise ValueError("a record table needs a 'builder'")
        named = filter(None, [*self.key, self.affects_from, *(check.column for check in self.checks)])
        if unknown := [name for name in named if name not in self.columns]:
            raise ValueError(f"'{unknown[0]}' is not one of the table's columns")
        return self
