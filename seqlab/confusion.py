"""A picture of which classes are taken for which."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

MAX_LABELS = 60  # more would overlap


def draw_confusion(shares: Tensor, classes: Sequence[str], path: Path) -> None:
    """Draw `shares` (classes, classes), where row i says how the names of class i were classified."""
    from matplotlib.colors import PowerNorm  # slow to import, and needed only at the end
    from matplotlib.figure import Figure

    side = 3 + 0.25 * min(len(classes), MAX_LABELS)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.add_subplot(xlabel="predicted class", ylabel="true class")
    axes.set_title(f"Percent of each class's names (accuracy {shares.diagonal().mean():.4f})")
    image = axes.imshow(100 * shares.numpy(), cmap="Blues", norm=PowerNorm(0.5, 0, 100))  # small errors stay visible
    figure.colorbar(image, shrink=0.8)
    if len(classes) <= MAX_LABELS:
        axes.set_xticks(range(len(classes)), classes, rotation=90, parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
        for row, column in (shares >= 0.02).nonzero().tolist():
            share = float(shares[row, column])
            colour = "white" if share > 0.4 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", size=7, c=colour, in_layout=False)
    figure.savefig(path, dpi=90)
