"""Errors for problems that the person at the terminal can fix."""


class UserError(ValueError):
    """Bad input. Commands print its one line in place of a traceback."""


class DataError(UserError):
    """The data is missing or unusable. The message is one line, with the cause and the cure."""


class OtherData(UserError):
    """The weights are sound, but were made for other data."""


class OtherModel(UserError):
    """The weights are sound, but don't fit the model's code."""
