"""Inside the child: an exception, put in the words that a student needs."""

import traceback
from pathlib import Path

from .rules import RuleBroken
from .submitted import PACKAGE, Unusable


def describe(error: BaseException, folder: Path) -> dict[str, str]:
    """Plain data: the `kind` of fault, a one-line `message`, `where` in the student's code, and a `traceback`."""
    package = folder / PACKAGE
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if package in Path(frame.filename).parents]
    place = (frames[-1].filename, frames[-1].lineno) if frames else None
    if isinstance(error, SyntaxError) and error.filename:
        place = (error.filename, error.lineno)
    kind, message = _explain(error)
    if "there are no weights" in message:  # no line of code is to blame
        place = None
    # torch raises it too, as for an operation on the wrong type of tensor.
    if isinstance(error, NotImplementedError) and frames and "NotImplementedError" in (frames[-1].line or ""):
        text = " ".join(str(error).split())
        kind, message = "unwritten", text if "not written yet" in text else f"{frames[-1].name} is not written yet"
    trace = "".join([*traceback.StackSummary.from_list(frames).format(), *traceback.format_exception_only(error)])

    def tidy(text: str) -> str:
        return text.replace(f"{folder.as_posix()}/", "").replace(f"{folder}\\", "")

    where = f"{Path(place[0]).as_posix()}:{place[1]}" if place else ""
    return {"kind": kind, "message": tidy(message)[:600], "where": tidy(where), "traceback": tidy(trace)[-4000:]}


def _explain(error: BaseException) -> tuple[str, str]:
    text = " ".join(str(error).split())
    cause = error.__cause__ or error.__context__
    if isinstance(cause, Unusable | RuleBroken):  # wrapped on its way up, as by urllib
        return _explain(cause)
    if isinstance(error, RuleBroken):
        return "rule", text
    if isinstance(error, SystemExit):
        return "rule", "the grader's rules forbid exit() and sys.exit(): return or raise instead"
    if isinstance(error, MemoryError) or "can't allocate memory" in text or "not enough memory" in text:
        return "limit", "it went over the memory limit"
    if isinstance(error, RecursionError):
        return "limit", "it went over the recursion limit: a function calls itself without end"
    if isinstance(error, PermissionError):
        return "rule", f"the grader's rules forbid this ({text})"
    if isinstance(error, SyntaxError):
        return "unusable", f"there is a syntax error ({error.msg}): mend it, then grade again"
    if isinstance(error, ModuleNotFoundError) and error.name and not error.name.startswith(PACKAGE):
        return "unusable", (
            f"it imports {error.name}, which the grader doesn't have: use the libraries that the handout lists, "
            "and import your own files as `from .file import name`"
        )
    if isinstance(error, FileNotFoundError) and str(error.filename).endswith((".th", ".pt", ".pth")):
        return "unusable", f"there are no weights at {error.filename}: train the model first"
    if "in loading state_dict" in text:
        return "unusable", f"the weights don't fit the model as it is now: train it again ({text[:300]})"
    if isinstance(error, Unusable) or type(error).__name__ == "UserError":
        return "unusable", text
    return "exception", f"it raised {type(error).__name__}{f': {text}' if text else ''}"
