"""The encoder of --best: a weighted bag of pretrained vectors, whose weights come from a small Transformer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POSITIONS = 32  # later words share the last one


class GatedEncoder(nn.Module):
    """It starts as the plain mean of its inputs, which is a good answer if they lie in the head words' space.

    The context decides how much of each word to keep, in each dimension, and a feed-forward layer corrects the sum.
    """

    prior: Tensor  # (output_size,): the way to the common words. Added outside training only

    def __init__(self, input_size: int, hidden_size: int, output_size: int, layers: int = 2) -> None:
        super().__init__()
        self.values = nn.Identity() if input_size == output_size else nn.Linear(input_size, output_size)
        self.narrow = nn.Linear(input_size, hidden_size)
        self.positions = nn.Parameter(0.1 * torch.randn(POSITIONS, hidden_size))
        heads = 4 if hidden_size % 4 == 0 else 1
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                hidden_size, heads, 2 * hidden_size, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(hidden_size)
        self.weight, self.gate = nn.Linear(hidden_size, 1), nn.Linear(hidden_size, output_size)
        pooled_size = output_size + hidden_size
        self.linear = nn.Linear(pooled_size, output_size)
        self.hidden = nn.Sequential(nn.Linear(pooled_size, 6 * hidden_size), nn.GELU(), nn.Dropout(0.2))
        self.correction = nn.Linear(6 * hidden_size, output_size)
        for layer in (self.weight, self.gate, self.linear, self.correction):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)
        self.register_buffer("prior", torch.zeros(output_size))

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, input_size) and (B,) to (B, output_size)."""
        places = torch.arange(words.shape[1], device=words.device)
        padding = places >= lengths[:, None]  # (B, T)
        context = self.narrow(words) + self.positions[places.clamp(max=POSITIONS - 1)]
        for layer in self.layers:
            context = layer(context, src_key_padding_mask=padding)
        context = self.norm(context)  # (B, T, hidden_size)
        weights = self.weight(context).mT.masked_fill(padding[:, None], -torch.inf).softmax(2)  # (B, 1, T)
        bag = (weights @ (self.values(words) * torch.sigmoid(self.gate(context))))[:, 0]
        bag = F.normalize(bag) * bag.shape[1] ** 0.5
        pooled = torch.cat([bag, (weights @ context)[:, 0]], 1)
        vectors = F.normalize(bag + self.linear(pooled) + self.correction(self.hidden(pooled)))
        return vectors if self.training else vectors + self.prior
