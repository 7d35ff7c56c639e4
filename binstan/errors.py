"""The errors that binstan raises on purpose. The command line prints them without a traceback."""


class BinstanError(Exception):
    """The problem, then the remedy."""


class InputError(BinstanError, ValueError):
    """A table, option or Stan file that the user must correct."""


class SetupError(BinstanError, RuntimeError):
    """CmdStan or its compiler is missing or broken."""


class FitError(BinstanError, RuntimeError):
    """Stan ran, but gave no result."""
