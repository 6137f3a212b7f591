"""The report's sections, in order."""

from pulsepath.report import churn, engagement, goals, navigation, overview, person, quality
from pulsepath.report.blocks import Section

SECTIONS = [
    Section("Navigation", "How people move through the app, and the types of session they have.", navigation.blocks),
    Section("Overview", "What changed, who is active, and who stays.", overview.blocks),
    Section("Engagement", "How often people come back, and when a silence is unusual.", engagement.blocks),
    Section("Churn", "How long people stay, who is about to leave, and how well that is predicted.", churn.blocks),
    Section("Goals", "How much people exercise, and the goals they get next.", goals.blocks),
    Section("Data quality", "Whether the figures can be trusted.", quality.blocks),
]
"""Aggregates only: this report gets passed around."""

USER_SECTIONS = [
    Section("Engagement", "This person’s rhythm, and where they stand now.", person.engagement_blocks),
    Section("Churn", "How long they are likely to stay.", person.churn_blocks),
    Section("Goals", "Their exercise, and each goal with its reason.", person.goal_blocks),
    Section("Navigation", "The types of session that this person has.", navigation.user_blocks),
]
