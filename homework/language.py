"""Score, sample and search text under a language model."""

import heapq
from typing import Any

import torch

from .common.console import command
from .common.flags import Parser, at_least
from .models import AdjacentLanguageModel, Bigram, LanguageModel, load_model
from .utils import indices, vocab

PERIOD = vocab.index(".")


def log_likelihood(model: LanguageModel, some_text: str) -> float:
    """The log-probability that `model` generates `some_text`: a sum over its characters, and 0 for ""."""
    # BEGIN SOLUTION
    characters = indices(some_text)
    with torch.no_grad():
        log_probs = model.predict_all(some_text).cpu()  # (28, n + 1): the last column is for what follows
    return log_probs[characters, torch.arange(len(characters))].sum().item()
    # END SOLUTION


def sample_random(model: LanguageModel, max_length: int = 100) -> str:
    """Draw one character after another from `model`, up to a period (which is kept) or `max_length` characters."""
    # BEGIN SOLUTION
    decoder = _decoder(model)
    drawn: list[int] = []
    with torch.inference_mode():
        log_probs, state = decoder.start(model)
        for length in range(1, max_length + 1):
            drawn.append(int(torch.multinomial(log_probs[0].exp(), 1)))
            if drawn[-1] == PERIOD or length == max_length:
                break
            log_probs, state = decoder.step(model, state, [0], drawn[-1:])
    return "".join(vocab[character] for character in drawn)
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
    if min(beam_size, n_results, max_length) < 1:
        raise ValueError(f"beam_size={beam_size}, n_results={n_results} and max_length={max_length} must be 1 or more")
    decoder = _decoder(model)
    results = TopNHeap(n_results)
    beam, totals = [""], torch.zeros(1, dtype=torch.float64)
    with torch.inference_mode():
        log_probs, state = decoder.start(model)
        for length in range(1, max_length + 1):
            candidates = totals[:, None] + log_probs.cpu()  # (beam, 28)
            ends = (torch.arange(len(vocab)) == PERIOD) | (length == max_length)
            finished, parents, characters = _best(candidates.masked_fill(~ends, -torch.inf), n_results)
            for total, parent, character in zip(finished.tolist(), parents, characters, strict=True):
                results.add((total / length if average_log_likelihood else total, beam[parent] + vocab[character]))
            if len(results.elements) == n_results:
                # A total only falls as its text grows, so a text below this can never join the results.
                ends = ends | (candidates < results.elements[0][0] * (max_length if average_log_likelihood else 1))
            # Live texts are equally long, so both scores put them in one order.
            totals, parents, characters = _best(candidates.masked_fill(ends, -torch.inf), beam_size)
            if not parents:
                break
            beam = [beam[parent] + vocab[character] for parent, character in zip(parents, characters, strict=True)]
            log_probs, state = decoder.step(model, state, parents, characters)
    return [text for _, text in sorted(results.elements, reverse=True)]
    # END SOLUTION


# BEGIN STAFF
def _best(candidates: torch.Tensor, count: int) -> tuple[torch.Tensor, list[int], list[int]]:
    """The `count` highest finite values of (beam, 28), highest first, with their rows and columns."""
    values, places = candidates.flatten().topk(min(count, int(candidates.isfinite().sum())))
    return values, (places // len(vocab)).tolist(), (places % len(vocab)).tolist()


def _decoder(model: LanguageModel) -> type[LanguageModel]:
    """The class whose start and step suit `model`. The defaults serve any object that has predict_next."""
    return type(model) if isinstance(model, LanguageModel) else LanguageModel


# END STAFF
def main() -> None:
    models = {"Adjacent": AdjacentLanguageModel, "Bigram": Bigram, "TCN": load_model}
    parser = Parser("homework.language", __doc__)
    parser.add_argument("-m", "--model", choices=models, default="Adjacent", help="the language model")
    parser.add_argument("--seed", type=at_least(0), default=0, help="for the samples")
    parser.add_argument("text", nargs="*", default=["abcdefg", "abcgdef", "thank you.", "thank uoy."], help="to score")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    model = models[args.model]()
    sections = {
        "Log-likelihoods": lambda: args.text,
        "Samples": lambda: [sample_random(model) for _ in range(10)],
        "Beam search": lambda: beam_search(model, 100),
        "Beam search, by average log-likelihood": lambda: beam_search(model, 100, average_log_likelihood=True),
    }
    for title, texts in sections.items():
        try:
            lines = [f"{float(log_likelihood(model, text)):9.2f}  {text}" for text in texts()]
        except NotImplementedError as error:
            lines = [f"  {error}"]
        print(title, *lines, "", sep="\n")


if __name__ == "__main__":
    with command():
        main()
