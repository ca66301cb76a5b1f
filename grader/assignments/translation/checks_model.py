"""Checks of the Transformer. Layers and stacks are run with torch's attention in place of the student's."""

from typing import Any

import numpy as np

from ...checking import Array, Student, close, expect, expect_close, hinting, log_softmax
from .inputs import Floats, Tokens, normal, sentences, special_ids
from .rubric import model
from .toys import Ids

ANY = [Array(..., finite=False)]
D_MODEL = 12
TOLERANCE = 5e-4
FUTURE_HINT = "The decoder sees the future. Its self-attention needs subsequent_mask, in every layer."
PADDING_HINT = "Padding is attended to. The source's mask must reach the encoder's and the decoder's attention."


def transformer(ids: Ids, layers: int = 2, decoder_layers: int = 3, dropout: float = 0.3) -> dict[str, Any]:
    """Transformer's arguments, in their order."""
    sizes = {"vocab_size": ids.size, "d_model": D_MODEL, "heads": 3, "d_ff": 20}
    return sizes | {"layers": layers, "decoder_layers": decoder_layers, "dropout": dropout}


@model.check(points=3)
def sines_and_cosines(student: Student) -> None:
    """positional_encoding is the table of section 3.5"""
    for length, d_model in ((3, 4), (1, 2), (2, 6), (600, 16)):
        what = f"positional_encoding({length}, {d_model})"
        table = student.call(
            "call", what, Array(length, d_model), name="positional_encoding", arguments=[length, d_model]
        )
        speeds = np.geomspace(1, 1e-4, d_model // 2, endpoint=False)
        hands = 1j * np.exp(-1j * np.outer(range(length), speeds))  # a clock's hands, which start at the top
        mistakes = {
            "Sine and cosine are swapped: the even columns hold the sines.": (1j * hands.conj()).view(float),
            "Sines and cosines must take turns, not fill a half each.": np.hstack([hands.real, hands.imag]),
            "Positions count from 0.": (hands * np.exp(-1j * speeds)).view(float),
        }
        hint = "Check the frequencies: columns 2i and 2i + 1 share the exponent 2i / d_model."
        expect_close(table, hands.view(float), what, 1e-3, hint, mistakes)


@model.check(points=2)
def embedding(student: Student) -> None:
    """embed scales the embeddings, adds the positions from `start`, and applies dropout"""
    ids = special_ids(student)
    for lengths, start in (([3, 3], 0), ([1, 1, 1], 5), ([4], 2)):
        tokens, what = sentences(student, ids, lengths), f"embed(tokens of shape {len(lengths), lengths[0]}, {start})"
        shape = Array(*tokens.shape, D_MODEL)
        returns = shape, shape, Array(start + lengths[0], D_MODEL)
        arguments = {"tokens": tokens, "start": start}
        got, rows, places = student.call("embed", what, returns, sizes=transformer(ids), training=False, **arguments)
        scaled = rows * D_MODEL**0.5
        mistakes = {
            "The embeddings are not multiplied by the square root of d_model.": rows + places[start:],
            "The positions are not added, so the model can't tell the order of words.": scaled,
            "`start` is ignored: the first token is at that position.": scaled + places[: lengths[0]],
            "Scale the embeddings before you add the positions.": scaled + places[start:] * D_MODEL**0.5,
        }
        hint = "Positions run along axis 1. In eval mode, dropout must do nothing: use self.dropout."
        expect_close(got, scaled + places[start:], what, hint=hint, mistakes=mistakes)
    got = student.call("embed", what, returns, sizes=transformer(ids, dropout=1.0), training=True, **arguments)[0]
    expect_close(got, 0 * got, f"in training, with dropout=1, {what}", hint="Apply dropout last, to the sum.")


def expect_layer(student: Student, name: str, hint: str) -> None:
    decoder = name == "DecoderLayer"
    arrangements = {0, 1}  # pre-norm and post-norm, until a case rules one out
    cases = [  # heads, the sources' lengths, the target's length, causal, dropout in training, hint
        (2, [3, 3], 1, False, False, hint),
        (3, [4, 4, 4], 4, False, False, hint),
        (3, [5, 2, 1], 3, False, False, "Padding is attended to: hand source_mask to the attention over the source."),
        (1, [2, 6], 6, True, False, "The decoder sees the future: hand target_mask to its self-attention."),
        (2, [3, 3], 2, False, True, "Apply dropout to each sublayer's output, before it is added to the residual."),
    ]
    for heads, lengths, length, causal, training, case_hint in cases:
        source = normal(student, len(lengths), max(lengths), D_MODEL)
        inputs = [normal(student, len(lengths), length, D_MODEL), source] if decoder else [source]
        mask = np.arange(max(lengths)) < np.reshape(lengths, (-1, 1, 1))
        sizes = {"d_model": D_MODEL, "heads": heads, "d_ff": 20, "dropout": 1.0 if training else 0.3}
        arguments = {"sizes": sizes, "inputs": inputs, "source_mask": mask, "causal": causal, "training": training}
        what = f"{name}{(*sizes.values(),)} in {'training' if training else 'eval'} mode, for x of shape "
        what += f"{inputs[0].shape} and sources of lengths {lengths},"
        got = student.call("layer", what, (Array(*inputs[0].shape), *ANY * len(inputs)), **arguments)
        answers = student.oracle.call("torch_layer", "", [ANY], **arguments)
        real = np.ones((*got[0].shape[:2], 1)) if decoder else mask.swapaxes(1, 2)  # a PAD's own output is free
        nearest = min(arrangements, key=lambda index: np.abs((got[0] - answers[index][0]) * real).max())
        arrangements, expected = {nearest}, answers[nearest]
        against = f"{what} against {('pre', 'post')[nearest]}-norm, which is the nearer,"
        expect_close(
            got[0] * real, expected[0] * real, against, TOLERANCE, case_hint if decoder or not causal else hint
        )
        if real.all():
            for gradient, wanted in zip(got[1:], expected[1:], strict=True):
                cut = "The output is right but its gradient is not. Look for detach, .data or no_grad."
                expect_close(gradient, wanted, f"the gradient of {what}", 5e-3, cut)


@model.check(points=3)
def encoder_layer(student: Student) -> None:
    """EncoderLayer is the paper's, pre-norm or post-norm"""
    hint = (
        "Each of the two sublayers needs its residual connection and its own norm. Self-attention takes one tensor "
        "as both x and context, the normalised one in pre-norm. Use self.dropout, not F.dropout."
    )
    expect_layer(student, "EncoderLayer", hint)


@model.check(points=3)
def decoder_layer(student: Student) -> None:
    """DecoderLayer is the paper's, pre-norm or post-norm"""
    hint = (
        "Each of the three sublayers needs its residual connection and its own norm. "
        "Cross-attention takes its queries from x, and the memory, as it is, for its context."
    )
    expect_layer(student, "DecoderLayer", hint)


def expect_stack(student: Student, name: str) -> None:
    ids = special_ids(student)
    cases = [
        (1, [1, 1], 1, "Embed, run each layer on the last one's output, and end with the stack's own norm."),
        (3, [1], 1, "Run every layer once, in order, each on the last one's output."),
        (2, [4, 4], 4, FUTURE_HINT if name == "decode" else "In the encoder, each position sees the whole sentence."),
        (2, [2, 5, 1], 3, PADDING_HINT),
    ]
    for layers, lengths, length, hint in cases:
        tokens, memory, sizes = sentences(student, ids, lengths), None, transformer(ids, layers, layers + 1)
        mask = (tokens != ids.pad)[:, None]
        if name == "decode":
            memory, sizes = normal(student, *tokens.shape, D_MODEL), transformer(ids, layers + 1, layers)
            tokens = sentences(student, ids, [length] * len(lengths))
        what = f"{name} with {layers} layer{'s' * (layers > 1)}, for tokens of shape {tokens.shape} "
        what += f"and sources of lengths {lengths},"
        arguments, shape = {"sizes": sizes, "memory": memory, "source_mask": mask}, Array(*tokens.shape, D_MODEL)
        with hinting(hint):
            embedded, got = student.call("stack", what, (shape, shape), tokens=tokens, **arguments)
        real = tokens != ids.pad
        *right, unnormed, post_norm = (
            x[real] for x in student.oracle.call("torch_stack", "", ANY, embedded=embedded, **arguments)
        )
        right.append(post_norm)  # the paper's own stacks have no last norm
        if not any(close(got[real], answer, TOLERANCE) for answer in right):
            nearest = min(right, key=lambda answer: np.abs(got[real] - answer).max())
            mistakes = {"A pre-norm stack must end with its own norm.": unnormed}
            expect_close(got[real], nearest, what, TOLERANCE, hint, mistakes)


@model.check(points=1.5, needs=[encoder_layer])
def encoder_stack(student: Student) -> None:
    """encode runs the layers in turn, with padding hidden"""
    expect_stack(student, "encode")


@model.check(points=1.5, needs=[decoder_layer])
def decoder_stack(student: Student) -> None:
    """decode runs the layers in turn, with the future and the source's padding hidden"""
    expect_stack(student, "decode")


def logits(student: Student, ids: Ids, source: Tokens, target: Tokens, probe: str = "forward") -> Floats:
    what = f"{'the Transformer' if probe == 'forward' else 'start and step'}, for source {source.tolist()} and target "
    arguments = {"sizes": transformer(ids), "source": source, "target": target}
    return student.call(probe, f"{what}{target.tolist()},", Array(*target.shape, ids.size), **arguments)


def pair(student: Student, ids: Ids, lengths: list[int], length: int) -> tuple[Tokens, Tokens]:
    target = sentences(student, ids, [length] * len(lengths))
    target[:, 0] = ids.bos
    return sentences(student, ids, lengths), target


@model.check(points=2)
def sees_what_it_should(student: Student) -> None:
    """The whole model sees its source and the past, and no future, padding or other sentence"""
    ids, lengths = special_ids(student), [2, 5, 1]
    source, target = pair(student, ids, lengths, 6)
    together = logits(student, ids, source, target)
    for length in (5, 1):
        what = f"the output for a target of 6 tokens, against that for its first {length},"
        expect_close(
            together[:, :length], logits(student, ids, source, target[:, :length]), what, TOLERANCE, FUTURE_HINT
        )
    for row, hint in ((1, "One sentence of the batch leaks into another: look at each reshape."), (0, PADDING_HINT)):
        alone = logits(student, ids, source[row : row + 1, : lengths[row]], target[row : row + 1])[0]
        what = f"the output for source {source[row].tolist()} in a batch, against that for its words alone,"
        expect_close(together[row], alone, what, TOLERANCE, hint)
    source[0, 0] = ids.words(10)[-1]  # a word that no target has
    arguments = {"sizes": transformer(ids), "source": source, "target": target}
    idle = student.call("without_gradient", "the Transformer's gradient", [str], **arguments)
    idle = [name for name in idle if not name.startswith(("encoder_norm", "decoder_norm"))]
    hint = "Training can't change that parameter: it is not used, or the gradient is cut on the way."
    expect(not idle, f"no gradient reaches {', '.join(idle[:3])[:200]}", hint)


@model.check(points=2, needs=[sees_what_it_should])
def cached_steps(student: Student) -> None:
    """start and step, with their cache, agree with forward"""
    ids = special_ids(student)
    source, target = pair(student, ids, [4, 2], 5)
    whole = logits(student, ids, source, target)
    hint = "Hand the cache to both attentions of DecoderLayer, and let embed add the positions from `start`."
    with hinting(hint):
        stepped = logits(student, ids, source, target, "step_by_step")
    expected = log_softmax(whole)
    expect_close(stepped, expected, "decoding 5 tokens one at a time, against all at once,", TOLERANCE, hint)
