"""The pages that name people: one person's, and the day's work for ops and coaches."""

from pulsepath.report.private.person import SECTION as PERSON
from pulsepath.report.private.worklist import CONTACT, REVIEW

WORKLIST = [CONTACT, REVIEW, PERSON]

__all__ = ["PERSON", "WORKLIST"]
