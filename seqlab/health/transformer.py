"""Checks of a Transformer's pieces, whose mistakes would show only as a poor BLEU at the end of the run."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from .findings import Finding, line_of


def masks(code: Any) -> Iterator[Finding]:
    if code.subsequent_mask(3).bool().flatten().tolist() != [1, 0, 0, 1, 1, 0, 1, 1, 1]:
        cause = "subsequent_mask is wrong: row i must be True at positions 0 to i, and False at the later ones"
        yield Finding(cause, line_of(code.subsequent_mask, "tri[lu]", "return"))
    if code.padding_mask(torch.tensor([[7, 8, code.PAD]])).bool().flatten().tolist() != [1, 1, 0]:
        cause = "padding_mask is wrong: it must be True at each real token, and False at PAD"
        yield Finding(cause, line_of(code.padding_mask, "PAD", "return"))


def attention(attend: Any) -> Iterator[Finding]:
    """With these values, the result is the weights themselves."""
    query, key = torch.ones(1, 2, 16), torch.tensor([0.0, 0.25, 0.5])[None, :, None].repeat(1, 1, 16)
    weights = attend(query, key, torch.eye(3)[None], None)[0]
    masked = attend(query, key, torch.eye(3)[None], torch.tensor([[[True, True, False]] * 2]))[0]
    if not torch.allclose(weights.sum(1), torch.ones(2), atol=0.01):
        cause, at = "a query's weights don't add up to 1: the softmax must run over the keys", "softmax"
    elif not abs(weights[0, 2] - 0.665) < 0.01:
        cause, at = "the scores are not scaled by the square root of d_k", r"sqrt|0\.5|@|matmul"
    elif not (masked[0, 2] < 1e-4 and abs(masked[0].sum() - 1) < 0.01):
        cause, at = "the mask is misapplied: where it is False, the score must be -inf before the softmax", "mask"
    else:
        return
    yield Finding(f"in attention, {cause}", line_of(attend, at))


@torch.no_grad()
def layers(model: Any, start: int) -> Iterator[Finding]:
    model = copy.deepcopy(model).cpu().eval()
    source, target = torch.tensor([[4, 5, 6, 7]]), torch.tensor([[start, 6, 4, 5]])
    gain = (model.embed(source) - model.embed(target)).norm() / (
        model.embedding(source) - model.embedding(target)
    ).norm()
    if not 0.5 < gain / model.d_model**0.5 < 2:
        cause = "embed does not multiply the embeddings by sqrt(d_model), so they are out of scale with the positions"
        yield Finding(cause, line_of(type(model).embed, r"embedding\("))
    whole = model(source, target).log_softmax(-1)[0]
    stepwise, state = model.start(source)
    for token in target[0, 1:].tolist():
        stepwise, state = model.step(state, [0], [token])
    earlier = model(source, target[:, :2]).log_softmax(-1)[0]
    ignores_source = torch.allclose(model(source + 1, target).log_softmax(-1)[0], whole)
    is_sound = torch.allclose(earlier, whole[:2], atol=1e-4) and not ignores_source  # or else another check says why
    if is_sound and not torch.allclose(stepwise[0], whole[-1], atol=0.01):
        cause = "decoding step by step gives other scores than training does, so BLEU will be low: check the cache,"
        yield Finding(f"{cause} the masks, and the positions from `start`", line_of(type(model).embed, "positions"))
    x, mask = torch.randn(1, 4, model.d_model), torch.ones(1, 1, 4, dtype=torch.bool)
    for layer, more in ((model.encoder[0], (mask,)), (model.decoder[0], (x, mask, None))):
        for linear in (module for module in layer.modules() if isinstance(module, nn.Linear)):
            linear.weight.zero_()
        if not torch.cosine_similarity(layer(x, *more).flatten(), x.flatten(), dim=0) > 0.3:
            cause = f"{type(layer).__name__} lacks a residual connection: add each sublayer's input to its output"
            yield Finding(cause, line_of(type(layer).forward, r"^(?!.*\+).*(attention|feed_forward)\("))
