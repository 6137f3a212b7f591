"""The checks of every table, as Great Expectations suites that a user can open."""

from pulsepath.checks.export import suite_files
from pulsepath.engine.staging import digest
from pulsepath.outputs.files import Export, keep_in_step
from pulsepath.outputs.published import Published
from pulsepath.outputs.records import Record

SUITES = "exports/expectations"


def export_suites(lake: Published, record: Record) -> list[str]:
    files = {f"{SUITES}/{name}": content for name, content in suite_files(lake.catalog).items()}
    changed = keep_in_step(lake.store, record, f"{SUITES}/.*", [Export(SUITES, digest(files), lambda: files)])
    return [f"the Great Expectations suites: {lake.place(SUITES)}"] if changed else []
