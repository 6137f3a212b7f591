"""What came of a step."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from pulsepath.engine.audit import CheckResult


class StepResult(BaseModel):
    step: str
    status: Literal["built", "unchanged", "skipped", "failed"] = "unchanged"
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    seconds: float = 0
    check_seconds: float = 0
    rows: int = 0
    notes: list[str] = []
    warnings: list[str] = []
    checks: list[CheckResult] = []
    error: str | None = None

    def add(self, part: StepResult) -> None:
        self.status = "built" if part.status == "built" else self.status
        self.rows += part.rows
        self.check_seconds += part.check_seconds
        self.checks += part.checks
        self.notes += part.notes
        self.warnings += part.warnings
