"""A table's SQL for a person to read."""

import re
from datetime import timedelta

from pulsepath.config import Config
from pulsepath.config.strict import suggestion
from pulsepath.engine.draft import today
from pulsepath.errors import ConfigError
from pulsepath.lake.manifest import BEGINNING, latest
from pulsepath.lake.store import open_store
from pulsepath.tables.catalog import load_catalog
from pulsepath.tables.templates import render, template_path


def rendered_sql(config: Config, name: str) -> str:
    """The query as a full rebuild for the published day would run it. A builder's SQL is shown as written."""
    catalog = load_catalog(config)
    if name not in catalog.tables:
        raise ConfigError(f"there is no table '{name}'{suggestion(name, catalog.tables)}")
    table, unit = catalog.tables[name], catalog.unit_of(name)
    if table.builder:
        files = {file: path.read_text(encoding="utf-8") for file in unit.templates if (path := template_path(file))}
        reads = ", ".join(unit.upstream) or "the sources"
        heading = f"-- {name} is built in Python, by {table.builder}, from {reads}."
        return "\n\n".join([heading, *(f"-- {file}\n{files[file].strip()}" for file in sorted(files))])
    day = latest(open_store(config.lake_location)).day or today(config) - timedelta(days=1)
    query = render(table.query, config=config, day=day, since=BEGINNING, shard=0, shards=1)
    return re.sub(r"\n\s*\n+", "\n\n", table.with_full_paths(query, config))
