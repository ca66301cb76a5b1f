"""Searching for a translation. Both searches use the model through `start` and `step` alone."""

from torch import Tensor

from .tokenizer import EOS
from .transformer import Transformer


def greedy_decode(model: Transformer, source: Tensor, max_length: int) -> list[list[int]]:
    """For each row of source (B, S), the tokens that come of always taking the most probable one.

    A translation ends before its first EOS, or when it has max_length tokens (1 or more). It holds no BOS or EOS.
    Stop as soon as every row has ended.
    """
    results = [[] for _ in source]
    done = [False] * len(source)
    log_probs, state = model.start(source)
    for length in range(1, max_length + 1):
        tokens = log_probs.argmax(dim=1).tolist()
        for row, token in enumerate(tokens):
            done[row] = done[row] or token == EOS
            if not done[row]:
                results[row].append(token)
        if all(done) or length == max_length:
            break
        log_probs, state = model.step(state, list(range(len(source))), tokens)
    return results


def beam_search(
    model: Transformer, source: Tensor, max_length: int, beam_size: int = 4, alpha: float = 1.0
) -> list[list[int]]:
    """For each row of source (B, S), the best translation that a beam of `beam_size` finds, without BOS or EOS.

    At each step, keep a sentence's beam_size most probable extensions of its hypotheses. One that ends in EOS, or
    has reached max_length tokens, is finished, and is extended no further. It may or may not take up a place in
    the beam. The best finished one has the highest log-probability / length^alpha, where both count its EOS if
    it has one, and alpha is 0 or more.
    """
    results = []
    for sentence in source:
        log_probs, state = model.start(sentence[None])
        beam, finished = [(0.0, [])], []
        for length in range(1, max_length + 1):
            totals = log_probs + log_probs.new_tensor([score for score, _ in beam])[:, None]
            top = totals.flatten().topk(min(beam_size, totals.numel()))
            parents, new_beam = [], []
            for score, index in zip(top.values.tolist(), top.indices.tolist(), strict=True):
                parent, token = divmod(index, totals.size(1))
                tokens = beam[parent][1]
                if token == EOS:
                    finished.append((score / length**alpha, tokens))
                elif length == max_length:
                    finished.append((score / length**alpha, [*tokens, token]))
                else:
                    parents.append(parent)
                    new_beam.append((score, [*tokens, token]))
            beam = new_beam
            if not beam:
                break
            log_probs, state = model.step(state, parents, [tokens[-1] for _, tokens in beam])
        results.append(max(finished)[1])
    return results
