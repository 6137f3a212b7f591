"""Copies of the published tables in a team's own databases. SQLAlchemy is imported only if the config has any."""
