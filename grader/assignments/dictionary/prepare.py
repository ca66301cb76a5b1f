"""Make a data folder for the dictionary assignment, from other word vectors or for other definitions."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from seqlab.data import DataError
from seqlab.data.dictionary import HUB_MODEL, TABLE, read_pairs

from ...console import command
from ...datasets import Item, Track
from .builtin import build
from .embeddings import PREPARE, make_table


def prepare(folder: Path, source: Path | None, pair_files: list[Path], track: Track) -> None:
    """Write the table for the words of `pair_files`. With no files, write WordNet's pairs and their table."""
    if (folder / TABLE).exists():
        raise DataError(f"{folder / TABLE} is there already: delete it, or name another folder")
    if not pair_files and (present := sorted(map(str, folder.glob("*.tok")))):
        raise DataError(f"{folder} has definitions of its own: add --pairs {' '.join(present)}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        made = Path(scratch, "made")
        made.mkdir()
        if pair_files:
            pairs = [pair for path in pair_files for pair in read_pairs(path)]
            make_table(pairs, Counter(), source, track).save(made / TABLE)
        else:
            build(made, track, source)
        if folder.exists():
            for path in sorted(made.iterdir()):  # the table comes last
                path.replace(folder / path.name)
        else:
            made.rename(folder)


def main() -> int:
    parser = argparse.ArgumentParser(PREPARE, description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument(
        "--embeddings_path",
        type=Path,
        help=f"a GloVe or word2vec text file, or a model folder, in place of {HUB_MODEL}",
    )
    parser.add_argument(
        "--pairs", type=Path, nargs="+", default=[], metavar="FILE", help="your own .tok files, in place of WordNet"
    )
    args = parser.parse_args()
    console = Console(stderr=True)

    def with_bar(sequence: Sequence[Item], description: str, /) -> Iterable[Item]:
        return track(sequence, description, console=console, transient=True, disable=not console.is_terminal)

    prepare(args.folder, args.embeddings_path, args.pairs, with_bar)
    return 0


if __name__ == "__main__":
    command(main, DataError)
