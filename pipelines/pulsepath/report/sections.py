"""The report's sections, in order."""

from pulsepath.report import navigation
from pulsepath.report.blocks import Section

SECTIONS = [
    Section("Navigation", "How people move through the app, and the types of session they have.", navigation.blocks),
]
"""Aggregates only: this report gets passed around."""

USER_SECTIONS = [
    Section("Navigation", "The types of session that this person has.", navigation.user_blocks),
]
