"""The three kinds of page.

`problems` are those for which `pulsepath status` exits 1, in words that are safe to share. Without them a page still
tells of a failed run, and without a config it describes the default settings.
"""

from collections.abc import Sequence
from contextlib import suppress

import duckdb

from pulsepath.config import Config
from pulsepath.errors import LakeError
from pulsepath.lake.manifest import Manifest, published, read_manifest, versions
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import Store
from pulsepath.lake.views import select_table
from pulsepath.report.lake import Reader
from pulsepath.report.page import render
from pulsepath.report.privacy import Shareable
from pulsepath.report.private import PERSON, WORKLIST
from pulsepath.report.private.gate import Private, people_to_work_on, require_known
from pulsepath.report.reasons import failure
from pulsepath.report.sections import SECTIONS


def write_report(
    lake: Store, user_id: str | None = None, *, config: Config | None = None, problems: Sequence[str] = ()
) -> str:
    """The HTML of the shareable report on the published tables, or of one user's private page."""
    manifest = published(lake)
    with open_published(lake, manifest) as db:
        if user_id is not None:
            require_known(db, manifest, user_id)
        shareable = Shareable(db, manifest, _earlier_files(db, lake, manifest))
        gate = shareable if user_id is None else Private(shareable, manifest, [user_id])
        reader = Reader(db, gate, manifest, config or Config())
        alarms = [*map(shareable.vetted, problems or failure(reader))]
        return render(reader, SECTIONS if user_id is None else [PERSON], alarms, is_shareable=user_id is None)


def write_worklist(lake: Store, *, config: Config | None = None, problems: Sequence[str] = ()) -> str:
    """The HTML of the private page with the day's list, the goals to review, and the page of each person on them."""
    manifest = published(lake)
    with open_published(lake, manifest) as db:
        gate = Private(Shareable(db, manifest), manifest, people_to_work_on(db, manifest))
        reader = Reader(db, gate, manifest, config or Config())
        return render(reader, WORKLIST, problems or [*failure(reader)], is_shareable=False)


def _earlier_files(db: duckdb.DuckDBPyConnection, lake: Store, manifest: Manifest) -> str:
    """`source_files` in the last version before this night's, while that is kept and whole."""
    with suppress(LakeError, KeyError, ValueError, duckdb.Error):
        version = max(version for version in versions(lake) if version < manifest.night)
        files = select_table(lake, read_manifest(lake, version).tables["source_files"])
        db.execute(f"SELECT max(file_id), sum(rows_read), sum(rows_rejected) FROM ({files})").fetchall()
        return files
    return ""
