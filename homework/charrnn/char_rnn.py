"""Teach a decoder from chunks of text, and draw new text from it."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from .decoder import Decoder, char_tensor


@dataclass
class CharRNN:
    """Both methods use only the decoder's `vocab`, `init_hidden` and `forward`, so any decoder will do."""

    decoder: Decoder
    decoder_optimizer: Optimizer | None = None  # only `train` needs one
    criterion: nn.Module = field(default_factory=nn.CrossEntropyLoss)
    device: torch.device | str = "cpu"  # where the decoder is

    def train(self, inp: Tensor, target: Tensor) -> float:
        """Take one step of the optimizer on a chunk, from a fresh hidden state.

        `inp` holds the chunk's characters and `target` the character after each, on the decoder's
        device. Both are (L,) for one chunk, or (L, B) for B chunks side by side.

        Returns the criterion's mean over all the characters, from before the step. The step follows
        the gradient of that mean, or of its sum over the L positions, back through the whole chunk.
        You may clip the gradient's norm.
        """
        # BEGIN SOLUTION
        assert self.decoder_optimizer is not None, "training needs an optimizer"
        hidden = self.decoder.init_hidden(1 if inp.ndim == 1 else inp.shape[1])
        output, _ = self.decoder(inp, hidden)  # the whole chunk in one call: only the GRU needs a loop
        loss = self.criterion(output, target.flatten())
        self.decoder_optimizer.zero_grad()
        loss.backward()
        self.decoder_optimizer.step()
        return loss.item()
        # END SOLUTION

    def evaluate(self, prime_str: str = "A", predict_len: int = 100, temperature: float = 0.8) -> str:
        """`prime_str`, followed by `predict_len` characters drawn one after another from the decoder.

        From a fresh hidden state, the decoder reads the prime, which is not empty, and then each
        character as it is drawn. A draw follows softmax(logits / temperature), with temperature > 0.
        """
        # BEGIN SOLUTION
        if not prime_str:
            raise ValueError("prime_str needs at least one character")
        if not temperature > 0:
            raise ValueError(f"the temperature must be above 0, not {temperature}")
        vocab, drawn = self.decoder.vocab, []
        inp, hidden = char_tensor(prime_str, vocab), self.decoder.init_hidden()
        with torch.no_grad():
            for _ in range(predict_len):
                output, hidden = self.decoder(inp.to(self.device), hidden)
                logits = output[-1].cpu().double()
                # With the highest logit at 0, no temperature is small enough to overflow.
                inp = torch.multinomial(((logits - logits.max()) / temperature).exp(), 1)
                drawn.append(vocab[int(inp)])
        return prime_str + "".join(drawn)
        # END SOLUTION
