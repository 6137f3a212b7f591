"""The sections of the shareable report, in order."""

from pulsepath.report.sections import (
    churn,
    contact,
    engagement,
    experiments,
    goals,
    navigation,
    overview,
    quality,
    releases,
)

SECTIONS = [
    overview.SECTION,
    navigation.SECTION,
    engagement.SECTION,
    churn.SECTION,
    contact.SECTION,
    goals.SECTION,
    experiments.SECTION,
    releases.SECTION,
    quality.SECTION,
]
