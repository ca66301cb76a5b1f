"""Searching for a translation. Both searches use the model through `start` and `step` alone."""

import heapq
import math
from collections import defaultdict

from torch import Tensor

from .tokenizer import EOS
from .transformer import Transformer


def greedy_decode(model: Transformer, source: Tensor, max_length: int) -> list[list[int]]:
    """For each row of source (B, S), the tokens that come of always taking the most probable one.

    A translation ends before its first EOS, or when it has max_length tokens (1 or more). It holds no BOS or EOS.
    Stop as soon as every row has ended.
    """
    # BEGIN SOLUTION
    translations: list[list[int]] = [[] for _ in range(len(source))]
    live = translations  # one for each row of log_probs
    log_probs, state = model.start(source)
    for length in range(1, max_length + 1):
        best = log_probs.max(1).indices.tolist()
        rows = [row for row, token in enumerate(best) if token != EOS]
        for row in rows:
            live[row].append(best[row])
        if not rows or length == max_length:
            break
        live = [live[row] for row in rows]
        log_probs, state = model.step(state, rows, [best[row] for row in rows])
    return translations
    # END SOLUTION


def beam_search(
    model: Transformer, source: Tensor, max_length: int, beam_size: int = 4, alpha: float = 1.0
) -> list[list[int]]:
    """For each row of source (B, S), the best translation that a beam of `beam_size` finds, without BOS or EOS.

    At each step, keep a sentence's beam_size most probable extensions of its hypotheses. One that ends in EOS, or
    has reached max_length tokens, is finished, and is extended no further. It may or may not take up a place in
    the beam. The best finished one has the highest log-probability / length^alpha, where both count its EOS if
    it has one, and alpha is 0 or more.
    """
    # BEGIN SOLUTION
    best: list[tuple[float, list[int]]] = [(-math.inf, [])] * len(source)
    places = [beam_size] * len(source)  # a finished hypothesis keeps its place, so the beam narrows
    live: list[tuple[int, float, list[int]]] = [(sentence, 0.0, []) for sentence in range(len(source))]
    log_probs, state = model.start(source)
    for length in range(1, max_length + 1):
        top_log_probs, top_tokens = (top.tolist() for top in log_probs.topk(min(beam_size, log_probs.shape[1])))
        extensions = defaultdict(list)
        for row, (sentence, total, tokens) in enumerate(live):
            for log_prob, token in zip(top_log_probs[row], top_tokens[row], strict=True):
                extensions[sentence].append((total + log_prob, row, [*tokens, token]))
        live, parents = [], []
        for sentence, candidates in extensions.items():
            for total, row, tokens in heapq.nlargest(places[sentence], candidates):
                if tokens[-1] == EOS or length == max_length:
                    places[sentence] -= 1
                    translation = tokens[:-1] if tokens[-1] == EOS else tokens
                    best[sentence] = max(best[sentence], (total / length**alpha, translation))
                elif total / max_length**alpha > best[sentence][0]:  # else no ending could make it the best
                    live.append((sentence, total, tokens))
                    parents.append(row)
        if not live:
            break
        log_probs, state = model.step(state, parents, [tokens[-1] for _, _, tokens in live])
    return [translation for _, translation in best]
    # END SOLUTION
