"""The Colab notebook. Its template is a script, with a line `# %%` above each cell."""

import json
import re
from typing import Any

from .pages import HandoutAssignment, render


def notebook(units: list[HandoutAssignment], top: str, zip_name: str) -> str:
    script = render("colab.py", units=units, top=top, zip_name=zip_name)
    pieces = re.split(r"^# %% ?(markdown)?\n", script, flags=re.M)[1:]
    cells = []
    for number, (kind, source) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        cell: dict[str, Any] = {"id": f"cell-{number}", "cell_type": kind or "code", "metadata": {}}
        cell |= {} if kind else {"execution_count": None, "outputs": []}
        cells.append(cell | {"source": source.strip().splitlines(keepends=True)})
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}, indent=1) + "\n"
