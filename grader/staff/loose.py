"""Files that were uploaded one by one, put back in their places in the handout's package."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import assignments
from ..submission import SubmissionError
from . import versions

RENUMBERED = re.compile(r"(-[0-9]+| ?\([0-9]+\))(?=\.\w+$)")  # a second upload: models-1.py, models (1).py
WRITTEN = (".md", ".png", ".jpg", ".jpeg", ".svg", ".pdf")  # these lie at the package's top


def lay_over(package: Path, loose: Mapping[str, Path], starter: Path, names: Sequence[str]) -> None:
    """Copy `loose` into `package`, later names over earlier ones. What is still missing comes from the `starter`."""
    given = {name: path for name, path in versions.files_under(starter).items() if not name.endswith((".md", ".json"))}
    homes = {each.name: "" if each.flat else f"{each.name}/" for each in assignments.load_all(names)}
    own = {
        name: {file.removeprefix(home) for file in given if file.rpartition("/")[0] == home[:-1]}
        for name, home in homes.items()
    }
    spelled = {file.lower(): file for files in own.values() for file in files}
    plain = {name: RENUMBERED.sub("", name) if name.endswith((".py", ".th", ".md")) else name for name in loose}
    plain = {name: spelled.get(file.lower(), file) for name, file in plain.items()}
    matches = {name: len(files & set(plain.values()) - {"__init__.py"}) for name, files in own.items()}
    likeliest = max(matches, key=matches.__getitem__)
    if not matches[likeliest] and not package.exists():
        wanted = ", ".join(sorted(file for file in own[likeliest] if file.endswith(".py") and file[0] != "_"))
        raise SubmissionError(
            f"none of the files has a name from the handout ({wanted}): hand in the zip from bundle.py"
        )
    for name, path in loose.items():
        owners = [each for each in own if plain[name] in own[each]]
        home = "" if name.lower().endswith(WRITTEN) else homes[owners[0] if len(owners) == 1 else likeliest]
        _copy(path, package / home / plain[name])
    absent = {marker for each in assignments.load_all() if not matches.get(each.name) for marker in each.files}
    for name, path in given.items():
        if name.partition("/")[0] not in absent and not (package / name).exists():
            _copy(path, package / name)


def _copy(source: Path, target: Path) -> None:
    if target.is_dir():
        raise SubmissionError(f"{target.name} is a file, but the handout has a folder of that name: rename it")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
