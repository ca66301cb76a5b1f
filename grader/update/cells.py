"""Notebooks as lists of cells: to make one, and to merge a student's with a newer one."""

import json
import re
from collections.abc import Callable
from typing import Any

from .merging import merge

Cell = dict[str, Any]
BREAK = "\0"  # before a cell's type, on a line of its own, in the text that is merged


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


def make_cell(kind: str, source: str) -> Cell:
    unrun: Cell = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {}, **unrun, "source": source.splitlines(keepends=True)}


def encode(notebook: dict[str, Any], cells: list[Cell]) -> str:
    numbered = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)]
    return json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5, "cells": numbered}, indent=1) + "\n"


def merge_notebooks(original: str, mine: str, new: str, refresh: Callable[[str], str]) -> str:
    """Cells that don't change keep their output. `refresh` has the last word on each cell's source."""
    notebook = json.loads(mine)
    kept = {(cell["cell_type"], source_of(cell)): cell for cell in notebook["cells"]}
    merged = merge(_as_text(original), _as_text(mine), _as_text(new))
    pieces = re.split(f"^{BREAK}(\\w+)\n", merged, flags=re.M)
    wanted = [("raw", pieces[0])] * bool(pieces[0]) + list(zip(pieces[1::2], pieces[2::2], strict=True))
    sources = [(kind, refresh(source.removesuffix("\n"))) for kind, source in wanted]
    return encode(notebook, [kept.get(each) or make_cell(*each) for each in sources])


def _as_text(notebook: str) -> str:
    return "".join(f"{BREAK}{cell['cell_type']}\n{source_of(cell)}\n" for cell in json.loads(notebook)["cells"])
