"""A gated recurrent unit (Cho et al., 2014) that can stand in for torch.nn.GRU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def gru_layer(
    inputs: Tensor,
    h: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor | None = None,
    bias_hh: Tensor | None = None,
) -> Tensor:
    """One layer in one direction: the states (L, B, H) after each of `inputs` (L, B, width), from `h` (B, H).

    The parameters are stacked as GRU.__init__ says. Each input x turns the state h into the next state:

        r  = sigmoid(W_ir x + b_ir + W_hr h + b_hr)        the reset gate
        z  = sigmoid(W_iz x + b_iz + W_hz h + b_hz)        the update gate
        n  = tanh(W_in x + b_in + r * (W_hn h + b_hn))     the new content
        h' = (1 - z) * n + z * h

    Only GRU calls this function, so you may change its arguments or do without it.
    """
    # BEGIN SOLUTION
    W_ir, W_iz, W_in = weight_ih.chunk(3)  # (H, width) each
    W_hr, W_hz, W_hn = weight_hh.chunk(3)  # (H, H) each
    b_ir, b_iz, b_in = (None, None, None) if bias_ih is None else bias_ih.chunk(3)
    b_hr, b_hz, b_hn = (None, None, None) if bias_hh is None else bias_hh.chunk(3)
    states = []
    for x in inputs:  # F.linear(x, W, b) is W x + b, for each of the B rows of x
        r = torch.sigmoid(F.linear(x, W_ir, b_ir) + F.linear(h, W_hr, b_hr))
        z = torch.sigmoid(F.linear(x, W_iz, b_iz) + F.linear(h, W_hz, b_hz))
        n = torch.tanh(F.linear(x, W_in, b_in) + r * F.linear(h, W_hn, b_hn))
        h = (1 - z) * n + z * h
        states.append(h)
    return torch.stack(states)
    # END SOLUTION


class GRU(nn.Module):
    """Layers of gated recurrent units. nn.GRU, nn.GRUCell and torch's other recurrent kernels are not allowed."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        """Make the parameters, with the names and shapes of torch's, so each loads the other's state dict.

        With H = hidden_size, and D = 2 if bidirectional, else 1, layer k has:

            weight_ih_l{k}              W_ir, W_iz, W_in stacked: (3 H, input_size), or (3 H, D H) after layer 0
            weight_hh_l{k}              W_hr, W_hz, W_hn stacked: (3 H, H)
            bias_ih_l{k}, bias_hh_l{k}  (3 H,) in the same order, and only if `bias`

        If bidirectional, it has them all again, with "_reverse" after the name. Every number starts
        uniformly at random between -1 / sqrt(H) and 1 / sqrt(H).
        """
        super().__init__()
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout, self.bidirectional = bias, batch_first, dropout, bidirectional
        # BEGIN SOLUTION
        self.directions = ["", "_reverse"] if bidirectional else [""]  # how the parameters' names end
        bound, rows = hidden_size**-0.5, 3 * hidden_size  # H rows for each of r, z and n
        for layer in range(num_layers):
            width = input_size if layer == 0 else len(self.directions) * hidden_size
            shapes = {"weight_ih": [rows, width], "weight_hh": [rows, hidden_size]}
            if bias:
                shapes |= {"bias_ih": [rows], "bias_hh": [rows]}
            for direction in self.directions:
                for name, shape in shapes.items():
                    values = torch.empty(shape, device=device, dtype=dtype).uniform_(-bound, bound)
                    self.register_parameter(f"{name}_l{layer}{direction}", nn.Parameter(values))
        # END SOLUTION

    def forward(self, input: Tensor, hx: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Run over L >= 1 steps of B sequences. Returns (output, h_n), and changes neither argument.

        input   (L, B, input_size), or (B, L, input_size) if batch_first
        output  (L, B, D H), or (B, L, D H) if batch_first: the last layer's state after each step,
                with the forward direction first
        hx      (D num_layers, B, H) even if batch_first: the states to start from, zeros if None, in
                the order layer 0, layer 0 reverse, layer 1, ...
        h_n     like hx: the states at the end. The reverse direction ends at the first step.

        One sequence may come as (L, input_size), and then none of the four has a B axis. Each layer
        reads the output of the one below. In training mode that passes through dropout on the way.
        """
        # BEGIN SOLUTION
        swap = self.batch_first and input.ndim == 3
        x = input.transpose(0, 1) if swap else input  # (L, B, input_size), or (L, input_size) for one sequence
        # x.shape[1:-1] is (B,), or () for one sequence, so the code below works for both.
        state_shape = (len(self.directions) * self.num_layers, *x.shape[1:-1], self.hidden_size)
        if hx is None:
            hx = x.new_zeros(state_shape)
        if hx.shape != state_shape:  # otherwise a wrong shape could broadcast, with no error
            raise ValueError(f"hx is {tuple(hx.shape)}, and an input {tuple(input.shape)} needs {state_shape}")

        names = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"] if self.bias else ["weight_ih", "weight_hh"]
        # hx and h_n have a row for each layer and direction, in the order of these loops.
        starts, ends = iter(hx), []
        for layer in range(self.num_layers):
            if layer > 0:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for direction in self.directions:
                weights = [getattr(self, f"{name}_l{layer}{direction}") for name in names]
                reverse = direction == "_reverse"
                # The reverse direction reads the steps backwards, so its states are flipped back for the output.
                states = gru_layer(x.flip(0) if reverse else x, next(starts), *weights)  # (L, B, H)
                ends.append(states[-1])
                outputs.append(states.flip(0) if reverse else states)
            x = torch.cat(outputs, dim=-1)  # (L, B, D H)
        return x.transpose(0, 1) if swap else x, torch.stack(ends)  # output, h_n
        # END SOLUTION
