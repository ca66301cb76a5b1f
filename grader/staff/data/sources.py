"""Brings a data set into a folder: from the network, an archive or a single file."""

import logging
import re
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import urlsplit

from .. import StaffError

RETRIES = 3
MAX_BYTES = 200_000_000  # of the files that are taken
ARCHIVES = (".zip", ".tgz", ".tar.gz", ".tar")
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError)


def download(url: str, cache: Path) -> Path:
    """The file at `url`, kept in `cache`. Nothing is kept of a download that fails."""
    import pooch
    import requests

    name = PurePosixPath(urlsplit(url).path).name
    if urlsplit(url).scheme not in ("http", "https") or not re.fullmatch(r"\w[\w.%+-]*", name):
        raise StaffError(f"{url} is not the http or https address of a file: for one of your own, use --from")
    cure = "Get the file another way and give it with --from"

    def fetch(url: str, unfinished: str, _: Any) -> None:
        try:
            pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 16)(url, unfinished, None)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 500
            if status < 500 and status not in (408, 429):  # asking again would not help
                raise StaffError(f"{url} answered {status}: it may have moved. {cure}") from None
            raise
        with open(unfinished, "rb") as file:
            if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml|!--)", file.read(1000), re.I):
                raise StaffError(f"{url} gave a web page, not {name}: a network may want you to log in. {cure}")
        if name.lower().endswith(ARCHIVES):
            try:  # a server need not say how long the file is, so only the archive can show that it was cut off
                _read_archive(Path(unfinished), lambda members: None)
            except DAMAGED:
                raise ValueError("the archive is cut off or damaged") from None

    pooch.get_logger().setLevel(logging.INFO)  # it says what it downloads, and when it tries again
    folder = cache / f"{zlib.crc32(url.encode()):08x}"
    store = pooch.create(folder, base_url="", registry={name: None}, urls={name: url}, retry_if_failed=RETRIES)
    try:
        return Path(store.fetch(name, downloader=fetch))
    except requests.exceptions.ChunkedEncodingError:
        reason = "it was cut off"
    except (requests.ConnectionError, requests.Timeout):
        reason = "the server can't be reached"
    except (ValueError, requests.RequestException) as error:
        reason = str(error)
    raise StaffError(f"the download of {url} failed {RETRIES + 1} times: {reason}. {cure}")


Members = Mapping[str, tuple[int, Callable[[], IO[bytes] | None]]]  # by path: the size, and how to open it


def unpack(path: Path, patterns: Sequence[str], folder: Path) -> None:
    """Put a file into `folder`, or an archive's files, without their own folders: those that match, if any do."""
    if not path.name.lower().endswith(ARCHIVES):
        check_size(path, path.stat().st_size)
        shutil.copyfile(path, folder / path.name)
        return

    def take(members: Members) -> None:
        paths = {name: PurePosixPath(name.replace("\\", "/").replace(":", "/")) for name in members}
        names = [name for name in members if not paths[name].name.startswith(".") and "__MACOSX" not in name]
        names = [name for name in names if any(fnmatchcase(f"/{paths[name]}", p) for p in patterns)] or names
        check_size(path, sum(members[name][0] for name in names))
        for name in names:
            if (folder / paths[name].name).exists():
                raise StaffError(f"{path} holds two files called {paths[name].name}: unpack it, and give one folder")
            if source := members[name][1]():
                with source, (folder / paths[name].name).open("wb") as target:
                    shutil.copyfileobj(source, target)

    try:
        _read_archive(path, take)
    except (*DAMAGED, RuntimeError) as error:  # zipfile's RuntimeError is for a password
        raise StaffError(f"{path} is cut off, damaged or not an archive ({str(error).splitlines()[0]})") from None


def check_size(source: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise StaffError(
            f"{source} holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6}: use a part of it"
        )


def _read_archive(path: Path, read: Callable[[Members], None]) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
            read({entry.filename: (entry.file_size, partial(zipped.open, entry)) for entry in entries})
    else:
        with tarfile.open(path) as tar:
            read({entry.name: (entry.size, partial(tar.extractfile, entry)) for entry in tar if entry.isfile()})
