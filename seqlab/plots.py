"""A picture of the curves of one run, or of several side by side."""

import io
from pathlib import Path

from .data.curve import Curves
from .files import write


def plot_curves(
    runs: dict[str, Curves], path: Path, title: str, limits: dict[str, tuple[float, float]] | None = None
) -> None:
    """Draw a panel for each curve, with a line in it for each labelled run, and its zero and full-marks `limits`."""
    from matplotlib.figure import Figure  # slow to import, and needed only at the end

    names = sorted(
        {name for curves in runs.values() for name in curves if curves[name]},
        key=lambda name: ("loss" not in name, name),
    )
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(4 * columns + 1, 3 * rows + 0.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    lines = {}
    for position, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, position, title=name, xlabel="step")
        for index, (label, curves) in enumerate(runs.items()):
            if curves.get(name):
                steps, values = zip(*sorted(curves[name].items()), strict=True)
                style = ("-", "--", ":")[index // 10 % 3]
                marker = "." if len(steps) < 30 else None
                (lines[label],) = axes.plot(
                    steps, values, style, color=f"C{index}", marker=marker, linewidth=1, zorder=2 + (not index)
                )
        for label, color, height in zip(
            ("no points", "full marks"), ("C3", "C2"), (limits or {}).get(name, ()), strict=False
        ):
            lines[label] = axes.axhline(height, color=color, linestyle="--", linewidth=1)
        low, high = axes.dataLim.intervaly
        if low > 0 and high > 50 * low:  # one run that blows up would flatten the others
            axes.set_yscale("log")
        axes.grid(alpha=0.3)
    if len(lines) > 1:
        labels = [label for label in (*runs, "no points", "full marks") if label in lines]
        legend_columns = len(labels) if limits else columns
        figure.legend([lines[label] for label in labels], labels, loc="outside lower center", ncols=legend_columns)
    picture = io.BytesIO()
    figure.savefig(picture, dpi=90)
    write(path, picture.getvalue())
