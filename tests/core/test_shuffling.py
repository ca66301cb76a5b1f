"""Which numbers of a model's parameters an answer uses, however the model gets at them."""

import pytest
import torch
from torch import nn

from grader.probing.shuffling import used_numbers

ROWS = [1, 4]
LOOK_UPS = {
    "index": lambda table: table[ROWS],
    "embedding": lambda table: nn.functional.embedding(torch.tensor(ROWS), table, sparse=True),
    "data": lambda table: table.data[ROWS].numpy(),
    "detach": lambda table: table.detach().log_softmax(1)[ROWS].tolist(),
    "one-hot": lambda table: torch.eye(len(table))[ROWS] @ table,
    "argmax": lambda table: [int(table[row].argmax()) for row in ROWS],
}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("way", LOOK_UPS)
def test_a_look_up_uses_its_rows_alone(way, mode):
    table = nn.Parameter(torch.randn(6, 3), requires_grad=False)
    used = used_numbers(mode()(lambda: LOOK_UPS[way](table)), [table])[id(table)]
    assert used.tolist() == [[row in ROWS] * 3 for row in range(6)]


def test_a_network_uses_all_of_its_layers():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 4), nn.GRU(4, 5)).eval()
    masks = used_numbers(torch.no_grad()(lambda: model(torch.randn(2, 3))[0].argmax()), [*model.parameters()])
    assert len(masks) == 6 and all(mask.all() for mask in masks.values())


def test_nothing_is_claimed_of_code_that_has_no_gradient():
    weight = nn.Parameter(torch.randn(3, 3))
    assert used_numbers(lambda: torch.mm(weight[:1], weight, out=torch.empty(1, 3)), [weight]) == {}
    assert used_numbers(lambda: weight.detach().numpy().sum(), [weight]) == {}
