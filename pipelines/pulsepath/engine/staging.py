"""Steps' results wait here for the publish, so that each step can run in a process of its own."""

import hashlib

from pydantic import BaseModel, Field

from pulsepath.engine.draft import Draft, Period
from pulsepath.engine.results import StepResult
from pulsepath.lake.manifest import Manifest, TableState, token


class Staged(BaseModel):
    id: str = Field(default_factory=token)
    inputs: str
    """Identifies the config, request and earlier results that this one was built on."""
    result: StepResult
    period: Period
    shards: int
    tables: dict[str, TableState]
    previous: dict[str, TableState]
    """Both hold only the tables that the step changed."""

    def apply_to(self, draft: Draft) -> None:
        draft.period, draft.shards = self.period, self.shards
        tables, previous = draft.tables | self.tables, draft.previous | self.previous
        draft.tables = {name: tables[name] for name in draft.catalog.tables}
        draft.previous = {name: previous[name] for name in draft.catalog.tables}


def run_folder(base: Manifest, run_key: str) -> str:
    """A run is tied to the version that it builds on: if another publishes first, it starts again elsewhere."""
    return f"data/{base.data_version:08d}-{digest(run_key)[:8]}"


def load_staged(draft: Draft, step: str, inputs: str) -> Staged | None:
    content = draft.store.read(f"{draft.folder}/{step}.json")
    staged = Staged.model_validate_json(content) if content else None
    return staged if staged and staged.inputs == inputs else None


def save_staged(draft: Draft, staged: Staged) -> None:
    draft.store.write(f"{draft.folder}/{staged.result.step}.json", staged.model_dump_json().encode())


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
