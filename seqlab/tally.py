"""The numbers that the steps of a run log, and their means."""

from collections import defaultdict

SECONDS_PER_POINT = 0.25
FEWEST_POINTS = 50


class Tally:
    """A point of the training curves is the mean of the steps since the last one."""

    def __init__(self) -> None:
        self.pending: dict[str, list[float]] = defaultdict(list)  # for the next point
        self._next_point = 0.0, 0.0  # its time, and its progress
        self._sums: dict[str, tuple[float, int]] = {}  # for `mean`

    def add(self, stats: dict[str, float]) -> None:
        for name, value in stats.items():
            total, count = self._sums.get(name, (0.0, 0))
            self._sums[name] = total + value, count + 1
            self.pending[name].append(value)

    def mean(self, name: str) -> float:
        total, count = self._sums.pop(name)
        return total / count

    def point_is_due(self, elapsed: float, progress: float) -> bool:
        return elapsed >= self._next_point[0] or progress >= self._next_point[1]

    def take_point(self, elapsed: float, progress: float) -> dict[str, float]:
        means = {name: sum(values) / len(values) for name, values in self.pending.items()}
        self.pending.clear()
        self._next_point = elapsed + SECONDS_PER_POINT, progress + 1 / FEWEST_POINTS
        return means
