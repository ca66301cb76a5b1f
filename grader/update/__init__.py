"""Takes a newer handout into a student's folder. It needs no library, so it works before requirements are installed."""


class UpdateError(Exception):
    """Nothing was changed. The message is one line, with the cause and the cure."""
