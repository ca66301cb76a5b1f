"""CPU time and memory on ten times the built-in data, under a memory cap: python -m benchmarks.tenfold [WORD]..."""

import argparse
import json
import random
import resource
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from seqlab.data.dictionary import TABLE, TRAINING, Table, read_entries
from seqlab.data.names import read_lists

from .measure import ROOT, Cost, python

TIMES = 10
BUILT_IN = ROOT / "data"


def more_names(folder: Path) -> None:
    """In each class, the start of one name with the end of another."""
    pick = random.Random(0).choice
    for label, names in read_lists(BUILT_IN / "names").items():
        made = (pick(names)[:4] + pick(names)[-4:] for _ in range(TIMES * len(names)))
        (folder / f"{label}.txt").write_text("\n".join(made), encoding="utf-8")


def copied(file: str, folder: Path, new_heads: bool) -> None:
    """Each copy of a definition has its words in another order."""
    rng, entries = random.Random(0), read_entries(BUILT_IN / "dictionary" / file)
    with (folder / file).open("w", encoding="utf-8") as out:
        for copy in range(TIMES):
            for head, text in entries:
                rng.shuffle(words := text.split())
                print(head + "_" * copy * new_heads, *words, file=out)


def more_definitions(folder: Path) -> None:
    for file in (TRAINING, "valid.tok"):
        copied(file, folder, new_heads=False)


def more_words(folder: Path) -> None:
    """With their definitions. The validation file stays, since scoring grows with its length times the words."""
    table = Table.load(BUILT_IN / "dictionary" / TABLE)
    heads = [word + "_" * copy for copy in range(TIMES) for word in table.words[: table.heads]]
    rolled = [np.roll(table.vectors[: table.heads], copy, axis=1) for copy in range(TIMES)]
    vectors = np.concatenate([*rolled, table.vectors[table.heads :]])
    counts = np.concatenate([table.counts[: table.heads] // (1 + copy) for copy in range(TIMES)])
    counts = np.concatenate([counts, table.counts[table.heads :]])
    Table(heads + table.words[table.heads :], vectors, counts, len(heads)).save(folder / TABLE)
    copied(TRAINING, folder, new_heads=True)
    shutil.copy(BUILT_IN / "dictionary/valid.tok", folder)


CASES: dict[str, tuple[str, Callable[[Path], None] | None]] = {
    "names, built-in": ("names", None),
    "names, 10 times the names": ("names", more_names),
    "dictionary, built-in": ("dictionary", None),
    "dictionary, 10 times the definitions": ("dictionary", more_definitions),
    "dictionary, 10 times the words": ("dictionary", more_words),
}


def grade(name: str, folder: Path, report: Path) -> Cost:
    cost = python("-m", "grader", "homework", "-a", name, "--data", folder, "--json", report)
    *_, training = json.loads(report.read_bytes())["assignments"][0]["parts"]
    if not training["metrics"]:
        raise SystemExit(f"the trained model was not scored: {training['checks'][-1]['message']}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tenfold", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", default=[""], help="only the rows with one of these")
    parser.add_argument("--cap", type=float, default=4, help="GB that each process may allocate")
    args = parser.parse_args()
    python("-m", "grader.datasets", "names", "dictionary")
    resource.setrlimit(resource.RLIMIT_DATA, (int(args.cap * 2**30),) * 2)  # every command inherits it
    print("| Data | Train for 20 steps | `--evaluate` | Grade |\n|---|---|---|---|")
    for title, (name, make) in CASES.items():
        if any(word in title for word in args.words):
            with tempfile.TemporaryDirectory() as temporary:
                folder = Path(temporary, name) if make else BUILT_IN / name
                if make:
                    folder.mkdir()
                    with ProcessPoolExecutor(1) as other:  # a command's peak starts from the size of its parent
                        other.submit(make, folder).result()
                run = partial(python, "-m", f"homework.{name}", "--data", folder)
                costs = [run("--steps=20", "--no_promote", f"--log_dir={temporary}/log"), run("--evaluate")]
                costs.append(grade(name, folder, Path(temporary, "grade.json")))
            print(f"| {title} |", *(f"{cost.cpu_seconds:.1f} s, {cost.megabytes:,.0f} MB |" for cost in costs))


if __name__ == "__main__":
    main()
