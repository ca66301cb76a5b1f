"""The instructor's commands. The handout leaves this package out, and nothing else in the grader imports it."""

INCOMPLETE = 3  # the exit status of a run that was done, but left some grades open


class StaffError(Exception):
    """A command could not do its job. The message is one line, with the cause and the cure."""
