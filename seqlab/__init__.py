"""The training library: runs, logs, checkpoints and sweeps, and the readers of the data.

Importing it, or `seqlab.data`, does not import torch: the grader's judge reads data with it too.
"""
