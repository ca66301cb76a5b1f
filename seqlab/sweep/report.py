"""What a sweep leaves to read: a table with a row for each setting, a CSV with a row for each run, and curves."""

import csv
import io
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..data.curve import Curves, mean_curves
from ..files import write
from ..plots import plot_curves
from .grid import Setting

TABLE, SPREADSHEET, PICTURE = "table.md", "results.csv", "curves.png"
MAX_LINES = 30  # in a panel: no more can be told apart
POINTS = 30  # in a smoothed curve


@dataclass
class Outcome:
    """How one run ended. Only a finished run has `metrics`."""

    seed: int
    status: str = "not run"  # or finished, diverged, failed
    metrics: dict[str, float] = field(default_factory=dict)
    steps: int = 0
    seconds: float = 0.0
    curves: Curves = field(default_factory=dict)
    sample: str = ""
    error: str = ""


@dataclass
class Row:
    """One setting, and its run with each seed."""

    setting: Setting
    outcomes: list[Outcome]

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "finished"]

    def values(self, metric: str) -> list[float]:
        return [outcome.metrics[metric] for outcome in self.finished if metric in outcome.metrics]


def write_report(rows: list[Row], metric: str, higher_is_better: bool, folder: Path) -> str:
    """Write the three files into `folder`, and return the table with any samples below it."""
    sign = -1 if higher_is_better else 1
    sound = [row for row in rows if len(row.finished) == len(row.outcomes)]
    ranked = sorted(sound, key=lambda row: sign * statistics.fmean(row.values(metric)))
    table = "\n\n".join([_table(rows, ranked[0] if len(ranked) > 1 else None), *_samples(rows)])
    write(folder / TABLE, table + "\n")
    _write_spreadsheet(rows, folder / SPREADSHEET)
    drawn = rows if len(rows) <= MAX_LINES else (ranked or rows)[:MAX_LINES]
    lines = {_legend(row): curves for row in drawn if (curves := _mean_curves(row.finished or row.outcomes))}
    if lines:
        seeds = len(rows[0].outcomes)
        title = folder.parent.name + (f", mean of {seeds} seeds" if seeds > 1 else "")
        title += f", best {len(drawn)} settings" if drawn is not rows else ""
        plot_curves(_with_a_shape(lines), folder / PICTURE, title)
    return table


def _metric_names(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for outcome in row.outcomes for name in outcome.metrics))


def _table(rows: list[Row], best: Row | None) -> str:
    """Markdown, padded so that it reads in a terminal too."""
    metrics = _metric_names(rows)
    cells = [[*rows[0].setting.values, *metrics, "steps", "seconds", "note"]]
    for row in rows:
        line = [*row.setting.values.values(), *(_mean_and_spread(row.values(name)) for name in metrics)]
        if trained := row.finished or [outcome for outcome in row.outcomes if outcome.steps]:
            line.append(f"{statistics.fmean(outcome.steps for outcome in trained):.0f}")
            line.append(f"{statistics.fmean(outcome.seconds for outcome in trained):.1f}")
        else:
            line += ["", ""]
        line.append("best" if row is best else _trouble(row))
        cells.append([one_line(cell).replace("|", "\\|") for cell in line])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells)


def _samples(rows: list[Row]) -> Iterator[str]:
    """Each setting's name, and its first seed's sample. Both are code, which Markdown shows as it is."""
    for row in rows:
        if row.finished and row.finished[0].sample.strip():
            yield "`" + one_line(row.setting.label).replace("`", "'") + "`"
            yield "\n".join(f"    {one_line(line)}".rstrip() for line in row.finished[0].sample.strip().splitlines())


def one_line(text: str) -> str:
    """`text` without the characters that would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _mean_and_spread(values: list[float]) -> str:
    if not values:
        return ""
    if len(values) == 1 or not all(map(math.isfinite, values)):
        return format_number(sum(values) / len(values))
    return f"{format_number(statistics.fmean(values))} ± {format_number(statistics.stdev(values))}"


def format_number(value: float) -> str:
    if 1000 <= abs(value) < 1e7:  # such as a rank, which would get an exponent
        return f"{value:.0f}"
    return f"{value:.4f}" if abs(value) < 10 else f"{value:.4g}"


def _trouble(row: Row) -> str:
    counts = Counter(outcome.status for outcome in row.outcomes if outcome.status != "finished")
    total = len(row.outcomes)
    return ", ".join(status if count == total else f"{count} of {total} {status}" for status, count in counts.items())


def _legend(row: Row) -> str:
    label = one_line(row.setting.label).replace("$", r"\$")  # matplotlib reads $...$ as a formula
    return f"{label} ({_trouble(row)})" if _trouble(row) else label


def _write_spreadsheet(rows: list[Row], path: Path) -> None:
    metrics = _metric_names(rows)
    with io.StringIO() as file:
        writer = csv.writer(file)
        writer.writerow([*rows[0].setting.values, "seed", "status", *metrics, "steps", "seconds", "error", "sample"])
        for row in rows:
            for run in row.outcomes:
                numbers = [*(run.metrics.get(name, "") for name in metrics), run.steps, round(run.seconds, 2)]
                flags = map(_inert, row.setting.values.values())
                writer.writerow([*flags, run.seed, run.status, *numbers, _inert(run.error), _inert(run.sample)])
        write(path, file.getvalue())


def _inert(text: str) -> str:
    """`text` as a cell that no spreadsheet takes for a formula."""
    try:
        float(text)
    except ValueError:
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return text


def _with_a_shape(lines: dict[str, Curves]) -> dict[str, Curves]:
    """Without what short runs measure only before and after: a straight line would pass for its course."""
    shaped = {name for curves in lines.values() for name, curve in curves.items() if len(curve) > 2}
    return {
        label: {name: curves[name] for name in curves if name in shaped or not shaped}
        for label, curves in lines.items()
    }


def _mean_curves(outcomes: list[Outcome]) -> Curves:
    mean = mean_curves([outcome.curves for outcome in outcomes])
    return {name: _smoothed(list(curve), list(curve.values())) for name, curve in mean.items()}


def _smoothed(steps: list[int], values: list[float]) -> dict[int, float]:
    """A long curve as the means of its stretches: the noise of single batches would hide the other lines."""
    if len(steps) <= 2 * POINTS:
        return dict(zip(steps, values, strict=True))
    stretches = np.array_split(np.column_stack([steps, values]), POINTS)
    return {int(stretch[:, 0].mean()): float(stretch[:, 1].mean()) for stretch in stretches}
