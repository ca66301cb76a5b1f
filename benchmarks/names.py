"""Time --infer on 100,000 different names, piped in and typed one by one: python -m benchmarks.names [FOLDER]"""

import argparse
import random
from pathlib import Path

from seqlab.data.names import read_lists

from .measure import python, typed

PIPED, TYPED = 100_000, 300


def different_names(folder: Path, count: int) -> list[str]:
    """The start of one real name with the end of another, so that no answer can be used twice."""
    real, pick = [name for names in read_lists(folder).values() for name in names], random.Random(0)
    made: dict[str, None] = {}
    while len(made) < count:
        start, end = pick.choices(real, k=2)
        made[start[: (len(start) + 1) // 2] + end[len(end) // 2 :]] = None
    return list(made)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.names", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("data/names"), help="lists of names")
    names = different_names(parser.parse_args().folder, PIPED)
    print(f"one by one: {typed('names', names[:TYPED])}")
    one, many = (python("-m", "homework.names", "--infer", stdin="\n".join(each)) for each in (names[:1], names))
    print(f"{PIPED:,} piped in: {many.seconds - one.seconds:.2f} s beyond a start-up of {one.seconds:.2f} s")


if __name__ == "__main__":
    main()
