"""Properties of the reference solution, beyond what the grader asks of a student."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments.names.grids import as_grid
from homework.names import NameClassifier, load_model, str_to_tensor, top_predictions, unicode_to_ascii, vocabulary
from homework.names.model import MODELS, WEIGHTS
from homework.names.training import train_step
from tuned import names as tuned
from tuned.names.mining import hard_batches

plain_names = st.lists(st.text(vocabulary[:-1], max_size=25), min_size=1, max_size=5)


@given(st.text())
def test_any_text_becomes_text_of_the_vocabulary_and_stays_so(text):
    plain = unicode_to_ascii(text)
    assert set(plain) <= set(vocabulary)
    assert unicode_to_ascii(plain) == plain


@given(plain_names, st.none() | st.integers(1, 30))
def test_a_tensor_spells_its_names(names, input_length):
    length = input_length or max(map(len, names)) + 1
    assert as_grid(str_to_tensor(names, input_length).numpy()) == [f"{name}${'_' * 30}"[:length] for name in names]


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=15)
@given(st.lists(st.text(max_size=25), min_size=1, max_size=5))
def test_a_prediction_is_a_distribution_whatever_else_is_in_the_batch(kind, names):
    torch.manual_seed(0)
    model = NameClassifier("abc", kind, hidden_layer_size=8, num_layers=2)
    together = model.predict(names)
    torch.testing.assert_close(together.exp().sum(1), torch.ones(len(names)))
    torch.testing.assert_close(together, torch.cat([model.predict([name]) for name in names]))


def test_the_sheet_s_example_of_clipping():
    model = torch.nn.Linear(2, 1)
    model.bias.register_hook(lambda _: torch.tensor([3.0]))
    model.weight.register_hook(lambda _: torch.tensor([[0.0, 4.0]]))
    *_, norm = train_step(model, torch.optim.SGD(model.parameters()), torch.ones(1, 2), torch.tensor([0]), True)
    assert [norm, *model.bias.grad, *model.weight.grad[0]] == pytest.approx([5, 0.6, 0, 0.8], abs=1e-5)


def test_mining_favours_mistakes_and_keeps_each_name_s_labels_in_proportion():
    torch.manual_seed(0)
    model = NameClassifier("abc", hidden_layer_size=2)
    model.predict = lambda names: torch.tensor([[1.0, 0, 0]] * len(names)).log()  # right about Kim only
    batches = hard_batches(model, [["Abe", "Li", "Li", "Li"], ["Kim", "Li", "Ng", "Ng"]], torch.tensor([2, 0]), 12)
    drawn = [pair for _ in range(300) for x, y in [next(batches)] for pair in zip(as_grid(x.numpy()), y, strict=True)]
    labels = {name: [int(y) for row, y in drawn if row.startswith(name)] for name in ("Abe", "Kim", "Li")}
    assert (set(labels["Abe"]), set(labels["Kim"])) == ({2}, {0})
    assert len(labels["Abe"]) > 10 * len(labels["Kim"])
    assert labels["Li"].count(2) / len(labels["Li"]) == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(("path", "load"), [(WEIGHTS, load_model), (tuned.WEIGHTS, tuned.load_model)])
def test_the_shipped_weights_are_small_and_know_some_names(path, load):
    assert path.stat().st_size < 1_000_000
    guesses = top_predictions(load(), ["Yamamoto", "Kowalski", "Virtanen", "Nguyễn"], k=1)
    assert [best for ((best, _),) in guesses] == ["Japanese", "Polish", "Finnish", "Vietnamese"]
