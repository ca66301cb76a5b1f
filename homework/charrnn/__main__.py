"""Train the decoder, score it, or let it go on from each line of input: python -m homework.charrnn"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Literal

import torch
from torch import Tensor
from torch.optim import Optimizer

import seqlab
from seqlab import flag
from seqlab.data.charrnn import UNKNOWN_NLL, Corpus, chunks, count_characters, known, make_vocab, unknown
from seqlab.health.parts import of_charrnn
from seqlab.objectives import Chunks

from .. import charrnn as code
from . import WEIGHTS, CharRNN, Decoder, all_characters, char_tensor, load_model

MAX_PRIME = 1000  # of a longer prime, the decoder reads only this many characters at the end


@dataclass
class Settings(seqlab.Settings):
    """Train a character RNN on any text, and write more of it."""

    assignment = seqlab.Assignment("charrnn", WEIGHTS, metric="nll", higher_is_better=False)

    gru: Literal["own", "torch"] | None = flag(None, "which GRU to use; by default yours, or the saved model's")
    hidden_size: int = flag(100, "units in a layer", above=0)
    n_layers: int = flag(1, "layers of GRU", above=0)
    chunk_len: int = flag(200, "characters in a training chunk", above=0)
    batch_size: int = flag(1, "chunks side by side", above=0)
    n_epochs: int = flag(2000, "steps to train for, on one batch each", above=0)
    print_every: int = flag(100, "steps between samples", above=0)
    prime_str: str = flag("Wh", "how the samples begin")
    predict_len: int = flag(100, "characters to draw", at_least=0)
    temperature: float = flag(0.8, "below 1 is cautious, above 1 is wild", above=0)
    learning_rate: float = 0.005

    @cached_property
    def corpora(self) -> list[Corpus]:
        return [Corpus(folder) for folder in self.folders]

    @property
    def pieces(self) -> list[str]:
        """Of the validation text."""
        return [piece for corpus in self.corpora for piece in corpus.pieces]

    def new_model(self, vocab: str) -> Decoder:
        return Decoder(vocab, self.hidden_size, self.n_layers, self.gru or "own")

    def loader(self) -> Callable[..., Decoder]:
        """Every GRU reads every other's weights, so --gru applies to a saved model too."""
        return partial(load_model, gru=self.gru) if self.gru else load_model


def train(settings: Settings) -> None:
    decoder = first_model(settings)
    optimizer = settings.make_optimizer(decoder)

    def step(decoder: Decoder, optimizer: Optimizer, text: Tensor) -> float:
        return CharRNN(decoder, optimizer, device=settings.device).train(inp=text[:-1], target=text[1:])

    pieces = settings.pieces  # read now, so that a bad file is refused before the run begins
    health = seqlab.Health(step, Chunks(), parts=of_charrnn(code, decoder))
    with seqlab.Run(
        settings,
        decoder,
        optimizer,
        evaluate=lambda model: scores(model, pieces),
        steps=settings.n_epochs,
        load=settings.loader(),
        data=[corpus.training_files for corpus in settings.corpora],
        sample=lambda model: write(model, settings.prime_str, settings),
    ) as run:
        # run.batches first checks the model and the step on a copy, and then keeps the model in train mode.
        for text in run.batches(batches(decoder.vocab, settings), health):
            loss = step(decoder, optimizer, text)
            run.log(loss=loss)
            if run.every(settings.print_every):
                minutes, seconds = divmod(int(run.elapsed), 60)
                run.say(f"[{minutes}m {seconds}s ({run.step} {run.progress:.0%}) {float(loss):.4f}]\n{run.sample()}\n")


def first_model(settings: Settings) -> Decoder:
    """A new decoder, or that of --restore or --warm_start, on the device."""
    counts = count_characters(settings.corpora)
    if settings.start:
        decoder = seqlab.load(settings.loader(), settings)
    else:
        decoder = settings.new_model(make_vocab(all_characters, counts))
    require_known("the text", "".join(counts), decoder)
    require_known("--prime_str", settings.prime_str, decoder)
    # A text's first character is predicted from how common each one is. The + 1 avoids a probability of 0.
    seen = torch.tensor([counts[character] + 1 for character in decoder.vocab])
    decoder.first.copy_((seen / seen.sum()).log())
    return decoder.to(settings.device)


def batches(vocab: str, settings: Settings) -> Iterator[Tensor]:
    """Random chunks side by side, without end: (chunk_len + 1, B), or (chunk_len + 1,) if B is 1."""
    source = chunks(settings.corpora, settings.chunk_len)
    while True:
        columns = [char_tensor(chunk, vocab) for chunk in islice(source, settings.batch_size)]
        yield torch.stack(columns, dim=1).squeeze(1).to(settings.device)


def scores(decoder: Decoder, pieces: list[str]) -> dict[str, float]:
    """The mean negative log-likelihood of a character of the validation text, as the grader computes it."""
    texts, length = [known(piece, decoder.vocab) for piece in pieces], sum(map(len, pieces))
    total = UNKNOWN_NLL * (length - sum(map(len, texts)))
    for start in range(0, len(texts), 32):
        some = texts[start : start + 32]
        for text, log_probs in zip(some, decoder.predict_batch(some), strict=True):
            total -= log_probs.cpu()[char_tensor(text, decoder.vocab), torch.arange(len(text))].sum().item()
    return {"nll": total / length}


def write(decoder: Decoder, prime: str, settings: Settings, keep: str = "\n\t") -> str:
    """`prime` and what the decoder adds to it. Control characters that are not in `keep` are spelled out."""
    read = known(prime, decoder.vocab)[-MAX_PRIME:] or "\n"  # with nothing to go on, begin a new line
    temperature = max(settings.temperature, 1e-30)  # as cold as float32 can divide by
    text = CharRNN(decoder, device=settings.device).evaluate(read, settings.predict_len, temperature)
    return seqlab.printable(prime + text[len(read) :], keep)


def require_known(what: str, text: str, decoder: Decoder) -> None:
    if characters := unknown(text, decoder.vocab):
        raise seqlab.UserError(f"{what} has characters that are not in the model's vocabulary: {characters}")


def evaluate(settings: Settings) -> None:
    decoder = seqlab.load(settings.loader(), settings)
    require_known("--prime_str", settings.prime_str, decoder)
    print(seqlab.format_metrics(scores(decoder, settings.pieces)))
    print(write(decoder, settings.prime_str, settings))


def infer(settings: Settings) -> None:
    decoder = seqlab.load(settings.loader(), settings)

    def answer(lines: list[str]) -> list[str]:
        if characters := unknown("".join(lines), decoder.vocab):
            print(f"warning: the model skips characters that it has not learned: {characters}", file=sys.stderr)
        return [write(decoder, line, settings, keep="\t") for line in lines]

    seqlab.answer_lines(answer)


command = seqlab.Command(Settings, train, evaluate, infer)

if __name__ == "__main__":
    command()
