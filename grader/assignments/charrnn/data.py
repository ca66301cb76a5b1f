"""Which folders hold this assignment's data."""

from pathlib import Path

from seqlab.data.charrnn import text_files


def recognises(folder: Path) -> bool:
    """Whether `folder` holds one text, which is no table. Several texts need a folder named charrnn."""
    files = text_files(folder)
    if len(files) != 1 or not files[0].is_file() or any(folder.glob("*.tok")):
        return False
    with files[0].open("rb") as file:
        lines = [line.strip() for line in file.read(4096).splitlines() if line.strip()]
    return 2 * sum(b"\t" in line for line in lines) <= len(lines)
