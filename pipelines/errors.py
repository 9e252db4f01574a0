"""Failures that a person can act on. Each message names the cause and, where there is one, the next step."""


class PancanError(Exception):
    """Shown as one line, without a traceback."""


class InputError(PancanError):
    """A file is malformed, ambiguous or past a limit."""


class SourceError(PancanError):
    """A service did not deliver what it listed. Trying again later can help."""


class DataRejectedError(PancanError):
    """A release arrived whole but is not fit to train on."""
