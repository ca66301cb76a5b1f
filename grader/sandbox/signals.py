"""What a probe or a stand-in model raises, with a whole explanation for the student."""


class Unusable(Exception):
    """The submission has not got what the call needs. `cause` says why, if that is certain."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Runaway(BaseException):
    """A stand-in model was asked far more often than the job needs. `except Exception` does not catch it."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause
