"""The loss, the learning rate and the update (section 5 of the paper)."""

from torch import Tensor
from torch.optim import Optimizer

from .data import Batch
from .tokenizer import PAD
from .transformer import Transformer


def label_smoothing_loss(logits: Tensor, target: Tensor, smoothing: float = 0.1) -> Tensor:
    """The mean cross-entropy, as a 0-d tensor, over the positions where target (B, T) is not PAD.

    logits is (B, T, V). The wanted distribution gives 1 - smoothing to the target, and spreads `smoothing`
    evenly over all V tokens, the target and PAD among them (Szegedy et al., 2016).
    """
    # BEGIN SOLUTION
    # The wanted distribution is a mix of two: all on the target, and uniform. The loss is the same mix of their losses.
    log_probs = logits.log_softmax(dim=-1)  # (B, T, V)
    of_target = log_probs.gather(-1, target[..., None])[..., 0]  # (B, T): the target's log-probability
    of_uniform = log_probs.mean(dim=-1)  # (B, T): each token weighs 1 / V
    losses = -(1 - smoothing) * of_target - smoothing * of_uniform
    return losses[target != PAD].mean()
    # END SOLUTION


def warmup_rate(step: int, d_model: int, warmup: int) -> float:
    """The learning rate of equation 3. It rises for `warmup` steps, then falls. The first step is 1."""
    # BEGIN SOLUTION
    return d_model**-0.5 * min(step**-0.5, step * warmup**-1.5)
    # END SOLUTION


def train_step(model: Transformer, optimizer: Optimizer, batch: Batch, smoothing: float = 0.1) -> float:
    """Take one step of `optimizer` down the gradient of this batch's label_smoothing_loss. Returns that loss."""
    # BEGIN SOLUTION
    loss = label_smoothing_loss(model(batch.source, batch.target_in), batch.target_out, smoothing)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION
