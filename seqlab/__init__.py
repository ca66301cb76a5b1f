"""The training library: a few calls inside your own loop. docs/training.md shows them.

    with seqlab.Run(settings, model, optimizer, evaluate, steps=1000, load=load_model) as run:
        for batch in run.batches(examples):
            run.log(loss=train_step(model, optimizer, batch))

Importing it, or `seqlab.data`, does not import torch: the grader's judge reads data with it too.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import OtherData, UserError

if TYPE_CHECKING:
    from .checkpoint import save
    from .command import Command
    from .console import answer_lines, format_metrics, printable
    from .flags import flag
    from .health import Health
    from .run import Run
    from .settings import Assignment, Settings, load

_HOMES = {
    "Assignment": "settings",
    "Command": "command",
    "Health": "health",
    "Run": "run",
    "Settings": "settings",
    "answer_lines": "console",
    "flag": "flags",
    "format_metrics": "console",
    "load": "settings",
    "printable": "console",
    "save": "checkpoint",
}
__all__ = [
    "Assignment",
    "Command",
    "Health",
    "OtherData",
    "Run",
    "Settings",
    "UserError",
    "answer_lines",
    "flag",
    "format_metrics",
    "load",
    "printable",
    "save",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
