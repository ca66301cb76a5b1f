"""A bidirectional LSTM that learns from plain text before it learns to judge."""

from .bilstm import load_model

__all__ = ["load_model"]
