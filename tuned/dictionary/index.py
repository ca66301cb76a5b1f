"""Every training definition, encoded once and kept on disk, so that a query can be compared with them all."""

import hashlib
import io
import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from seqlab.devices import uses_bfloat16
from seqlab.files import write

Encode = Callable[[Sequence[str]], Tensor]
CHUNK = 1024


@dataclass(frozen=True)
class Index:
    vectors: Tensor  # (distinct definitions, width): unit length, in float16, since a query's time goes on reading them
    definitions: Tensor  # (pairs,): a row of `vectors`
    heads: Tensor  # (pairs,): the head word that it defines
    senses: Tensor  # (pairs,): 1 for a word's first definition, 2 for its second, ...

    @classmethod
    def build(cls, encode: Encode, examples: Sequence[tuple[str, str]], rows: dict[str, int]) -> "Index":
        from rich.console import Console
        from rich.progress import track

        texts = sorted({text for _, text in examples}, key=lambda text: (text.count(" "), text))
        place = {text: i for i, text in enumerate(texts)}
        seen, pairs = Counter[str](), []
        for head, description in examples:
            seen[head] += 1
            pairs.append((place[description], rows[head], seen[head]))
        console = Console(stderr=True)
        title = f"Indexing {len(texts):,} definitions, once"
        starts = track(range(0, len(texts), CHUNK), title, console=console, disable=not console.is_terminal)
        with torch.autocast("cpu", enabled=uses_bfloat16("auto", torch.device("cpu"))):  # they are stored rounded too
            vectors = [F.normalize(encode(texts[start : start + CHUNK]).float()).half().cpu() for start in starts]
        return cls(torch.cat(vectors), *torch.tensor(pairs).T.contiguous())

    @classmethod
    def cached(cls, path: Path, key: str, build: Callable[[], "Index"]) -> "Index":
        """The index at `path` if it was saved under this `key`. If not, a new one takes its place."""
        try:
            with np.load(path) as file:
                if file["key"] == key:
                    return cls(**{name: torch.from_numpy(file[name]) for name in file if name != "key"})
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            pass  # missing or damaged
        index = build()
        np.savez(contents := io.BytesIO(), key=key, **{name: tensor.numpy() for name, tensor in vars(index).items()})
        try:
            write(path, contents.getvalue())
        except OSError as error:
            print(f"note: cannot keep the index at {path} ({error.strerror}), so each start builds it", file=sys.stderr)
        return index

    def cosines(self, queries: Tensor) -> Tensor:
        """(n, width) of unit length, to (n, pairs)."""
        return products(queries, self.vectors).index_select(1, self.definitions)


def products(queries: Tensor, vectors: Tensor) -> Tensor:
    """queries @ vectors.T in float32, for a large table of float16 `vectors`."""
    if len(queries) <= 4:
        return torch.stack([torch.mv(vectors, query) for query in queries.half()]).float()
    # CPUs multiply whole matrices far faster in float32.
    return torch.cat([queries @ block.float().T for block in vectors.split(4 * CHUNK)], 1)


def digest(parts: Iterable[object]) -> str:
    """A hash of tensors and plain data, for the key of an index."""
    total = hashlib.sha256()
    for part in parts:
        total.update(part.detach().cpu().numpy().tobytes() if isinstance(part, Tensor) else repr(part).encode())
    return total.hexdigest()
