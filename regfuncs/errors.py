"""The errors that regfuncs raises."""


class RegfuncsError(Exception):
    """The base of every error that regfuncs raises. The message names the cause and the remedy."""


class InputError(RegfuncsError, ValueError):
    """The data or the options cannot be used as given."""


class SetupError(RegfuncsError, RuntimeError):
    """The installation, or the order of imports, keeps regfuncs from working."""
