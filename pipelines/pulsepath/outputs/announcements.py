"""Announcing each list once. The record of that is outside the versioned tables, so a rollback cannot undo it."""

import hashlib
import re
from contextlib import suppress
from datetime import date, timedelta

from pydantic import BaseModel, ValidationError

from pulsepath.engine.draft import today
from pulsepath.errors import PulsepathError
from pulsepath.lake.store import Store
from pulsepath.outputs.channels import deliver, describe
from pulsepath.outputs.lists import CONTACTS, REVIEWS, DailyList
from pulsepath.outputs.published import Published, Row
from pulsepath.outputs.records import Record

_LISTS = (CONTACTS, REVIEWS)


class Delivery(BaseModel):
    day: date
    sent: list[str] = []
    """Digests of the destinations, as the config spells them, that have the message."""
    problems: list[str] = []
    """Why the others did not get it at the last attempt."""
    attempts: int = 0
    given_up: bool = False


class NotAnnouncedError(PulsepathError):
    """The deliveries' own records have the details."""


def announce(lake: Published, record: Record) -> list[str]:
    """Tells of every recent list that has not got through, whichever run published it."""
    notes, problems = [], []
    oldest = _oldest(lake)
    for kind in _LISTS:
        retries = {delivery.day for delivery in _failures(lake, kind) if not delivery.given_up}
        for day in sorted({*retries, *_unannounced(lake, kind, oldest)}):
            delivery, rows = _load(lake.store, kind, day), kind.rows(lake, day)
            if day >= oldest and rows:
                notes += _attempt(lake, kind, delivery, rows)
                problems += [f"{kind.title} of {day} to {problem}" for problem in delivery.problems]
            elif day in retries:
                _save(lake.store, kind, delivery.model_copy(update={"given_up": True}))
                notes.append(f"gave up announcing {kind.title} of {day}, which is out of date")
    if problems:
        raise NotAnnouncedError(f"could not announce {'; '.join(problems)}")
    return notes


def failed_deliveries(lake: Published) -> list[str]:
    """A line for each failure that no later success has made moot."""
    return [
        f"{kind.title} of {delivery.day} was not announced to {problem} "
        f"(attempts: {delivery.attempts}; {'given up' if delivery.given_up else 'the next run tries again'})"
        for kind in _LISTS
        for delivery in _failures(lake, kind)
        for problem in delivery.problems
    ]


def _oldest(lake: Published) -> date:
    return today(lake.config) - timedelta(days=lake.config.alerts.max_age_days)


def _unannounced(lake: Published, kind: DailyList, oldest: date) -> list[date]:
    """The latest day told of is among them, as a destination may have been added since."""
    if not (lake.config.alerts.destinations and lake.has(kind.table)):
        return []
    first = max([oldest, *_delivery_days(lake.store, kind)])
    return [day for day in kind.days(lake) if first <= day < today(lake.config)]


def _attempt(lake: Published, kind: DailyList, delivery: Delivery, rows: list[Row]) -> list[str]:
    destinations = lake.config.alerts.destinations
    digests = {hashlib.sha256(url.encode()).hexdigest()[:8]: url for url in destinations}
    waiting = {digest: url for digest, url in digests.items() if digest not in delivery.sent}
    if not (waiting or delivery.problems):
        return []
    delivery.attempts += 1
    problems: list[str] = []
    for digest, url in waiting.items():
        position = destinations.index(url)
        # Saved first, so that a crash leaves a failure to retry, and no earlier success is forgotten.
        delivery.problems = [*problems, describe(position, "the run was interrupted")]
        _save(lake.store, kind, delivery)
        if problem := deliver(url, *kind.message(lake, delivery.day, rows)):
            problems.append(describe(position, problem))
        else:
            delivery.sent.append(digest)
    delivery.problems = problems
    _save(lake.store, kind, delivery)
    return [
        f"announced {kind.title} of {delivery.day} to {len(digests) - len(problems)} of {len(digests)} destinations"
    ]


def _failures(lake: Published, kind: DailyList) -> list[Delivery]:
    """Oldest first. Those that are out of date count only until a later list gets through."""
    failures, recovered = [], False
    for day in reversed(_delivery_days(lake.store, kind)):
        delivery = _load(lake.store, kind, day)
        if recovered and (delivery.given_up or day < _oldest(lake)):
            break
        if delivery.problems:
            failures.append(delivery)
        recovered |= not delivery.problems
    return failures[::-1]


def _delivery_days(store: Store, kind: DailyList) -> list[date]:
    names = (re.fullmatch(rf"{kind.deliveries}/([\d-]{{10}})\.json", name) for name in store.names(kind.deliveries))
    return [date.fromisoformat(found[1]) for found in names if found]


def _load(store: Store, kind: DailyList, day: date) -> Delivery:
    with suppress(ValidationError):  # a damaged record costs a repeated message, and no more
        return Delivery.model_validate_json(store.read(f"{kind.deliveries}/{day}.json") or "")
    return Delivery(day=day)


def _save(store: Store, kind: DailyList, delivery: Delivery) -> None:
    store.write(f"{kind.deliveries}/{delivery.day}.json", delivery.model_dump_json().encode())
