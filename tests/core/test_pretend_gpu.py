"""The pretend GPU fails where a real one would, and nowhere else."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn

from grader.probing.devices import PretendGPU, on_gpu
from grader.sandbox.causes import cause_of


def packed(x, lengths):
    sequence = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    output, (state, _) = on_gpu(nn.LSTM(4, 4, batch_first=True))(sequence)
    return rnn.pad_packed_sequence(output, batch_first=True)[0].sum(1) + state[0]


def trained(x):
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(3), nn.Dropout()).to(x.device)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    F.cross_entropy(model(x)[:, 0], torch.tensor([0, 1]).to(x.device)).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    return model(x)


SOUND = {
    "device=": lambda x: x + torch.zeros(4, device=x.device),
    "a name": lambda x: x + torch.zeros(4, device=x.device.type),
    "to": lambda x: x + torch.ones(4).to(x) + torch.ones(4).type_as(x) + torch.ones(4).to(device=x.device),
    "like": lambda x: torch.cat([x.new_zeros(2, 3, 4), torch.ones_like(x), x.new_tensor([[[1.0] * 4] * 3])]),
    "a number": lambda x: x * torch.tensor(2.0) * x.sum().item(),
    "indices on the CPU": lambda x: x[torch.arange(2), torch.tensor([0, 1])],
    "there and back": lambda x: torch.as_tensor(x.detach().cpu().double().numpy(), dtype=x.dtype, device=x.device) + x,
    "packed": lambda x: packed(x, torch.tensor([2, 3], device=x.device).cpu()),
    "a layer's own state": lambda x: nn.GRU(4, 4).to(x.device)(x)[0],
    "sampling": lambda x: torch.distributions.Categorical(logits=x).sample(),
    "training": trained,
}
UNSOUND = {
    "made on the CPU": (lambda x: x + torch.zeros(4), "left on the CPU"),
    "a state on the CPU": (lambda x: on_gpu(nn.GRU(4, 4))(x, torch.zeros(1, 3, 4)), "left on the CPU"),
    "a mask on the CPU": (lambda x: x.masked_fill(torch.ones(4, dtype=torch.bool), 0), "left on the CPU"),
    "a layer left behind": (lambda x: nn.Linear(4, 4)(x), "left on the CPU"),
    "a move that is dropped": (lambda x: [y := torch.ones(4), y.to(x.device), x + y], "left on the CPU"),
    "indices on the GPU": (lambda x: torch.ones(9)[x.argmax(-1)], "left on the CPU"),
    "lengths on the GPU": (lambda x: packed(x, torch.tensor([2, 3], device=x.device)), "lengths.cpu()"),
    "numpy": (lambda x: x.numpy(), ".cpu() first"),
    "float64": (lambda x: x.double(), "float32"),
    "CUDA by name": (lambda x: x.cuda(), "names a GPU"),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_code_runs_and_answers_on_the_gpu(name):
    with PretendGPU():
        x = on_gpu(torch.randn(2, 3, 4))
        assert SOUND[name](x).device == x.device != torch.device("cpu")


@pytest.mark.parametrize("name", UNSOUND)
def test_unsound_code_raises_with_its_cause(name):
    code, cause = UNSOUND[name]
    with PretendGPU(), pytest.raises((RuntimeError, TypeError)) as error:
        code(on_gpu(torch.randn(2, 3, 4)))
    assert cause in cause_of(str(error.value))
