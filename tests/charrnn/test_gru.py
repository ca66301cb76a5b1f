"""Our GRUs against torch's."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from grader.assignments.charrnn.equations import MISTAKES, cell, readings
from homework.charrnn import GRU
from tests.overlays import ROOT
from tuned.charrnn.fused import FusedGRU

pytestmark = pytest.mark.filterwarnings("ignore:dropout option adds dropout")

OPTIONS = st.fixed_dictionaries(
    {
        "input_size": st.integers(1, 4),
        "hidden_size": st.integers(1, 5),
        "num_layers": st.integers(1, 3),
        "bias": st.booleans(),
        "batch_first": st.booleans(),
        "dropout": st.sampled_from([0.0, 0.3, 1.0]),
        "bidirectional": st.booleans(),
        "device": st.sampled_from([None, "cpu"]),
        "dtype": st.sampled_from([None, torch.float64]),
    }
)


def results(gru, x, hx):
    """The outputs, and the gradients of a random mixture of them."""
    leaves = [t.clone().requires_grad_() for t in (x, hx) if t is not None]
    torch.manual_seed(1)  # the same seed drops the same units
    outputs = gru(*leaves)
    loss = sum((output * torch.randn(output.shape)).sum() for output in outputs)
    return outputs, torch.autograd.grad(loss, [*leaves, *gru.parameters()])


@settings(max_examples=120)
@given(OPTIONS, st.sampled_from([1, 2, 5, 19]), st.sampled_from([(), (1,), (3,)]), st.booleans(), st.booleans())
def test_outputs_and_gradients_match_torch(options, length, batch, has_state, training):
    compare(GRU, options, length, batch, has_state, training)


@given(OPTIONS, st.sampled_from([1, 2, 5, 19]), st.sampled_from([(1,), (3,)]), st.sampled_from([True, True, False]))
def test_the_fused_gru_matches_torch(options, length, batch, like_a_decoder):
    usual = {"bias": True, "batch_first": False, "dropout": 0.0, "bidirectional": False}
    compare(FusedGRU, options | usual if like_a_decoder else options, length, batch, True, True)


def compare(kind, options, length, batch, has_state, training):
    torch.manual_seed(0)
    theirs, ours = nn.GRU(**options).train(training), kind(**options).train(training)
    ours.load_state_dict(theirs.state_dict())
    steps = (*batch, length) if options["batch_first"] else (length, *batch)
    x = torch.randn(*steps, options["input_size"], dtype=options["dtype"])
    states = options["num_layers"] * (1 + options["bidirectional"])
    hx = torch.randn(states, *batch, options["hidden_size"], dtype=options["dtype"]) if has_state else None
    tolerance = 1e-10 if options["dtype"] else 2e-5
    torch.testing.assert_close(results(ours, x, hx), results(theirs, x, hx), rtol=tolerance, atol=tolerance)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(OPTIONS)
def test_the_same_seed_gives_the_same_parameters_as_torch(options):
    dicts = []
    for kind in (GRU, nn.GRU):
        torch.manual_seed(0)
        dicts.append(kind(**options).state_dict())
    assert list(dicts[0]) == list(dicts[1])
    torch.testing.assert_close(*dicts)


def test_the_sheets_worked_example():
    sheet = (ROOT / "docs/assignments/charrnn.md").read_text(encoding="utf-8")
    given = {name: float(value) for name, value in re.findall(r"\b([Wb]_\w\w|x|h) = (-?\d+(?:\.\d+)?)", sheet)}
    r, z, n, after = map(float, re.findall(r"^[rznh]'? += .* = ([\d.]+)$", sheet, re.MULTILINE))
    gru, x, h = GRU(1, 1).requires_grad_(False), given["x"], given["h"]
    for name, parameter in gru.named_parameters():
        letter, side = "W" if "weight" in name else "b", name.split("_")[1][0]
        parameter.view(3).copy_(torch.tensor([given.get(f"{letter}_{side}{gate}", 0.0) for gate in "rzn"]))
    assert gru(torch.tensor([[x]]), torch.tensor([[h]]))[0].item() == pytest.approx(after, abs=5e-5)
    gates = (gru.weight_ih_l0 * x + gru.weight_hh_l0 * h).sigmoid().flatten()[:2]
    assert [*gates, (after - z * h) / (1 - z)] == pytest.approx([r, z, n], abs=1e-4)


@given(st.integers(0, 1000))
def test_the_judges_step_is_torchs(seed):
    torch.manual_seed(seed)
    gru, x, h = nn.GRU(3, 4).requires_grad_(False), torch.randn(1, 2, 3), torch.randn(1, 2, 4)
    blocks = next(readings({name: weight.numpy() for name, weight in gru.named_parameters()}, 3, 4))
    assert cell(blocks, x[0].numpy(), h[0].numpy()) == pytest.approx(gru(x, h)[0][0].numpy(), abs=1e-5)


def test_each_known_mistake_gives_a_state_of_its_own():
    rng = np.random.default_rng(0)
    blocks = [list(rng.normal(size=(3, 4, *width))) for width in ([3], [4], [], [])]
    x, h = rng.normal(size=(5, 3)), rng.normal(size=(5, 4))
    states = {cell(blocks, x, h, [name]).round(4).tobytes() for name in ["", *MISTAKES]}
    assert len(states) == len(MISTAKES) + 1


def test_second_derivatives():
    gru = GRU(2, 2, dtype=torch.float64)
    assert torch.autograd.gradgradcheck(gru, torch.randn(3, 1, 2, dtype=torch.float64, requires_grad=True))


def test_the_fused_gru_can_go_backwards_twice():
    x = torch.randn(4, 2, 3, requires_grad=True)
    loss = FusedGRU(3, 2)(x, torch.zeros(1, 2, 2))[0].sum()
    torch.testing.assert_close(torch.autograd.grad(loss, x, retain_graph=True), torch.autograd.grad(loss, x))


@pytest.mark.parametrize("kind", [GRU, FusedGRU])
def test_a_state_that_would_broadcast_is_refused(kind):
    with pytest.raises(ValueError, match=r"needs \(1, 4, 2\)"):
        kind(3, 2)(torch.zeros(2, 4, 3), torch.zeros(1, 1, 2))
