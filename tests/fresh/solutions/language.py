"""Score, sample and search text under a language model."""

import heapq
from argparse import ArgumentParser
from pickle import UnpicklingError
from typing import Any

import torch

from .models import WEIGHTS, AdjacentLanguageModel, Bigram, LanguageModel, load_model
from .utils import indices, vocab

PERIOD = vocab.index(".")


def log_likelihood(model: LanguageModel, some_text: str) -> float:
    """The log-probability that `model` generates `some_text`: a sum over its characters, and 0 for ""."""
    with torch.no_grad():
        log_probs = model.predict_all(some_text)
    return sum(log_probs[vocab.index(c), i].item() for i, c in enumerate(some_text))


def sample_random(model: LanguageModel, max_length: int = 100) -> str:
    """Draw one character after another from `model`, up to a period (which is kept) or `max_length` characters."""
    text = ""
    while len(text) < max_length and not text.endswith("."):
        with torch.no_grad():
            choice = torch.distributions.Categorical(logits=model.predict_next(text)).sample()
        text += vocab[choice]
    return text


class TopNHeap:
    """Keeps the N largest elements that were added. Add (score, text) pairs to keep the best texts."""

    def __init__(self, N: int) -> None:
        self.N = N
        self.elements: list[Any] = []  # a heap: the smallest is first, and the rest are in no order

    def add(self, e: Any) -> None:
        if len(self.elements) < self.N:
            heapq.heappush(self.elements, e)
        else:
            heapq.heappushpop(self.elements, e)


def beam_search(
    model: LanguageModel,
    beam_size: int,
    n_results: int = 10,
    max_length: int = 100,
    average_log_likelihood: bool = False,
) -> list[str]:
    """The `n_results` best distinct texts that a search finds when it keeps `beam_size` texts at each step.

    A text is finished at a period or at `max_length` characters. Its score is its log-likelihood,
    divided by its length if `average_log_likelihood`.
    """
    finished = TopNHeap(n_results)
    beam = [("", 0.0)]
    for length in range(1, max_length + 1):
        best = TopNHeap(beam_size)
        for text, total in beam:
            with torch.no_grad():
                log_probs = model.predict_next(text).tolist()
            for c, log_prob in zip(vocab, log_probs, strict=True):
                new_total = total + log_prob
                if c == "." or length == max_length:
                    finished.add((new_total / length if average_log_likelihood else new_total, text + c))
                else:
                    best.add((new_total, text + c))
        beam = [(text, total) for total, text in best.elements]
    return [text for _, text in sorted(finished.elements, reverse=True)]


@torch.no_grad()
def main() -> None:
    """Try the three functions: python -m homework.language -m Bigram"""
    models: dict[str, Any] = {"Adjacent": AdjacentLanguageModel, "Bigram": Bigram, "TCN": load_model}
    parser = ArgumentParser("python -m homework.language", description=__doc__)
    parser.add_argument("-m", "--model", choices=models, default="Adjacent", help="the language model")
    parser.add_argument("--seed", type=int, default=0, help="for the samples")
    parser.add_argument("--beam_size", type=int, default=20, help="for the searches")
    parser.add_argument("text", nargs="*", default=["abcdefg", "abcgdef", "thank you.", "thank uoy."], help="to score")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    try:
        indices("".join(args.text))
        model = models[args.model]()
    except (ValueError, NotImplementedError) as error:
        parser.exit(2, f"error: {str(error) or 'the TCN is not written yet'}\n")
    except (OSError, RuntimeError, EOFError, UnpicklingError):
        parser.exit(2, f"error: {WEIGHTS} is missing or does not fit the TCN: train it with python -m homework.train\n")
    sections = {
        "Log-likelihoods": lambda: args.text,
        "Samples": lambda: [sample_random(model) for _ in range(10)],
        "Beam search": lambda: beam_search(model, args.beam_size),
        "Beam search, by the average": lambda: beam_search(model, args.beam_size, average_log_likelihood=True),
    }
    for title, texts in sections.items():
        try:
            lines = [f"{float(log_likelihood(model, text)):9.2f}  {text}" for text in texts()]
        except NotImplementedError as error:
            lines = [f"  {str(error) or 'a function is not written yet'}"]
        print(title, *lines, "", sep="\n")


if __name__ == "__main__":
    main()
