"""Bringing tables up to date: what is stale, how it is rebuilt, and where the work runs."""
