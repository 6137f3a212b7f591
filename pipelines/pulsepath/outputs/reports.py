"""Where reports are kept."""

import os
from pathlib import Path

from pulsepath.lake.erasure import salted_hash
from pulsepath.lake.manifest import Manifest, published
from pulsepath.lake.store import Store

REPORT = "exports/report.html"
_REPORTED_VERSION = "exports/.report-version"


def report_is_current(store: Store, manifest: Manifest) -> bool:
    return store.read(_REPORTED_VERSION) == manifest.id.encode()


def save_report(store: Store, user_id: str | None = None, output: Path | None = None) -> str:
    """Returns where it went. A person's page stays inside the lake by default, where an erasure reaches it."""
    from pulsepath.report import write_report

    manifest = published(store)
    page = write_report(store, user_id).encode()
    if output:
        with os.fdopen(
            os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600 if user_id else 0o666), "wb"
        ) as file:
            file.write(page)
        return str(output)
    name = f"exports/users/{salted_hash(manifest.salt, user_id)[:16]}.html" if user_id else REPORT
    store.write(name, page)
    if not user_id:
        store.write(_REPORTED_VERSION, manifest.id.encode())
    return f"{store.location}/{name}"
