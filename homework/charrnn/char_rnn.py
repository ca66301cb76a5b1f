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
        logits, _ = self.decoder(inp, hidden)  # (L * B, V): the whole chunk in one call
        loss = self.criterion(logits, target.flatten())
        self.decoder_optimizer.zero_grad()
        loss.backward()
        self.decoder_optimizer.step()
        return loss.item()
        # END SOLUTION

    def evaluate(self, prime_str: str = "A", predict_len: int = 100, temperature: float = 0.8) -> str:
        """`prime_str`, followed by `predict_len` characters drawn one after another from the decoder.

        From a fresh hidden state, the decoder reads the prime, which is not empty, and then each
        character as it is drawn. A draw follows softmax(logits / temperature), with temperature > 0.
        Indices go to the decoder on `self.device`.
        """
        # BEGIN SOLUTION
        vocab, text = self.decoder.vocab, prime_str
        inp, hidden = char_tensor(prime_str, vocab).to(self.device), self.decoder.init_hidden()
        with torch.no_grad():
            for _ in range(predict_len):
                logits, hidden = self.decoder(inp, hidden)  # first the whole prime, then one character at a time
                probs = torch.softmax(logits[-1] / temperature, dim=0)  # (V,)
                inp = torch.multinomial(probs, 1)
                text += vocab[int(inp)]
        return text
        # END SOLUTION
