"""Errors for problems that the person at the terminal can fix."""


class UserError(ValueError):
    """Bad input. Commands print its one line in place of a traceback."""


class DataError(UserError):
    """The data is missing or unusable. The message is one line, with the cause and the cure."""
