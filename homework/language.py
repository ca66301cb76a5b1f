"""Score, sample and search text under a language model."""

import heapq
from argparse import ArgumentParser
from pickle import UnpicklingError
from typing import Any

import torch

from .models import WEIGHTS, AdjacentLanguageModel, Bigram, LanguageModel, load_model
from .utils import indices, vocab


def log_likelihood(model: LanguageModel, some_text: str) -> float:
    """The log-probability that `model` generates `some_text`: a sum over its characters, and 0 for ""."""
    # BEGIN SOLUTION
    log_probs = model.predict_all(some_text)  # (28, n + 1): column i is for character i
    return sum((log_probs[vocab.index(character), i].item() for i, character in enumerate(some_text)), start=0.0)
    # END SOLUTION


def sample_random(model: LanguageModel, max_length: int = 100) -> str:
    """Draw one character after another from `model`, up to a period (which is kept) or `max_length` characters."""
    # BEGIN SOLUTION
    text = ""
    while len(text) < max_length and not text.endswith("."):
        probabilities = model.predict_next(text).exp()  # (28,): multinomial takes probabilities, not logarithms
        text += vocab[int(torch.multinomial(probabilities, 1))]
    return text
    # END SOLUTION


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
    # BEGIN SOLUTION
    results = TopNHeap(n_results)  # finished texts, as (score, text)
    beam = [(0.0, "")]  # unfinished texts, as (log-likelihood, text)
    for length in range(1, max_length + 1):
        # All unfinished texts are equally long, so dividing by the length would not change their order.
        next_beam = TopNHeap(beam_size)
        for total, text in beam:
            for character, log_prob in zip(vocab, model.predict_next(text).tolist(), strict=True):
                new_total, new_text = total + log_prob, text + character
                if character == "." or length == max_length:
                    results.add((new_total / length if average_log_likelihood else new_total, new_text))
                else:
                    next_beam.add((new_total, new_text))
        beam = next_beam.elements
    return [text for _, text in sorted(results.elements, reverse=True)]
    # END SOLUTION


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
