"""The readers of each assignment's data, for the trainer and the grader alike. None of them imports torch."""

import unicodedata
from pathlib import Path

from ..errors import DataError

__all__ = ["DataError", "read_text"]


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, without a BOM, with accents composed and every line ending as a newline."""
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text (byte {error.start}): save it again as UTF-8") from None
