"""Once torch's ready-made layers are removed from a process, no road leads to them."""

import pytest

PROGRAM = """
import importlib, torch, torch.nn.functional as F
from torch import nn
from torch._decomp import decomposition_table
from grader.sandbox import ready_made

x, q, gru = torch.ones(3, 1, 2), torch.ones(1, 1, 2, 8), nn.GRU(2, 2)
arguments = x, torch.zeros(1, 1, 2), gru._flat_weights, True, 1, 0.0, False, False, False
operator, late = torch.ops.aten.gru.input, importlib.import_module
roads = {
    "TRANSFORMER_LAYERS": [
        lambda: nn.TransformerEncoderLayer(2, 1, 4)(x),
        lambda: nn.TransformerDecoderLayer(2, 1, 4)(x, x),
    ],
    "RECURRENT": [
        lambda: gru(x),
        lambda: nn.GRUCell(2, 2)(x[0]),
        lambda: nn.LSTM(2, 2)(x),
        lambda: decomposition_table[operator](*arguments),
        lambda: operator.decompose(*arguments),
        lambda: operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *arguments),
    ],
    "ATTENTION": [
        lambda: F.scaled_dot_product_attention(q, q, q),
        lambda: torch._scaled_dot_product_attention_math(q, q, q),
        lambda: torch._scaled_dot_product_flash_attention_for_cpu(q, q, q),
        lambda: nn.MultiheadAttention(2, 1)(x, x, x),
        lambda: importlib.reload(late("torch.nn.modules.activation")).MultiheadAttention(2, 1)(x, x, x),
    ],
}
for name, calls in roads.items():
    for call in calls:
        call()  # it works until its own kind is removed
    ready_made.remove(getattr(ready_made, name))
    for number, call in enumerate(calls):
        try:
            call()
            print(name, number, "ran")
        except ready_made.ReadyMade:
            pass
print(len(ready_made.tried), "refused")
"""


@pytest.mark.slow
def test_every_road_is_closed(python):
    done = python("-c", PROGRAM)
    assert done.stdout == "13 refused\n", done.stderr
