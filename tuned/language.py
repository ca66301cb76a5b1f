"""Sampling and beam search with the gated TCN's cache. Any other model is decoded as in the textbook."""

import torch

from homework import language as textbook
from homework.language import TopNHeap
from homework.models import LanguageModel
from homework.utils import vocab

from .models import TCN

PERIOD = vocab.index(".")


def sample_random(model: LanguageModel, max_length: int = 100) -> str:
    if not isinstance(model, TCN):
        return textbook.sample_random(model, max_length)
    drawn: list[int] = []
    with torch.inference_mode():
        log_probs, state = model.start()
        for length in range(1, max_length + 1):
            drawn.append(int(torch.multinomial(log_probs[0].exp(), 1)))
            if drawn[-1] == PERIOD or length == max_length:
                break
            log_probs, state = model.step(state, [0], drawn[-1:])
    return "".join(vocab[character] for character in drawn)


def beam_search(
    model: LanguageModel,
    beam_size: int,
    n_results: int = 10,
    max_length: int = 100,
    average_log_likelihood: bool = False,
) -> list[str]:
    """Extends the whole beam in one call, and drops the texts that can no longer join the results."""
    if not isinstance(model, TCN):
        return textbook.beam_search(model, beam_size, n_results, max_length, average_log_likelihood)
    results = TopNHeap(n_results)
    beam, totals = [""], torch.zeros(1, dtype=torch.float64)
    with torch.inference_mode():
        log_probs, state = model.start()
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
            log_probs, state = model.step(state, parents, characters)
    return [text for _, text in sorted(results.elements, reverse=True)]


def _best(candidates: torch.Tensor, count: int) -> tuple[torch.Tensor, list[int], list[int]]:
    """The `count` highest finite values of (beam, 28), highest first, with their rows and columns."""
    values, places = candidates.flatten().topk(min(count, int(candidates.isfinite().sum())))
    return values, (places // len(vocab)).tolist(), (places % len(vocab)).tolist()
