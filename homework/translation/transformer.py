"""The encoder-decoder Transformer (section 3 of the paper), over token ids."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .attention import Cache, MultiHeadAttention, padding_mask, subsequent_mask
from .tokenizer import BOS

MAX_POSITIONS = 1024


def positional_encoding(length: int, d_model: int) -> Tensor:
    """The table (length, d_model) of section 3.5, for positions 0 to length - 1. d_model is even.

    Column 2i holds sin(position / 10000^(2i / d_model)), and column 2i + 1 the cosine of the same angle.
    """
    # BEGIN SOLUTION
    angles = torch.arange(length)[:, None] / 10000 ** (torch.arange(0, d_model, 2) / d_model)  # (length, d_model / 2)
    table = torch.empty(length, d_model)
    table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()
    return table
    # END SOLUTION


def feed_forward(d_model: int, d_ff: int) -> nn.Module:
    """The network that is applied to each position alone (equation 2, without the biases)."""
    return nn.Sequential(nn.Linear(d_model, d_ff, bias=False), nn.ReLU(), nn.Linear(d_ff, d_model, bias=False))


class EncoderLayer(nn.Module):
    """Self-attention, then the feed-forward network.

    Each sublayer f has a residual connection, dropout and its own norm. Choose one arrangement for all of them:
    the paper's post-norm, norm(x + dropout(f(x))), or pre-norm, x + dropout(f(norm(x))), which is easier to train.
    """

    def __init__(self, d_model: int, heads: int, d_ff: int, dropout: float) -> None:
        """The grader sets the weights of these modules, so keep their names."""
        super().__init__()
        self.self_attention, self.self_norm = MultiHeadAttention(d_model, heads), nn.LayerNorm(d_model)
        self.feed_forward, self.feed_norm = feed_forward(d_model, d_ff), nn.LayerNorm(d_model)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, source_mask: Tensor) -> Tensor:
        """x is (B, S, d_model), and so is the result. source_mask is (B, 1, S)."""
        # BEGIN SOLUTION
        normed = self.self_norm(x)
        x = x + self.dropout(self.self_attention(normed, normed, source_mask))
        return x + self.dropout(self.feed_forward(self.feed_norm(x)))
        # END SOLUTION


class DecoderLayer(nn.Module):
    """Self-attention, attention to the encoder's output, then the feed-forward network. See EncoderLayer."""

    def __init__(self, d_model: int, heads: int, d_ff: int, dropout: float) -> None:
        """The grader sets the weights of these modules, so keep their names."""
        super().__init__()
        self.self_attention, self.self_norm = MultiHeadAttention(d_model, heads), nn.LayerNorm(d_model)
        self.cross_attention, self.cross_norm = MultiHeadAttention(d_model, heads), nn.LayerNorm(d_model)
        self.feed_forward, self.feed_norm = feed_forward(d_model, d_ff), nn.LayerNorm(d_model)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Tensor, memory: Tensor, source_mask: Tensor, target_mask: Tensor | None, cache: Cache | None = None
    ) -> Tensor:
        """x is (B, T, d_model), and so is the result. memory is the encoder's output, (B, S, d_model).

        source_mask is (B, 1, S), and target_mask is (B or 1, T, T) or None. Hand the cache to both attentions.
        """
        # BEGIN SOLUTION
        normed = self.self_norm(x)
        x = x + self.dropout(self.self_attention(normed, normed, target_mask, cache))
        x = x + self.dropout(self.cross_attention(self.cross_norm(x), memory, source_mask, cache))
        return x + self.dropout(self.feed_forward(self.feed_norm(x)))
        # END SOLUTION


class State(NamedTuple):
    """What decoding carries from step to step, with a row for each hypothesis."""

    cache: Cache
    source_mask: Tensor
    position: int  # of the next token


class Transformer(nn.Module):
    """Two stacks of layers, and one embedding table for the source, the target and the output (section 3.4)."""

    def __init__(
        self, vocab_size: int, d_model: int, heads: int, d_ff: int, layers: int, decoder_layers: int, dropout: float
    ) -> None:
        """The grader sets the weights of these modules, so keep their names."""
        super().__init__()
        self.d_model = d_model
        self.embedding = nn.Embedding(vocab_size, d_model)
        nn.init.normal_(self.embedding.weight, std=d_model**-0.5)
        self.positions: Tensor
        self.register_buffer("positions", positional_encoding(MAX_POSITIONS, d_model), persistent=False)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(EncoderLayer(d_model, heads, d_ff, dropout) for _ in range(layers))
        self.decoder = nn.ModuleList(DecoderLayer(d_model, heads, d_ff, dropout) for _ in range(decoder_layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(d_model), nn.LayerNorm(d_model)

    def embed(self, tokens: Tensor, start: int = 0) -> Tensor:
        """Token ids (B, L), the first of them at position `start`, to (B, L, d_model).

        Multiply the embeddings by sqrt(d_model), add their rows of self.positions, and apply dropout.
        """
        # BEGIN SOLUTION
        positions = self.positions[start : start + tokens.shape[1]]
        return self.dropout(self.embedding(tokens) * math.sqrt(self.d_model) + positions)
        # END SOLUTION

    def encode(self, source: Tensor) -> Tensor:
        """Padded token ids (B, S) to the memory (B, S, d_model): embed, each encoder layer, then encoder_norm."""
        # BEGIN SOLUTION
        x, source_mask = self.embed(source), padding_mask(source)
        for layer in self.encoder:
            x = layer(x, source_mask)
        return self.encoder_norm(x)
        # END SOLUTION

    def decode(self, target: Tensor, memory: Tensor, source_mask: Tensor) -> Tensor:
        """Token ids (B, T), padded at the end, to (B, T, d_model): embed, each decoder layer, then decoder_norm.

        Position i depends on target[:, :i + 1], and on nothing later.
        """
        # BEGIN SOLUTION
        x = self.embed(target)
        # No padding mask is needed: padding comes last, so this mask already hides it from every real token.
        target_mask = subsequent_mask(target.shape[1])[None].to(x.device)  # (1, T, T)
        for layer in self.decoder:
            x = layer(x, memory, source_mask, target_mask)
        return self.decoder_norm(x)
        # END SOLUTION

    def logits(self, decoded: Tensor) -> Tensor:
        """The decoder's output (..., d_model) to a score for each token, (..., vocab_size)."""
        return F.linear(decoded, self.embedding.weight)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Logits (B, T, vocab_size). Position i is for the token that follows target[:, :i + 1]."""
        return self.logits(self.decode(target, self.encode(source), padding_mask(source)))

    def start(self, source: Tensor) -> tuple[Tensor, State]:
        """Begin decoding with an empty hypothesis for each row of source (B, S).

        Returns the log-probabilities (B, vocab_size) of the first token, and a state for `step`.
        """
        first = torch.full((len(source),), BOS, device=source.device)
        return self._advance(first, self.encode(source), State({}, padding_mask(source), 0))

    def step(self, state: State, parents: list[int], tokens: list[int]) -> tuple[Tensor, State]:
        """Make hypothesis i by adding tokens[i] to the state's hypothesis parents[i]. The others are dropped.

        Returns the next log-probabilities (len(parents), vocab_size), and the state of the new hypotheses.
        """
        rows, newest = torch.tensor([parents, tokens], device=self.positions.device)
        cache = {module: (key[rows], value[rows]) for module, (key, value) in state.cache.items()}
        no_new_memory = self.positions.new_zeros(len(rows), 0, self.d_model)  # all of it is in the cache
        return self._advance(newest, no_new_memory, State(cache, state.source_mask[rows], state.position))

    def _advance(self, tokens: Tensor, memory: Tensor, state: State) -> tuple[Tensor, State]:
        x = self.embed(tokens[:, None], state.position)
        for layer in self.decoder:
            x = layer(x, memory, state.source_mask, None, state.cache)  # no mask: the cache holds only the past
        return self.logits(self.decoder_norm(x[:, 0])).log_softmax(1), state._replace(position=state.position + 1)
