"""Writing every exported file again from the published tables."""

from datetime import date
from pathlib import PurePosixPath

from pulsepath.alerts.daily_list import read_list
from pulsepath.config import Config
from pulsepath.goals.export import export_goals
from pulsepath.lake.manifest import Manifest
from pulsepath.lake.store import Store
from pulsepath.outputs.reports import REPORT, save_report


def rewrite_exports(config: Config, store: Store, manifest: Manifest) -> None:
    """People's own pages are only deleted; they are written on request."""
    exported = store.names("exports")
    for name in exported:
        store.delete(name)
    if manifest.day is None:
        return
    export_goals(store, manifest.day)
    for path in map(PurePosixPath, exported):
        if path.parent.name == "churn_alerts" and (listed := read_list(store, date.fromisoformat(path.stem))):
            listed.export(store)
    if REPORT in exported:
        save_report(store)
