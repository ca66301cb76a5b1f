"""A gated recurrent unit (Cho et al., 2014) that can stand in for torch.nn.GRU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class GRU(nn.Module):
    """Layers of gated recurrent units. Each layer turns an input x and its state h into its next state:

        r  = sigmoid(W_ir x + b_ir + W_hr h + b_hr)        the reset gate
        z  = sigmoid(W_iz x + b_iz + W_hz h + b_hz)        the update gate
        n  = tanh(W_in x + b_in + r * (W_hn h + b_hn))     the new content
        h' = (1 - z) * n + z * h

    Write it from these equations: nn.GRU, nn.GRUCell and torch's other recurrent kernels are not allowed.
    """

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
        if min(input_size, hidden_size, num_layers) < 1:
            raise ValueError(f"{input_size=}, {hidden_size=} and {num_layers=} must be 1 or more")
        if not 0 <= dropout <= 1:
            raise ValueError(f"{dropout=} must be from 0 to 1")
        self.directions = ("", "_reverse") if bidirectional else ("",)
        bound = hidden_size**-0.5
        for layer in range(num_layers):
            width = input_size if layer == 0 else len(self.directions) * hidden_size
            shapes: dict[str, list[int]] = {"weight_ih": [width], "weight_hh": [hidden_size]}
            if bias:
                shapes |= {"bias_ih": [], "bias_hh": []}
            for direction in self.directions:
                for name, columns in shapes.items():
                    values = torch.empty(3 * hidden_size, *columns, device=device, dtype=dtype).uniform_(-bound, bound)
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
        if not isinstance(input, Tensor):
            raise TypeError(f"input must be a tensor, not a {type(input).__name__}")
        x = input.transpose(0, 1) if self.batch_first and input.ndim == 3 else input
        if x.ndim not in (2, 3) or len(x) == 0 or x.shape[-1] != self.input_size:
            raise ValueError(f"input {tuple(input.shape)} is not one or more steps of {self.input_size} features")
        state_shape = (len(self.directions) * self.num_layers, *x.shape[1:-1], self.hidden_size)
        if hx is None:
            hx = x.new_zeros(state_shape)
        if hx.shape != state_shape:
            raise ValueError(f"hx is {tuple(hx.shape)}, and this input needs {state_shape}")
        if input.ndim == 2:
            x, hx = x[:, None], hx[:, None]

        starts, ends = iter(hx), []
        for layer in range(self.num_layers):
            if layer > 0:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for direction in self.directions:
                w_ih, w_hh, b_ih, b_hh = (
                    getattr(self, f"{name}_l{layer}{direction}", None)
                    for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
                )
                assert w_ih is not None and w_hh is not None
                # The input's share of the gates needs no state, so one product serves every step.
                from_input = F.linear(x.flip(0) if direction else x, w_ih, b_ih)  # (L, B, 3 H)
                states = self.scan(from_input, next(starts), w_hh, b_hh)  # (L, B, H)
                ends.append(states[-1])
                outputs.append(states.flip(0) if direction else states)
            x = torch.cat(outputs, 2) if self.bidirectional else outputs[0]

        h_n = torch.stack(ends)
        if input.ndim == 2:
            return x[:, 0], h_n[:, 0]
        return x.transpose(0, 1) if self.batch_first else x, h_n
        # END SOLUTION

    # BEGIN STAFF
    @staticmethod
    def scan(from_input: Tensor, h: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """One layer's states (L, B, H) in one direction, from W_i x + b_i (L, B, 3 H) and the state before (B, H)."""
        sizes = [2 * h.shape[1], h.shape[1]]  # r and z go through the same operations, so they go together
        states = []
        for input_rz, input_n in zip(*from_input.split(sizes, 2), strict=True):
            hidden_rz, hidden_n = F.linear(h, weight, bias).split_with_sizes(sizes, 1)
            r, z = torch.sigmoid(input_rz + hidden_rz).chunk(2, 1)
            n = torch.tanh(torch.addcmul(input_n, r, hidden_n))  # input_n + r * hidden_n
            h = torch.lerp(n, h, z)  # (1 - z) * n + z * h
            states.append(h)
        return torch.stack(states)

    # END STAFF
