"""The errors with which the worker turns a target down during start-up."""


class UnusableTargetError(Exception):
    """Its message says what to do about it."""


class ImportFileError(Exception):
    """One of the user's --import files failed, or an option names something that the target lacks."""
