"""Searching for a translation. Both searches use the model through `start` and `step` alone."""

import heapq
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
    translations: list[list[int]] = [[] for _ in source]
    sentences = list(range(len(source)))  # which sentence each row of log_probs belongs to
    log_probs, state = model.start(source)
    for length in range(1, max_length + 1):
        best = log_probs.argmax(dim=1).tolist()
        rows = [row for row, token in enumerate(best) if token != EOS]  # those that go on
        for row in rows:
            translations[sentences[row]].append(best[row])
        if not rows or length == max_length:
            break
        sentences = [sentences[row] for row in rows]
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
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in source]  # each sentence's (score, translation)
    # A hypothesis for each row of log_probs: (its sentence, its total log-probability, its tokens).
    live: list[tuple[int, float, list[int]]] = [(sentence, 0.0, []) for sentence in range(len(source))]
    log_probs, state = model.start(source)
    for length in range(1, max_length + 1):
        # Extend each hypothesis. Only its own beam_size best tokens can be among its sentence's best.
        top_log_probs, top_tokens = log_probs.topk(min(beam_size, log_probs.shape[1]))
        extensions = defaultdict(list)  # for each sentence: (total log-probability, the row that it extends, tokens)
        for row, (sentence, total, tokens) in enumerate(live):
            for log_prob, token in zip(top_log_probs[row].tolist(), top_tokens[row].tolist(), strict=True):
                extensions[sentence].append((total + log_prob, row, [*tokens, token]))
        # Keep each sentence's best. A finished hypothesis keeps its place, so the beam narrows until it is empty.
        live, parents = [], []  # live[i] extends row parents[i], whose cache model.step will copy
        for sentence, candidates in extensions.items():
            for total, row, tokens in heapq.nlargest(beam_size - len(finished[sentence]), candidates):
                if tokens[-1] == EOS or length == max_length:
                    translation = tokens[:-1] if tokens[-1] == EOS else tokens
                    finished[sentence].append((total / length**alpha, translation))
                else:
                    live.append((sentence, total, tokens))
                    parents.append(row)
        if not live:
            break
        log_probs, state = model.step(state, parents, [tokens[-1] for _, _, tokens in live])
    return [max(scored)[1] for scored in finished]  # pairs are compared by their first item, the score
    # END SOLUTION
