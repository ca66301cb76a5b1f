"""What a trained model earns, as JSON for a training run to show: python -m grader.targets ASSIGNMENT FOLDER

For each metric it lists [value, points] pairs, from no points to full marks.
"""

import json
import sys
from pathlib import Path

import numpy as np

from . import assignments
from .datasets.folders import find, locate


def scales(name: str, folder: Path) -> dict[str, list[tuple[float, float]]]:
    assignment = assignments.load(name)
    if not find(assignment, folder):
        return {}
    own, found = locate(assignment, folder).targets(), {}
    for part in assignment.parts:
        for metric, ramp in part.targets.items():
            if metric in own or not own:
                trained = [check.points for check in part.checks if check.points]  # the last one scores the model
                points = part.points * trained[-1] / sum(trained)
                values = (np.geomspace if ramp.log else np.linspace)(*own.get(metric, (ramp.zero, ramp.full)), 51)
                found[metric] = list(zip(values.tolist(), np.linspace(0, points, 51).tolist(), strict=True))
    return found


if __name__ == "__main__":
    print(json.dumps(scales(sys.argv[1], Path(sys.argv[2]))))
