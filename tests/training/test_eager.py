"""An optimizer works without torch's compiler, which is still there for whoever asks."""

STEP = """
import sys, torch
from seqlab.eager import defer_compiler
defer_compiler()
weight = torch.ones(1, requires_grad=True)
optimizer = torch.optim.Adam([weight], 0.5)
optimizer.zero_grad()
weight.sum().backward()
optimizer.step()
optimizer.load_state_dict(optimizer.state_dict())
print(round(weight.item(), 3), "torch._dynamo.eval_frame" in sys.modules)
print(torch.compile(lambda x: 2 * x, backend="eager")(torch.ones(1)).item(), "torch._dynamo.eval_frame" in sys.modules)
"""


def test_the_compiler_is_imported_only_when_it_is_used(python):
    done = python("-c", STEP)
    assert done.stdout == "0.5 False\n2.0 True\n", done.stderr
