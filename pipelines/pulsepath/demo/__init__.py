"""A synthetic exercise app, as the raw files and the config that its team would have."""

from pulsepath.demo.app import write_app
from pulsepath.demo.feeds import arrival_day

__all__ = ["arrival_day", "write_app"]
