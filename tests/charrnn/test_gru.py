"""Our GRUs against torch's."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from homework.charrnn import GRU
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
