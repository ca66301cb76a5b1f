"""The Transformer against torch's own layers, and the searches against enumeration."""

import ast
import itertools
import re

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from homework.translation import (
    BOS,
    EOS,
    PAD,
    MultiHeadAttention,
    Transformer,
    attention,
    beam_search,
    greedy_decode,
    label_smoothing_loss,
    make_batch,
    warmup_rate,
)
from homework.translation.data import pad
from homework.translation.training import train_step
from tests.overlays import ROOT
from tuned.translation.shortlist import sampled_loss, shortlist_step

quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds, sizes = st.integers(0, 2**31), st.integers(1, 5)
sources = st.lists(st.lists(st.integers(3, 4), min_size=1, max_size=4), min_size=1, max_size=3)


def tiny(seed, vocab_size=5):
    torch.manual_seed(seed)
    model = Transformer(vocab_size, d_model=8, heads=2, d_ff=16, layers=2, decoder_layers=2, dropout=0.0)
    for parameter in model.decoder.parameters():
        parameter.data *= 3  # else the tied embedding makes it repeat its input
    return model.double().eval()


def log_probability(model, source, tokens):
    log_probs = model(torch.tensor([source]), torch.tensor([[BOS, *tokens[:-1]]]))[0].log_softmax(1)
    return log_probs[range(len(tokens)), tokens].sum().item()


@quick
@given(seeds, sizes, sizes, sizes, sizes)
def test_attention_matches_torch(seed, n, m, d_k, d_v):
    torch.manual_seed(seed)
    query, key, value = torch.randn(2, 3, n, d_k), torch.randn(2, 3, m, d_k), torch.randn(2, 3, m, d_v)
    mask = torch.rand(2, 1, n, m) < 0.5
    mask[..., seed % m] = True
    expected = F.scaled_dot_product_attention(query, key, value, mask)
    torch.testing.assert_close(attention(query, key, value, mask), expected)


@quick
@given(seeds, sizes, sizes, sizes)
def test_multi_head_attention_matches_torch(seed, heads, n, m):
    torch.manual_seed(seed)
    ours = MultiHeadAttention(2 * heads, heads)
    theirs = torch.nn.MultiheadAttention(2 * heads, heads, bias=False, batch_first=True)
    theirs.in_proj_weight.data = torch.cat([ours.query.weight, ours.key.weight, ours.value.weight]).data
    theirs.out_proj.weight.data = ours.output.weight.data
    x, context = torch.randn(2, n, 2 * heads), torch.randn(2, m, 2 * heads)
    torch.testing.assert_close(ours(x, context), theirs(x, context, context)[0])


@quick
@given(seeds, sources)
def test_the_cache_follows_reordered_hypotheses(seed, rows):
    model = tiny(seed)
    live = [(row, [BOS]) for row in rows]
    log_probs, state = model.start(pad(rows))
    for count in (3, 3, 1, 2):
        parents, tokens = torch.randint(len(live), (count,)).tolist(), torch.randint(5, (count,)).tolist()
        live = [(live[parent][0], [*live[parent][1], token]) for parent, token in zip(parents, tokens, strict=True)]
        log_probs, state = model.step(state, parents, tokens)
        alone = [model(torch.tensor([source]), torch.tensor([target]))[0, -1] for source, target in live]
        torch.testing.assert_close(log_probs, torch.stack(alone).log_softmax(1))


@settings(quick, max_examples=8)
@given(seeds, sources, st.integers(1, 3), st.sampled_from([0.0, 0.6, 1.0, 2.0]))
@torch.no_grad()
def test_a_wide_beam_finds_the_best_translation(seed, rows, max_length, alpha):
    model = tiny(seed)
    words = [token for token in range(5) if token != EOS]
    endings = [[*start, EOS] for length in range(max_length) for start in itertools.product(words, repeat=length)]
    endings += map(list, itertools.product(words, repeat=max_length))
    for source, found in zip(rows, beam_search(model, pad(rows), max_length, 200, alpha), strict=True):
        best = max(endings, key=lambda tokens: log_probability(model, source, tokens) / len(tokens) ** alpha)
        assert found == [token for token in best if token != EOS]


@quick
@given(seeds, sources, sizes)
def test_a_beam_of_one_is_greedy(seed, rows, max_length):
    model = tiny(seed)
    assert beam_search(model, pad(rows), max_length, 1) == greedy_decode(model, pad(rows), max_length)


@quick
@given(seeds, st.sampled_from([0.0, 0.1, 0.9]))
def test_both_losses_match_torch(seed, smoothing):
    torch.manual_seed(seed)
    decoded, table, target = torch.randn(2, 4, 3), torch.randn(9, 3), torch.randint(9, (2, 4))
    target[0, 0], target[1, 3] = 5, PAD
    logits, real = decoded @ table.T, target != PAD
    expected = F.cross_entropy(logits.mT, target, ignore_index=PAD, label_smoothing=smoothing)
    torch.testing.assert_close(label_smoothing_loss(logits, target, smoothing), expected)
    torch.testing.assert_close(sampled_loss(decoded[real], table, target[real], 9, smoothing), expected)


def test_a_small_sample_stands_for_the_whole_vocabulary():
    torch.manual_seed(0)
    decoded, table, target = torch.randn(50, 4) / 2, torch.randn(2000, 4), torch.randint(1, 20, (50,))
    estimate = torch.stack([sampled_loss(decoded, table, target, 100, 0.0) for _ in range(20)]).mean()
    assert estimate.item() == pytest.approx(F.cross_entropy(decoded @ table.T, target).item(), abs=0.05)


def test_a_full_shortlist_takes_the_plain_step():
    examples = [([3, 4], [4]), ([4], [3, 3, 4]), ([3, 3, 3], [4, 3])]
    plain, short = tiny(0), tiny(0)
    train_step(plain, torch.optim.SGD(plain.parameters(), 0.1), make_batch(examples), 0.1)
    parts = [make_batch(examples[:2]), make_batch(examples[2:])]
    shortlist_step(short, torch.optim.SGD(short.parameters(), 0.1), parts, 5, 0.1)
    torch.testing.assert_close(short.state_dict(), plain.state_dict())


def test_the_rate_peaks_at_the_end_of_the_warm_up():
    rates = [warmup_rate(step, 16, 100) for step in range(1, 401)]
    assert rates.index(max(rates)) == 99
    assert (rates[49], rates[99], rates[399]) == pytest.approx((0.0125, 0.025, 0.0125))


def test_the_sheets_worked_examples():
    sheet = (ROOT / "docs/assignments/translation.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\([01, ]+\)) \| (\d+) \| (\w+) \|.*\| ([\d.]+) \|$", sheet, re.M)
    key, value, mask, weights = (torch.tensor([*map(ast.literal_eval, column)]) for column in zip(*rows, strict=True))
    found = attention(torch.ones(1, 4), key.float(), torch.eye(3), mask)[0]
    torch.testing.assert_close(found, weights, atol=5e-4, rtol=0)
    assert f"The output is **{found @ value.float():.2f}**" in sheet
    loss = label_smoothing_loss(torch.tensor([[[0.1, 0.2, 0.3, 0.4]]]).log(), torch.tensor([[3]]), 0.2)
    assert f"= **{loss:.3f}**" in sheet
