"""Draw where the decoder looks as it translates: python -m homework.translation.attention_map "Tengo un gato." """

import inspect
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from seqlab import UserError
from seqlab.checkpoint import rebuild
from seqlab.console import one_line_errors
from seqlab.flags import Parser
from seqlab.run_folders import checkpoint_in

from .attention import MultiHeadAttention, attention
from .tokenizer import BOS, EOS
from .translator import WEIGHTS, Translator, load_model

MAX_TOKENS = 60  # beyond this the labels can't be read


@torch.no_grad()
def cross_attention_weights(model: Translator, source: list[int], target: list[int]) -> Tensor:
    """(layers, heads, len(target) + 1, len(source)). Row i is for writing target[i], and the last is for EOS."""
    layers = []

    def record(module: MultiHeadAttention, args: Any, kwargs: Any) -> None:
        x, context, *_ = inspect.signature(module.forward).bind(*args, **kwargs).arguments.values()
        queries, keys = module.query(x[0]).chunk(module.heads, 1), module.key(context[0]).chunk(module.heads, 1)
        identity = torch.eye(len(source))  # with these as its values, attention returns its weights
        layers.append(torch.stack([attention(q, k, identity) for q, k in zip(queries, keys, strict=True)]))

    with ExitStack() as hooks:
        for layer in model.decoder:
            crossing = layer.get_submodule("cross_attention")
            hooks.enter_context(crossing.register_forward_pre_hook(record, with_kwargs=True))
        model(torch.tensor([source]), torch.tensor([[BOS, *target]]))
    return torch.stack(layers)


def draw(weights: Tensor, columns: list[str], rows: list[str], title: str, path: Path) -> None:
    """A panel for each layer and head."""
    layers, heads = weights.shape[:2]
    size = max(7, heads * (0.2 * len(columns) + 0.5) + 2), layers * (0.2 * len(rows) + 0.5) + 1.4
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    grid = figure.subplots(layers, heads, sharex=True, sharey=True, squeeze=False)
    for (layer, head), axes in np.ndenumerate(grid):
        image = axes.imshow(weights[layer, head].numpy(), vmin=0, vmax=1, cmap="Blues", aspect="auto")
        axes.set_title(f"layer {layer + 1}, head {head + 1}", fontsize=9)
        axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=9, parse_math=False)
        axes.set_yticks(range(len(rows)), rows, fontsize=9, parse_math=False)
    figure.colorbar(image, ax=grid, shrink=0.6, label="weight")
    figure.savefig(path, dpi=90)


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        parser = Parser("homework.translation.attention_map", "Draw where the decoder looks as it translates.")
        parser.add_argument("sentence", help="in Spanish")
        parser.add_argument("--output", type=Path, default="attention.png", help="a .png, .pdf or .svg file")
        parser.add_argument("--warm_start", type=Path, metavar="DIR", help="a run, in place of the graded weights")
        args = parser.parse_args(argv)
        if args.output.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise UserError(f"--output {args.output} must end in .png, .pdf or .svg")
        model = rebuild(load_model, checkpoint_in(args.warm_start) if args.warm_start else WEIGHTS)
        tokenizer = model.tokenizer
        source = tokenizer.encode_source(args.sentence)
        if not 0 < len(source) <= MAX_TOKENS:
            raise UserError(f"the sentence has {len(source)} tokens, and a map shows 1 to {MAX_TOKENS}")
        (target,) = model.search([source])
        english = tokenizer.decode(target)
        columns, rows = ([tokenizer.label(token) for token in tokens] for tokens in (source, [*target, EOS]))
        draw(cross_attention_weights(model, source, target), columns, rows, f"{args.sentence} → {english}", args.output)
        print(f"{english}\nDrew {args.output}")


if __name__ == "__main__":
    main()
