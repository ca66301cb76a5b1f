"""The error for a problem that the person at the terminal can mend."""


class UserError(ValueError):
    """Bad input. Commands print its one line in place of a traceback."""


class OtherData(UserError):
    """The weights are sound, but were made for other data."""
