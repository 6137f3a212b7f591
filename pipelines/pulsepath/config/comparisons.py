"""Breakdowns, experiments and releases."""

from datetime import date

from pulsepath.config.section import Section

Breakdowns = list[str | tuple[str, str]]
Releases = dict[str, date]


class Experiment(Section):
    """A randomised test, whose arms are the values of an attribute."""

    attribute: str
    """The attribute that holds each user's arm."""
    control: str
    """The arm that the others are compared with."""


class ComparisonSettings(Section):
    """What breakdowns, experiments and releases share."""
