import math
import random
import re
import statistics
from collections import Counter
from itertools import islice
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from homework.dictionary import DefinitionModel, Example, contrastive, evaluate_model
from homework.dictionary.batching import POOL, batches_of, common_first, shuffled
from homework.dictionary.model import make_encoder
from homework.dictionary.vectors import load_vectors
from seqlab.word_search import Search
from tests.overlays import ROOT
from tuned.dictionary.gated import GatedEncoder
from tuned.dictionary.index import products

seeds = st.integers(0, 2**31)


@pytest.fixture(scope="module")
def table(tiny):
    return load_vectors(tiny / "vectors.npz")


def given_model(head_vectors, queries):
    return SimpleNamespace(
        head_words=[str(row) for row in range(len(head_vectors))],
        head_vectors=head_vectors,
        encode=lambda descriptions: queries[[int(text) for text in descriptions]],
    )


@pytest.mark.parametrize("encoder_type", ["bow", "recurrent", "gated"])
@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=4), seed=seeds)
def test_a_row_is_encoded_as_if_alone(encoder_type, lengths, seed):
    torch.manual_seed(seed)
    encoder = GatedEncoder(5, 8, 6) if encoder_type == "gated" else make_encoder(encoder_type, 5, 8, 6)
    encoder, words = encoder.eval(), torch.randn(len(lengths), max(lengths) + 1, 5)
    with torch.no_grad():
        for parameter in encoder.parameters():
            parameter.normal_(std=0.3)
        alone = [encoder(row[None, :n], torch.tensor([n])) for row, n in zip(words, lengths, strict=True)]
        torch.testing.assert_close(encoder(words, torch.tensor(lengths)), torch.cat(alone), atol=1e-4, rtol=1e-4)


@given(size=st.integers(1, 30), count=st.integers(1, 20), batch_size=st.integers(1, 25), seed=seeds)
def test_ranks_agree_with_sorting(size, count, batch_size, seed):
    torch.manual_seed(seed)
    vectors, queries = torch.randn(size, 3, dtype=torch.float64), torch.randn(count, 3, dtype=torch.float64)
    heads = torch.randint(size + 1, (count,)).tolist()  # `size` is outside the vocabulary
    orders = [F.cosine_similarity(query[None], vectors).argsort(descending=True).tolist() for query in queries]
    expected = [order.index(head) + 1 if head < size else size for order, head in zip(orders, heads, strict=True)]
    examples = [Example(str(head), str(i)) for i, head in enumerate(heads)]
    result = evaluate_model(given_model(vectors, queries), examples, batch_size)
    assert (result.ranks, result.median_rank) == (expected, statistics.median(expected))
    assert (result.best[0][1], result.worst[0][1]) == (min(expected), max(expected))


def test_the_sheets_worked_example():
    sheet = (ROOT / "docs/assignments/dictionary.md").read_text(encoding="utf-8")
    table = [[*map(float, row)] for row in re.findall(r"\| \((\d+), (\d+)\) \| ([\d.]+) \| (\d+) \|", sheet)]
    vectors, cosines, ranks = torch.tensor(table).split([2, 1, 1], 1)
    model = given_model(vectors, torch.tensor([[3.0, 4.0]]))
    torch.testing.assert_close(F.cosine_similarity(vectors, model.encode(["0"])), cosines[:, 0])
    assert evaluate_model(model, [Example(head, "0") for head in "0123"]).ranks == ranks[:, 0].tolist()
    assert evaluate_model(model, [Example(head, "0") for head in "0133"]).median_rank == 3.5


@pytest.mark.parametrize("value", [0.0, torch.nan])
def test_a_model_that_says_nothing_comes_last(value):
    model = given_model(torch.randn(9, 3), torch.full((1, 3), value))
    assert evaluate_model(model, [Example("4", "0")]).ranks == [9]


def test_unknown_words_count_as_their_stem_or_not_at_all(table):
    model = DefinitionModel(table, "bow", ["fish", "berry", "bake", "red"], max_seq_len=4)
    assert model.tokenize("Fishes, qqq BERRIES baking; fish's red") == [0, 1, 2, 0]
    vectors = model.encode(["qqq", "red fish", ""])
    assert vectors.any(1).tolist() == [False, True, False]
    assert model.encode([]).shape == (0, table.width)


def test_a_table_is_known_by_its_landmarks(table):
    landmarks = table.landmarks()
    assert table.agrees_with({word: [x + 0.05 for x in vector] for word, vector in landmarks.items()})
    assert not table.agrees_with({word: vector[::-1] for word, vector in landmarks.items()})
    assert not table.agrees_with({"unheard": [0.0] * table.width})


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=40), batch_size=st.integers(1, 7))
def test_every_row_comes_up_equally_often(lengths, batch_size):
    rows = [([0] * length, i) for i, length in enumerate(lengths)]
    batches = list(islice(batches_of(shuffled(rows), batch_size), POOL * len(rows)))
    assert Counter(head for batch in batches for _, head in batch) == dict.fromkeys(range(len(rows)), POOL * batch_size)


def test_common_words_and_first_senses_come_up_more():
    random.seed(0)
    examples = [Example("common", "first"), Example("common", "second"), Example("rare", "other")]
    drawn = Counter(text for _, text in islice(common_first(examples, {"common": 100, "rare": 0}), 3000))
    assert drawn["first"] > 1.2 * drawn["second"] > 2.4 * drawn["other"] > 0


def test_wording_counts_by_how_much_is_shared_and_how_rare_it_is(table):
    texts = ("a red bird", "a red fish", "a grey stone", "a pink cloth")
    search = Search(DefinitionModel(table, "bow"), list(zip(table.words, texts, strict=False)))
    same, rare_word, common_word, _, undefined = search.overlap("A red bird!")[:5].tolist()
    assert same == pytest.approx(1) and same > rare_word > common_word > undefined == 0


some_words = st.lists(st.sampled_from("abcde"), max_size=4)


@given(st.lists(some_words, max_size=5), some_words)
def test_wording_is_the_weighted_share_of_words_in_common(table, texts, query):
    search = Search(DefinitionModel(table, "bow"), list(zip(table.words, map(" ".join, texts), strict=False)))
    rarity = {word: math.log(1 + len(texts) / sum(word in each for each in texts)) for text in texts for word in text}
    for text, found in zip(texts, search.overlap(" ".join(query)).tolist(), strict=False):
        both, either = (sum(rarity.get(word, 0) for word in each) for each in ({*text} & {*query}, {*text, *query}))
        assert found == pytest.approx(both and both / either, abs=1e-5)


def test_the_sampled_softmax_estimates_the_whole_one(table):
    torch.manual_seed(0)
    model, heads = DefinitionModel(table, "bow"), torch.tensor([3, 7, 3])
    tokens, lengths = model.pad([[26, 1], [30], [28, 29, 31]])
    logits = contrastive.SHARPNESS * F.normalize(model(tokens, lengths)) @ F.normalize(model.head_vectors).T
    estimate = contrastive.softmax_step(model, torch.optim.SGD(model.parameters(), 0), tokens, lengths, heads)
    assert estimate == pytest.approx(F.cross_entropy(logits, heads).item(), abs=0.25)


@pytest.mark.parametrize("count", [1, 9])
def test_half_precision_products(count):
    queries, vectors = F.normalize(torch.randn(count, 16)), F.normalize(torch.randn(5000, 16))
    torch.testing.assert_close(products(queries, vectors.half()), queries @ vectors.T, atol=3e-3, rtol=0)
