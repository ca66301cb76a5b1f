"""The libraries that a submission may import: the same at home and in class, whatever else is installed."""

import builtins
import sys
from typing import Any

# By the name to import, which is also the name to install.
LIBRARIES = (
    *("torch", "numpy", "sentencepiece", "matplotlib", "pandas", "tqdm", "tensorboard"),
    *("filelock", "jinja2", "psutil", "rich", "sacrebleu", "transformers"),
)
ALLOWED = {*LIBRARIES, *sys.stdlib_module_names, "mpl_toolkits", "typing_extensions", "homework", "tuned", "seqlab"}


def restrict_imports() -> None:
    """Make every other library look absent to the submission's own files."""
    original = builtins.__import__

    def checked(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        if not level and top not in ALLOWED and (globals or {}).get("__name__", "").partition(".")[0] == "homework":
            raise ModuleNotFoundError(f"No module named {top!r}", name=top)
        return original(name, globals, locals, fromlist, level)

    builtins.__import__ = checked
