"""Settings of the databases that the published tables are copied to."""

from pydantic import Field

from pulsepath.config.section import Section

RAW_SIZED = frozenset({"events", "heart_rate", "step_counts", "source_rows", "rejected_rows", "user_days"})


class Destination(Section):
    """A database that holds a copy of the published tables, brought up to date after each publish."""

    url: str = Field(min_length=1, repr=False)
    """A SQLAlchemy URL, such as `"${WAREHOUSE}"`, `"postgresql://me:${PASSWORD}@host/db"` or `"sqlite:///out.db"`."""
    tables: list[str] | None = None
    """By default, every public table but the raw-sized ones: `events`, `heart_rate`, `step_counts`, `source_rows`,
    `rejected_rows` and `user_days`."""
    schema_name: str | None = Field(default=None, alias="schema", min_length=1)
    """The schema that the tables go in, created if need be. By default, the connection's own."""
