"""The errors that callers are expected to handle."""


class InputError(ValueError):
    """The input cannot be used. The message is one line: what is wrong, and what to do."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
