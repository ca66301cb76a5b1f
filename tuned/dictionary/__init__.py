"""The reverse dictionary of --best: a gated encoder, reworded definitions, and an index of the definitions."""

from .model import load_model

__all__ = ["load_model"]
