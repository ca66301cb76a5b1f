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
        self.suffixes = ["", "_reverse"] if bidirectional else [""]
        bound, gates = hidden_size**-0.5, 3 * hidden_size
        for layer in range(num_layers):
            width = input_size if layer == 0 else hidden_size * len(self.suffixes)
            shapes = {"weight_ih": (gates, width), "weight_hh": (gates, hidden_size)}
            if bias:
                shapes.update(bias_ih=(gates,), bias_hh=(gates,))
            for suffix in self.suffixes:
                for name, shape in shapes.items():
                    values = torch.empty(shape, device=device, dtype=dtype).uniform_(-bound, bound)
                    setattr(self, f"{name}_l{layer}{suffix}", nn.Parameter(values))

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
        x, batched = input, input.dim() == 3
        if not batched:
            x = x.unsqueeze(1)
            hx = None if hx is None else hx.unsqueeze(1)
        elif self.batch_first:
            x = x.transpose(0, 1)
        if hx is None:
            hx = x.new_zeros(self.num_layers * len(self.suffixes), x.size(1), self.hidden_size)

        finals = []
        for layer in range(self.num_layers):
            if layer > 0:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for suffix in self.suffixes:
                states = self._scan(x.flip(0) if suffix else x, hx[len(finals)], f"l{layer}{suffix}")
                finals.append(states[-1])
                outputs.append(states.flip(0) if suffix else states)
            x = torch.cat(outputs, dim=2)

        h_n = torch.stack(finals)
        if not batched:
            return x.squeeze(1), h_n.squeeze(1)
        return (x.transpose(0, 1) if self.batch_first else x), h_n

    def _scan(self, x: Tensor, h: Tensor, tag: str) -> Tensor:
        """The states (L, B, H) of one layer in one direction."""
        w_ih, w_hh = getattr(self, f"weight_ih_{tag}"), getattr(self, f"weight_hh_{tag}")
        b_ih, b_hh = getattr(self, f"bias_ih_{tag}", None), getattr(self, f"bias_hh_{tag}", None)
        states = []
        for from_x in F.linear(x, w_ih, b_ih):
            x_r, x_z, x_n = from_x.chunk(3, dim=1)
            h_r, h_z, h_n = F.linear(h, w_hh, b_hh).chunk(3, dim=1)
            r = torch.sigmoid(x_r + h_r)
            z = torch.sigmoid(x_z + h_z)
            n = torch.tanh(x_n + r * h_n)
            h = (1 - z) * n + z * h
            states.append(h)
        return torch.stack(states)
