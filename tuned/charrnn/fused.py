"""The GRU with backpropagation through time written out, which is faster than leaving it to autograd.

Autograd records fifteen operations a step, and adds to the weight's gradient at each one. Here a step
costs five operations forwards and three backwards, and all the rest is done for every step at once.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from homework.charrnn import GRU

NAMES = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class FusedGRU(GRU):
    """The same parameters and results as GRU, without second derivatives. It is faster for a decoder's calls."""

    def forward(self, input: Tensor, hx: Tensor | None = None) -> tuple[Tensor, Tensor]:
        usual = self.bias and not (self.batch_first or self.dropout or self.bidirectional) and input.ndim == 3
        if not usual or hx is None or hx.shape != (self.num_layers, input.shape[1], self.hidden_size):
            return super().forward(input, hx)
        x, ends = input, []
        for layer, h in enumerate(hx):
            w_ih, w_hh, b_ih, b_hh = (getattr(self, f"{name}_l{layer}") for name in NAMES)
            from_input = F.linear(x, w_ih, b_ih)  # it needs no state, so one product serves every step
            # Autocast leaves in-place operations alone, so these follow the input into bfloat16 here.
            x = _Scan.apply(from_input, *(each.to(from_input.dtype) for each in (h, w_hh, b_hh)))
            ends.append(x[-1])
        return x, torch.stack(ends)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, from_input: Tensor, h: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        length, (batch, size) = len(from_input), h.shape
        # Each step adds W_h h to its row of `gates`, which then holds r, z and W_hn h + b_hn.
        gates = from_input + bias
        gates[..., 2 * size :] = bias[2 * size :]
        new, states = h.new_empty(length, batch, size), h.new_empty(length + 1, batch, size)
        states[0] = h
        transposed = weight.T.contiguous() if length > 16 else weight.T  # the copy pays off over many steps
        steps = gates, gates[..., : 2 * size], *gates.chunk(3, 2), from_input[..., 2 * size :], new, states[1:]
        for row, rz, r, z, hidden_n, input_n, n, after in zip(*steps, strict=True):
            row.addmm_(h, transposed)
            rz.sigmoid_()
            torch.addcmul(input_n, r, hidden_n, out=n).tanh_()
            h = torch.lerp(n, h, z, out=after)
        ctx.save_for_backward(gates, new, states, weight)
        return states[1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        gates, n, states, weight = ctx.saved_tensors
        (r, z, hidden_n), before = gates.chunk(3, 2), states[:-1]
        # The slope of each new state with respect to W_in x, and to the three parts of W_h h.
        keep = 1 - z
        slope_n = torch.addcmul(keep, keep, n.square(), value=-1)  # (1 - z) (1 - n^2)
        slopes = torch.empty_like(gates)
        slope_r, slope_z, slope_hidden_n = slopes.chunk(3, 2)
        torch.mul(slope_n, r, out=slope_hidden_n)
        torch.mul(slope_hidden_n, hidden_n, out=slope_r).addcmul_(slope_r, r, value=-1)  # ... r (1 - r)
        torch.sub(states[1:], n, out=slope_z).mul_(keep)  # (h - n) z (1 - z)

        # Going back in time, each row of slopes becomes a gradient, and passes it to the state before.
        d_states = torch.cat([torch.zeros_like(d_output[:1]), d_output])
        steps = slopes, slopes.unflatten(2, (3, -1)), z, d_states[:-1], d_states[1:], d_states[1:, :, None]
        for row, parts, z_now, d_before, d_after, d_for_parts in reversed(list(zip(*steps, strict=True))):
            parts.mul_(d_for_parts)
            d_before.addcmul_(d_after, z_now).addmm_(row, weight)

        d_weight, d_bias = slopes.flatten(0, 1).T @ before.flatten(0, 1), slopes.sum((0, 1))
        torch.mul(slope_n, d_states[1:], out=slope_hidden_n)  # the input's n is not behind the reset gate
        return slopes, d_states[0], d_weight, d_bias
