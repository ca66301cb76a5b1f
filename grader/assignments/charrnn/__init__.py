"""A character RNN: a GRU written out, a training step, sampling, and a trained model."""
