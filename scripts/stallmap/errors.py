"""The error for input that a command cannot use."""


class InputError(Exception):
    """Its message names the file and the cause, and is all that the user sees."""
