"""Settings for running unattended."""

from pydantic import Field

from pulsepath.config.section import Section


class RetentionSettings(Section):
    """How long superseded versions of the lake are kept."""

    versions: int = Field(default=7, ge=1)
    """How many published versions `rollback` can choose from, the current one included."""
    hours: float = Field(default=24, ge=0)
    """A superseded version is kept at least this long, so that an open connection goes on working."""


class SparkSettings(Section):
    """The cluster behind `engine = "spark"`."""

    master: str = "local[*]"
    """The master's URL, such as `spark://host:7077`. Empty leaves it to Spark's own configuration."""
    conf: dict[str, str] = {}
    """Further Spark properties, such as `{ "spark.executor.cores" = "4" }`."""
