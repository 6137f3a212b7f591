"""The daily list of people worth contacting: who is on it, its CSV, and word of it."""

from pulsepath.alerts.channels import notify
from pulsepath.alerts.delivery import failed_deliveries, send

__all__ = ["failed_deliveries", "notify", "send"]
