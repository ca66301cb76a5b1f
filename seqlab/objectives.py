"""What each kind of model is meant to learn, for the health check: how to read a batch, and how it is scored."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Examples(NamedTuple):
    """A batch in one layout for all: every tensor has a row for each example, and then its positions."""

    inputs: tuple[Tensor, ...]
    targets: Tensor

    def rows(self, chosen: Any) -> "Examples":
        return Examples(tuple(each[chosen] for each in self.inputs), self.targets[chosen])


class Variant(NamedTuple):
    """A loss that people compute by mistake."""

    cause: str
    loss: Callable[[], Tensor]
    certain: bool = True  # whether a run with it is wasted


SHIFTED = "the targets are shifted by one: {}. Line up the outputs and the targets"
OWN_GUESSES = "the loss uses the model's own guesses as the labels, so it only gets more sure of them"
REORDERED = "the step reorders the labels but not the inputs, so each input gets another's label"
READS_LABELS = "the step feeds the model its own labels, so it learns to copy them: {}"


class Objective:
    """Logits (B, classes) for labels (B,), from a batch of (inputs (B, L, ...), labels). Subclass it for others."""

    is_sequence: ClassVar[bool] = False  # whether targets are (B, T), and the model reads the earlier ones
    reads_order: ClassVar[bool] = False  # whether every right model tells its input from the reverse
    squashes: ClassVar[int] = 0  # nonlinearities that belong at the model's end
    may_end_with: ClassVar[tuple[str, ...]] = ()  # those that do no harm there

    def read(self, batch: Any) -> Examples:
        *inputs, targets = batch
        return Examples(tuple(inputs), targets)

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        return model(*examples.inputs)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(outputs.flatten(0, -2), targets.flatten())

    def chance(self, outputs: Tensor) -> float:
        """The loss of an even guess."""
        return math.log(outputs.shape[-1])

    def best_constant(self, targets: Tensor) -> float:
        """The lowest loss that can be had without looking at the inputs."""
        return float(torch.special.entr(targets.cpu().unique(return_counts=True)[1] / targets.numel()).sum())

    def padded(self, model: Any, examples: Examples) -> Examples | None:
        """The same examples with more padding, if that is meant to change nothing."""
        return None

    def fault_in(self, batch: Any) -> str:
        return ""

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        targets = examples.targets
        twice = "softmax is applied twice: cross_entropy takes logits, and applies softmax itself"
        yield Variant(twice, lambda: self.loss(outputs.softmax(-1), targets))
        sigmoid = "the logits go through a sigmoid, but cross_entropy takes them as they are"
        yield Variant(sigmoid, lambda: self.loss(outputs.sigmoid(), targets))

        def picked(scores: Tensor) -> Tensor:
            return -scores.gather(-1, targets[..., None]).mean()

        raw = "the loss treats raw logits as log-probabilities: use cross_entropy, or log_softmax before nll_loss"
        yield Variant(raw, lambda: picked(outputs))
        no_log = "the loss treats probabilities as log-probabilities: use log_softmax, not softmax"
        yield Variant(no_log, lambda: picked(outputs.softmax(-1)))
        for axis in range(outputs.ndim - 1):
            cause = f"the softmax runs over the {('batch', 'positions')[axis]}, not over the classes"
            yield Variant(cause, lambda axis=axis: picked(outputs.log_softmax(axis)))  # type: ignore[misc]
        yield Variant(OWN_GUESSES, lambda: self.loss(outputs, outputs.argmax(-1)))
        yield Variant(REORDERED, lambda: self.loss(outputs, targets.sort(0).values))
        yield Variant(REORDERED, lambda: self.loss(outputs, targets.flip(0)))
        first = "only the first example of the batch counts"
        yield Variant(first, lambda: self.loss(outputs[:1], targets[:1]), certain=False)


class OneHotNames(Objective):
    """A batch of (one-hot names (L, B, V), labels (B,))."""

    def read(self, batch: Any) -> Examples:
        return Examples((batch[0].transpose(0, 1),), batch[1])

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        return model(examples.inputs[0].transpose(0, 1).contiguous())

    def padded(self, model: Any, examples: Examples) -> Examples | None:
        return None if model.input_length else examples._replace(inputs=(F.pad(examples.inputs[0], (0, 0, 0, 3)),))


@dataclass
class Binary(Objective):
    """Probabilities (B,) for labels of 0 or 1, from a batch of (tokens (B, L), labels)."""

    padding: int
    lean: float = 0.0  # what the model adds to its score in eval mode, on purpose
    squashes = 1

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        return model(*examples.inputs).reshape(len(examples.targets))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -torch.where(targets > 0.5, outputs, 1 - outputs).clamp_min(1e-30).log().mean()

    def chance(self, outputs: Tensor) -> float:
        return math.log(2) + self.lean

    def padded(self, model: Any, examples: Examples) -> Examples | None:
        return examples._replace(inputs=(F.pad(examples.inputs[0], (0, 3), value=self.padding),))

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        targets = examples.targets
        twice = "a sigmoid is applied twice: the model gives probabilities, and this loss takes logits"
        yield Variant(twice, lambda: self.loss(outputs.sigmoid(), targets))
        yield Variant("the loss takes label 0 for 1, and 1 for 0", lambda: self.loss(outputs, 1 - targets))
        yield Variant(OWN_GUESSES, lambda: self.loss(outputs, outputs.detach()))
        swapped = "the loss has its arguments swapped: the probabilities come first, and then the labels"
        yield Variant(swapped, lambda: (100 * outputs * (1 - 2 * targets)).mean())
        half = "the loss counts only the examples with label 1, so the model learns to always answer 1"
        yield Variant(half, lambda: -(targets * outputs.log()).mean())
        crossed = "each output is compared with every label: (B, 1) against (B,) broadcasts to (B, B)"
        yield Variant(crossed, lambda: self.loss(outputs[:, None], targets))
        batch = "cross_entropy treats the batch as the classes: use the binary cross-entropy"
        yield Variant(batch, lambda: -(targets * outputs.log_softmax(0)).sum())
        yield Variant("the loss is the squared error", lambda: F.mse_loss(outputs, targets), certain=False)


@dataclass
class Vectors(Objective):
    """Vectors (B, width) that should point as rows of `table` do, from a batch of (tokens, lengths, rows)."""

    table: Tensor
    may_end_with = ("tanh",)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return 1 - torch.einsum("bw,bw->", F.normalize(outputs), F.normalize(self.table[targets])) / len(targets)

    def chance(self, outputs: Tensor) -> float:
        return 1.0

    def best_constant(self, targets: Tensor) -> float:
        return 1 - float(F.normalize(self.table[targets]).mean(0).norm())

    def padded(self, model: Any, examples: Examples) -> Examples | None:
        return examples._replace(inputs=(F.pad(examples.inputs[0], (0, 3)), *examples.inputs[1:]))

    def fault_in(self, batch: Any) -> str:
        moves = "the target vectors are trained too, so the loss can fall by moving them: keep them in a buffer"
        return moves if self.table.requires_grad else ""

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        targets = examples.targets
        wanted = self.table[targets]
        yield Variant("the loss is a dot product, with no division by the lengths", lambda: -(outputs * wanted).mean())
        axis = "the cosine runs over the batch, not over each vector"
        yield Variant(axis, lambda: -(F.normalize(outputs, dim=0) * F.normalize(wanted, dim=0)).mean())
        crossed = "each output is compared with every target, not with its own"
        yield Variant(crossed, lambda: -(F.normalize(outputs) @ F.normalize(wanted).T).mean())
        rows = "the targets are the first rows of the table, not the rows of this batch's words"
        yield Variant(rows, lambda: self.loss(outputs, torch.arange(len(targets), device=targets.device)))
        yield Variant("the loss is the squared error", lambda: F.mse_loss(outputs, wanted), certain=False)


class Sequences(Objective):
    """Logits (B, T, classes), of which position t has read the targets before t."""

    is_sequence = True

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        targets = examples.targets
        yield from super().variants(model, examples, outputs)
        read = SHIFTED.format("the model is asked for the token that it has just read")
        yield Variant(read, lambda: self.loss(outputs[:, 1:], targets[:, :-1]))
        ahead = SHIFTED.format("the model is asked for the token after the next")
        yield Variant(ahead, lambda: self.loss(outputs[:, :-1], targets[:, 1:]))
        order = "the outputs and the targets are flattened in different orders: transpose, don't view or reshape"
        yield Variant(order, lambda: self.loss(outputs, targets.T))
        yield Variant(order, lambda: self.loss(outputs.transpose(0, 1), targets))
        yield Variant(order, lambda: self.loss(outputs.mT.reshape(outputs.shape), targets))
        last = "only the last position counts: add up the losses of all positions"
        yield Variant(last, lambda: self.loss(outputs[:, -1:], targets[:, -1:]))


class OneHotText(Sequences):
    """A batch of one-hot text (B, classes, L), for a model that gives (B, classes, L + 1)."""

    def read(self, batch: Any) -> Examples:
        self.classes = batch.shape[1]
        return Examples((), batch.argmax(1))

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        text = F.one_hot(examples.targets, self.classes).float().mT.contiguous()
        return model(text).mT[:, : text.shape[2]]


class Chunks(Sequences):
    """A batch of tokens (L + 1, B) or (L + 1,), for a recurrent model with `init_hidden`."""

    def read(self, batch: Any) -> Examples:
        rows = batch.reshape(len(batch), -1).T
        return Examples((rows[:, :1],), rows[:, 1:])

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        read = torch.cat([examples.inputs[0], examples.targets[:, :-1]], 1).T.contiguous()  # (L, B)
        logits, _ = model(read, model.init_hidden(read.shape[1]))
        return logits.reshape(*read.shape, -1).transpose(0, 1)

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        yield from super().variants(model, examples, outputs)
        read = torch.cat([examples.inputs[0], examples.targets[:, :-1]], 1)
        alone = Examples((read.reshape(-1, 1),), examples.targets.reshape(-1, 1))
        fed = Examples((examples.targets[:, :1],), examples.targets.roll(-1, 1))
        copies = READS_LABELS.format("the decoder must read inp, not target")
        yield Variant(copies, lambda: self.loss(self.outputs(model, fed), examples.targets))
        swapped = "the step swaps inp and target, so the model learns the character before, not the next"
        yield Variant(swapped, lambda: self.loss(self.outputs(model, fed), read))
        fresh = "each character is read from a fresh hidden state: pass on the state that the decoder returns"
        yield Variant(fresh, lambda: self.loss(self.outputs(model, alone), alone.targets))


@dataclass
class Translations(Sequences):
    """A batch of (source, target_in, target_out), for model(source, target_in)."""

    padding: int
    start: int
    smoothing: float
    reads_order = True

    def read(self, batch: Any) -> Examples:
        return Examples((batch[0],), batch[2])

    def outputs(self, model: Any, examples: Examples) -> Tensor:
        return model(examples.inputs[0], F.pad(examples.targets[:, :-1], (1, 0), value=self.start))

    def _read(self, targets: Tensor) -> Tensor:
        """target_in, which has padding where target_out has."""
        return F.pad(targets[:, :-1], (1, 0), value=self.start).masked_fill(targets == self.padding, self.padding)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        flat = outputs.flatten(0, -2), targets.flatten()
        return F.cross_entropy(*flat, ignore_index=self.padding, label_smoothing=self.smoothing)

    def best_constant(self, targets: Tensor) -> float:
        return super().best_constant(targets) + 20 * self.smoothing  # room for the loss that smoothing adds

    def padded(self, model: Any, examples: Examples) -> Examples | None:
        return examples._replace(inputs=(F.pad(examples.inputs[0], (0, 3), value=self.padding),))

    def fault_in(self, batch: Any) -> str:
        _, read, wanted = batch
        if read.shape != wanted.shape or ((read[:, 1:] != wanted[:, :-1]) & (wanted[:, 1:] != self.padding)).any():
            return "in a batch, target_out is not target_in shifted by one, so the decoder is asked the wrong tokens"
        return ""

    def variants(self, model: Any, examples: Examples, outputs: Tensor) -> Iterator[Variant]:
        targets = examples.targets
        yield from super().variants(model, examples, outputs)
        source, read = examples.inputs[0], self._read(targets)
        copies = READS_LABELS.format("the decoder must read target_in, and be scored on target_out")
        yield Variant(copies, lambda: self.loss(model(source, targets), targets))
        yield Variant(copies, lambda: self.loss(model(source, read), read))
        swapped = "the step swaps target_in and target_out: the decoder reads the first, and is scored on the second"
        yield Variant(swapped, lambda: self.loss(model(source, targets), read))
        english = READS_LABELS.format("the encoder must read the source, not the target")
        yield Variant(english, lambda: self.loss(model(read, read), targets))
        yield Variant(english, lambda: self.loss(model(targets, read), targets))
        for cause, other in (
            ("padding counts in the loss", Translations(-1, self.start, self.smoothing)),
            ("the loss has no label smoothing", Translations(self.padding, self.start, 0.0)),
            ("the target gets the smoothing's share", Translations(self.padding, self.start, 1 - self.smoothing)),
        ):
            yield Variant(cause, lambda other=other: other.loss(outputs, targets), certain=False)  # type: ignore[misc]
