"""What a page is made of: sections of cards, each a function from the lake to a body that assets/cards.js draws."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Protocol

import duckdb

from pulsepath.report.lake import NoData, Reader, Subject
from pulsepath.report.wording import chance

Plain = dict[str, Any]
Sentences = Callable[[Reader], Iterable[str]]
OUTDATED = "This needs tables that the lake does not have yet. The next full “pulsepath run” builds them."


class Body(Protocol):
    def plain(self, lake: Reader) -> Plain:
        """As the page's script takes it: a `kind` with its data, or `why` there is nothing."""


@dataclass(frozen=True)
class Findings:
    """What a section comes to. A topic without sentences is left out."""

    topics: Mapping[str, Sentences]
    if_empty: str = "There is too little history to say anything yet."

    def plain(self, lake: Reader) -> Plain:
        topics = []
        for topic, sentences in self.topics.items():
            text, texts = lake.for_each_subject(partial(_paragraph, sentences))
            topics.append({"topic": topic} | ({"texts": texts} if texts else {"text": text}))
        return {"kind": "findings", "topics": topics, "if_empty": self.if_empty}


@dataclass(frozen=True)
class Figures:
    """Headline figures, each a label and its value."""

    items: Sequence[tuple[str, str]]

    def plain(self, lake: Reader) -> Plain:
        return {"kind": "figures", "items": self.items}


@dataclass(frozen=True)
class Counts:
    """Headline counts by day, of which the page shows the last in the dates chosen."""

    days: Sequence[date]
    counts: Mapping[str, Sequence[float | None]]
    unobserved: Sequence[date]
    """The days whose counts are only lower bounds."""

    def plain(self, lake: Reader) -> Plain:
        return {"kind": "counts", "days": self.days, "counts": self.counts, "unobserved": self.unobserved}


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, str]
    """Each heading with a number's format, such as `,d`, or one of `text`, `prose`, `date`, `risk`, `shaded` and
    `outcome`. A table that starts with a date follows the dates chosen. A cell that is a Subject links to it."""
    rows: Sequence[Sequence[object]]
    if_empty: str
    compares: bool = False
    """Whether the subject's rows are set beside those of everyone, and of the rest of its breakdown."""
    note: str = ""

    def plain(self, lake: Reader) -> Plain:
        kinds = [spec if spec in _KINDS else "number" for spec in self.columns.values()]
        return {
            "kind": "table",
            "columns": [{"heading": heading, "kind": kind} for heading, kind in zip(self.columns, kinds, strict=True)],
            "rows": [[*map(_cell, row, self.columns.values(), strict=True)] for row in self.rows],
            "if_empty": self.if_empty,
            "compares": self.compares,
            "note": self.note,
        }


_KINDS = ("text", "prose", "date", "shaded", "outcome")


def _cell(value: Any, spec: str) -> object:
    if value is None:
        return "–"
    if isinstance(value, Subject):
        return {"text": value.name, "key": value.key}
    if spec == "risk":
        return chance(value)
    if spec == "shaded":
        return f"{value:.0%}"
    return str(value) if spec in _KINDS or isinstance(value, str) else format(value, spec)


@dataclass(frozen=True)
class Card:
    title: str
    how_to_read: str
    body: Callable[[Reader], Body]
    wide: bool = False
    template: str = ""
    """Markup of its own, under assets/."""

    def plain(self, lake: Reader) -> Plain:
        body, views = lake.for_each_subject(self._view)
        return {"title": self.title} | ({"views": views} if views else {"body": body})

    def _view(self, lake: Reader) -> Plain:
        try:
            return self.body(lake).plain(lake)
        except NoData as reason:
            return {"why": str(reason)}
        except duckdb.BinderException, duckdb.CatalogException:  # an earlier release wrote the lake
            return {"why": OUTDATED}


def card(
    title: str, how_to_read: str = "", *, wide: bool = False, template: str = ""
) -> Callable[[Callable[[Reader], Body]], Card]:
    return lambda body: Card(title, how_to_read, body, wide, template)


def _paragraph(sentences: Sentences, lake: Reader) -> str:
    try:
        return " ".join(sentences(lake))
    except NoData as reason:
        return str(reason)
    except duckdb.BinderException, duckdb.CatalogException:
        return OUTDATED


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    summary: str
    cards: Sequence[Card]
    requires: Callable[[Reader], None] = lambda lake: None
    """Raises NoData where none of the cards would have anything."""
    is_controlled: bool = True
    """Whether the choice of subject and dates is offered."""

    def id_of(self, card: Card) -> str:
        return f"{self.id}-{card.body.__name__.replace('_', '-')}"
