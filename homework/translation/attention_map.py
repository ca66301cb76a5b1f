"""Draw where the decoder looks as it translates: python -m homework.translation.attention_map "Tengo un gato." """

import inspect
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from seqlab import UserError
from seqlab.attention_plot import plot_attention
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
        weights = cross_attention_weights(model, source, target)
        plot_attention(weights, columns, rows, f"{args.sentence} → {english}", args.output)
        print(f"{english}\nDrew {args.output}")


if __name__ == "__main__":
    main()
