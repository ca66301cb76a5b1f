"""The instructor's commands. The handout leaves this package out, and nothing else in the grader imports it."""


class StaffError(Exception):
    """A command could not do its job. The message is one line, with the cause and the cure."""
