"""Inside the child: the tiny decoders that `train` and `evaluate` are tried on."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...probing import Floats
from ...sandbox.submitted import Runaway, Unusable
from .toys import DECAY, NEXT


class NoDropout(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0] if "dropout" in getattr(func, "__name__", "") and args else func(*args, **kwargs or {})


class StandIn(nn.Module):
    """It takes the inputs that a Decoder takes."""

    def __init__(self, vocab: str, weights: Floats | list[float]) -> None:
        super().__init__()
        self.vocab, self.weights, self.fresh_states = vocab, nn.Parameter(torch.tensor(weights).float()), 0
        self.n_layers, self.hidden_size = 1, self.weights.shape[2] if self.weights.ndim == 3 else 1

    def init_hidden(self, batch_size: int = 1) -> Tensor:
        self.fresh_states += 1
        return self.weights.new_zeros(1, batch_size, self.hidden_size)

    def forward(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        if not (isinstance(inp, Tensor) and inp.dtype in (torch.long, torch.int)):
            raise Unusable(f"the decoder got {inp!r:.60}", "The decoder's input is not a long tensor of indices.")
        if not (isinstance(hidden, Tensor) and hidden.ndim == 3):
            cause = "The decoder's state is not what init_hidden() or its last call returned."
            raise Unusable(f"the decoder got the state {hidden!r:.60}", cause)
        if not inp.device == hidden.device == self.weights.device:
            raise RuntimeError("Expected all tensors to be on the same device, but the decoder got one on the CPU")
        size, shapes = hidden.shape[1], f"the decoder got {tuple(inp.shape)} and a state {tuple(hidden.shape)}"
        if not inp.numel():
            raise Unusable(shapes, "The decoder is given no characters. It needs at least one.")
        if inp.numel() % size or (inp.ndim > 1 and inp.shape[1] != size and (size, len(inp)) != (1, 1)):
            raise Unusable(shapes, "The state is not for B texts, where inp is (L, B). Use init_hidden(B).")
        hidden = hidden if hidden.shape[2] == self.hidden_size else self.weights.new_zeros(1, size, self.hidden_size)
        return self.run(inp.reshape(-1, size), hidden)

    def run(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the new state, for an input (L, B)."""
        raise NotImplementedError


class Leaky(StandIn):
    """toys.leaky_loss computes the same."""

    def run(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        states = [hidden := DECAY * hidden + embedded for embedded in self.weights[0, inp]]
        return torch.cat(states).flatten(0, 1).tanh() @ self.weights[1].T, hidden


class Listener(StandIn):
    """Its state stands for all that it has read. It gives `logits`, or else favours the NEXT characters."""

    def __init__(self, vocab: str, logits: Floats | None) -> None:
        following = [30.0 * (step in NEXT) for step in range(len(vocab))]
        super().__init__(vocab, following if logits is None else logits)
        self._texts, self._follows = [""], logits is None

    def listen(self, prime: int, count: int) -> None:
        """Get ready for a sample of `count` characters, after a prime of that length."""
        self.read: list[str] = []
        self._calls, self._longest, self._count = 0, 3 * (prime + count) + 200, count

    def run(self, inp: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        self._calls += 1
        indices, before = inp.flatten().tolist(), self._texts[int(hidden.flatten()[0])]
        # Reading the text anew for each character takes many calls, and is correct. Its states stay short.
        if self._calls > self._longest * (1 if len(before) > self._longest else self._count + 1):
            message = f"it ran the decoder {self._calls:,} times with predict_len={self._count}"
            raise Runaway(message, "The decoder is run far more often than predict_len characters need.")
        if max(indices) >= len(self.vocab):
            raise Unusable(f"the decoder got index {max(indices)}", "The indices are not those of decoder.vocab.")
        self._texts.append((before + "".join(self.vocab[index] for index in indices))[: self._longest + 1])
        if self._follows:
            self.read.append(self._texts[-1])
            logits = torch.stack([self.weights.roll(index) for index in indices])
        else:
            logits = self.weights.repeat(len(indices), 1)
        return logits, torch.full_like(hidden, len(self._texts) - 1)
