"""A picture of attention weights."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor


def plot_attention(weights: Tensor, columns: list[str], rows: list[str], title: str, path: Path) -> None:
    """Draw weights (layers, heads, rows, columns), with a panel for each layer and head."""
    layers, heads = weights.shape[:2]
    size = max(7, heads * (0.2 * len(columns) + 0.5) + 2), layers * (0.2 * len(rows) + 0.5) + 1.4
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    grid = figure.subplots(layers, heads, sharex=True, sharey=True, squeeze=False)
    for (layer, head), axes in np.ndenumerate(grid):
        image = axes.imshow(weights[layer, head].numpy(), vmin=0, vmax=1, cmap="Blues", aspect="auto")
        axes.set_title(f"layer {layer + 1}, head {head + 1}", fontsize=9)
        axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=9, parse_math=False)
        axes.set_yticks(range(len(rows)), rows, fontsize=9, parse_math=False)
    figure.colorbar(image, ax=grid, shrink=0.6, label="weight")
    figure.savefig(path, dpi=90)
