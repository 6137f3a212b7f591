"""Grouping events into sessions."""
