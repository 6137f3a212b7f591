"""Announcing each list once. The record of that is outside the versioned tables, so a rollback cannot undo it."""

import hashlib
from datetime import date, timedelta
from pathlib import PurePosixPath

from pydantic import BaseModel

from pulsepath.alerts.channels import deliver, describe
from pulsepath.alerts.daily_list import DailyList, read_list
from pulsepath.config import Config
from pulsepath.engine.draft import today
from pulsepath.errors import PulsepathError
from pulsepath.lake.announcements import FOLDER
from pulsepath.lake.store import Store


class Delivery(BaseModel):
    day: date
    sent: list[str] = []
    """Digests of the destinations, as the config spells them, that have the message."""
    problems: list[str] = []
    """Why the others did not get it at the last attempt."""
    attempts: int = 0
    given_up: bool = False


def send(config: Config, lake: Store, day: date, notify: bool) -> list[str]:
    """Exports the day's list and, if `notify`, announces it and retries earlier failures. Returns notes."""
    listed, notes = read_list(lake, day), []
    if listed and listed.basis == "feed_down":
        return ["no list and no notification, as the events feed is silent or low"]
    if listed:
        listed.export(lake)
        notes.append(f"{len(listed.rows)} to contact: {lake.location}/{listed.file}")
    if not notify:
        return notes

    oldest = today(config) - timedelta(days=config.alerts.max_age_days)
    with lake.lock("deliveries", wait=True):
        days = _delivery_days(lake)
        due = [delivery for delivery in _failures(lake) if not delivery.given_up]
        if listed and listed.rows and config.alerts.destinations and day not in [delivery.day for delivery in due]:
            if day < max([oldest, *days]):
                notes.append(f"no notification, as {day} is an old date")
            else:
                due.append(_load(lake, day))
        problems = []
        for delivery in due:
            its_list = listed if delivery.day == day else read_list(lake, delivery.day)
            if delivery.day < oldest or not (its_list and its_list.rows):
                _save(lake, delivery.model_copy(update={"given_up": True}))
                notes.append(f"gave up announcing the list of {delivery.day}, which is out of date")
                continue
            notes += _attempt(config, lake, delivery, its_list)
            problems += [f"the list of {delivery.day} to {problem}" for problem in delivery.problems]
    if problems:
        raise PulsepathError(f"could not announce {'; '.join(problems)}. It is published, and the next run tries again")
    return notes


def failed_deliveries(lake: Store) -> list[str]:
    """A line for each failure that no later success has made moot."""
    return [
        f"the list of {delivery.day} was not announced to {problem} "
        f"(attempts: {delivery.attempts}; {'given up' if delivery.given_up else 'the next run tries again'})"
        for delivery in _failures(lake)
        for problem in delivery.problems
    ]


def _attempt(config: Config, lake: Store, delivery: Delivery, listed: DailyList) -> list[str]:
    digests = {hashlib.sha256(url.encode()).hexdigest()[:8]: url for url in config.alerts.destinations}
    waiting = {digest: url for digest, url in digests.items() if digest not in delivery.sent}
    if not (waiting or delivery.problems):
        return []
    delivery.attempts += 1
    problems: list[str] = []
    for digest, url in waiting.items():
        position = config.alerts.destinations.index(url)
        # Saved first, so that a crash leaves a failure to retry, and no earlier success is forgotten.
        delivery.problems = [*problems, describe(position, "the run was interrupted")]
        _save(lake, delivery)
        if problem := deliver(url, *listed.message(lake, config.alerts.include_user_ids)):
            problems.append(describe(position, problem))
        else:
            delivery.sent.append(digest)
    delivery.problems = problems
    _save(lake, delivery)
    return [f"announced the list of {delivery.day} to {len(delivery.sent)} of {len(digests)} destinations"]


def _failures(lake: Store) -> list[Delivery]:
    """Oldest first. Those given up count only until a later list gets through."""
    failures, recovered = [], False
    for day in reversed(_delivery_days(lake)):
        delivery = _load(lake, day)
        if delivery.given_up and recovered:
            break
        if delivery.problems:
            failures.append(delivery)
        recovered |= not delivery.problems
    return failures[::-1]


def _delivery_days(lake: Store) -> list[date]:
    return [date.fromisoformat(PurePosixPath(name).stem) for name in lake.names(FOLDER) if name.endswith(".json")]


def _load(lake: Store, day: date) -> Delivery:
    content = lake.read(f"{FOLDER}/{day}.json")
    return Delivery.model_validate_json(content) if content else Delivery(day=day)


def _save(lake: Store, delivery: Delivery) -> None:
    lake.write(f"{FOLDER}/{delivery.day}.json", delivery.model_dump_json().encode())
