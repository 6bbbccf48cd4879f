"""Failures that a person can act on. Each message gives the cause and the fix."""


class LapseError(Exception):
    """The work failed."""

    exit_code = 1


class BadInput(LapseError):
    """A setting, file, name or address is wrong."""

    exit_code = 2


class Stopped(BaseException):
    """The person asked to stop. Like Ctrl-C, it passes through `except Exception`."""
