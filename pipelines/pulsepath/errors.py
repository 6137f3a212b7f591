"""Errors that the user can act on. The CLI prints them as one line and exits with their status."""


class PulsepathError(Exception):
    """A run that could not finish."""

    exit_status = 1


class ConfigError(PulsepathError):
    """A mistake in the config, a table declaration or the command line."""

    exit_status = 2


class InputError(PulsepathError):
    """A source file that cannot be taken in."""


class CheckError(PulsepathError):
    """A table that failed a check."""


class LakeError(PulsepathError):
    """A lake that cannot be read or written as it stands."""


class LakeBusyError(LakeError):
    """Another writer holds the lake, or published first. Trying again later can succeed."""
