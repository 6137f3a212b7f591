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


class DamageError(LakeError):
    """A file of the lake is missing, or is not as it was written."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}; nothing was changed. Restore it from a backup, or run `pulsepath verify --repair`")


class LakeBusyError(LakeError):
    """Another writer holds the lake, or published first. Trying again later can succeed."""
