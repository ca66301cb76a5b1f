"""Small packages and zips for the tests of the grader's core."""

import zipfile

PACKAGE = {
    "__init__.py": b"",
    "language.py": b"x = 1\n",
    "models.py": b"y = 2\n",
    "tcn.th": b"weights",
    "names/__init__.py": b"",
    "names/__main__.py": b"",
    "names/models.py": b"z = 3\n",
    "names/weights.th": b"more weights",
}


def under(prefix, files=PACKAGE):
    return {prefix + name: contents for name, contents in files.items()}


def make_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return path


def make_folder(path, files):
    path.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(contents)
    return path


def read_folder(path):
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()}
