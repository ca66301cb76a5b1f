"""Spanish to English, with a Transformer written from "Attention Is All You Need" (Vaswani et al., 2017)."""

from .attention import MultiHeadAttention, attention, padding_mask, subsequent_mask
from .data import Batch, clean_pairs, make_batch, without_overlap
from .decoding import beam_search, greedy_decode
from .tokenizer import BOS, EOS, PAD
from .training import label_smoothing_loss, train_step, warmup_rate
from .transformer import DecoderLayer, EncoderLayer, Transformer, positional_encoding
from .translator import Translator, load_model

__all__ = [
    "BOS", "EOS", "PAD", "Batch", "DecoderLayer", "EncoderLayer", "MultiHeadAttention", "Transformer", "Translator",
    "attention", "beam_search", "clean_pairs", "greedy_decode", "label_smoothing_loss", "load_model", "make_batch",
    "padding_mask", "positional_encoding", "subsequent_mask", "train_step", "warmup_rate", "without_overlap",
]  # fmt: skip
