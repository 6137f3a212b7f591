"""What a run says when it is done."""

from pulsepath.lake.store import Store
from pulsepath.nightly import Outcome
from pulsepath.outputs.reports import REPORT, WORKLIST
from pulsepath.steps import BUILD_STEPS

_HEADLINE_TABLES = ("events", "rejected_rows", "sessions", "churn_risk", "churn_alerts", "goals")


def closing_summary(store: Store, outcome: Outcome, seconds: float) -> str:
    manifest, steps = outcome.manifest, outcome.steps
    if not outcome.changed:
        return f"Nothing new: version {manifest.version}, for {manifest.day}, stays published ({seconds:.1f} s)."
    passed = sum(check.passed for step in steps for check in step.checks)
    warnings = sum(len(step.warnings) for step in steps)
    rows = ", ".join(f"{name} {manifest.tables[name].rows:,}" for name in _HEADLINE_TABLES if name in manifest.tables)
    lines = [
        f"Published version {manifest.version}, for {manifest.day}, in {seconds:.1f} s: "
        f"{passed} checks passed, {warnings} warning(s).",
        f"Rows:    {rows}",
    ]
    if skipped := [step.step for step in steps if step.status == "skipped" and step.step in BUILD_STEPS]:
        lines.append(f"Skipped: {', '.join(skipped)} (no input)")
    lines.append(f"Lake:    {store.location}")
    if any(step.step == "report" for step in steps):
        lines.append(f"Report:  {store.location}/{REPORT}")
        lines.append(f"Today:   {store.location}/{WORKLIST} (private)")
    return "\n".join(lines)
