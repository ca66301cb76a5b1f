"""A character-level language model: scoring, sampling, beam search and a TCN."""
