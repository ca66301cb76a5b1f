"""A cheaper dropout. On a CPU, drawing a mask for every value takes a tenth of a training step."""

from torch import Tensor, nn

from .cores import generator


class SharedDropout(nn.Dropout):
    """Dropout with one mask for all the places along `axis`."""

    def __init__(self, p: float, axis: int) -> None:
        super().__init__(p)
        self.axis = axis

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        shape = [1 if axis == self.axis else size for axis, size in enumerate(input.shape)]
        return input * input.new_empty(shape).bernoulli_(1 - self.p, generator=generator()).div_(1 - self.p)
