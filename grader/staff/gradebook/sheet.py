"""CSV files as spreadsheets save them, and as they can safely open them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from seqlab.data import read_text

from ...files import write_whole
from .. import StaffError

MAX_BYTES = 50_000_000
# What a column of students may be called. Canvas's list of groups has both canvas_user_id and user_id.
ID: tuple[str, ...] = (
    "id",
    "canvas user id",
    "student id",
    "user id",
    "identifier",
    "username",
    "login",
    "eid",
    "sis login id",
)
ID += ("sis user id", "orgdefinedid", "email", "email address")
TITLE_ROWS = 30  # how far down the header may be
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A signed number is no formula. Nor is a lone dash, which means "none" to Moodle.
FORMULA = re.compile(r"(?!(-|[+-][0-9]+([.,][0-9]+)?)\Z)'*\s*[=+\-@]")
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[., ])[0-9]{3}((?P=mark)[0-9]{3})*(?!(?P=mark))[.,][0-9]+")


def narrow(text: str) -> str:
    """With the full-width digits and brackets that an East Asian keyboard types made plain."""
    return unicodedata.normalize("NFKC", text)


def simplified(text: str) -> str:
    """A title, whatever its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", " ", narrow(text)).strip().casefold()


def letters(name: str) -> str:
    """What is left of a name in any platform's file names: no case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


@dataclass
class Row:
    line: int
    cells: list[str]  # as many as the header has

    def __getitem__(self, column: int | None) -> str:
        return "" if column is None else self.cells[column]


@dataclass
class Sheet:
    path: Path
    separator: str
    header: list[str]
    rows: list[Row]
    above: list[list[str]] = field(default_factory=list)  # the rows before the header

    def column(self, *titles: str) -> int | None:
        """The column with the first of these titles that the sheet has."""
        have = [simplified(title) for title in self.header]
        for title in map(simplified, titles):
            if have.count(title) > 1:
                raise StaffError(f"{self.path} has two columns called {title!r}: keep one")
            if title in have:
                return have.index(title)
        return None

    def filled(self, row: Row, *titles: str) -> list[str]:
        """The row's cells under these titles, in their order, if they are there and not blank."""
        return [cell for title in titles if (cell := self.identifier(row, self.column(title)))]

    def problem(self, row: Row, message: str) -> StaffError:
        return StaffError(f"{self.path}, line {row.line}: {message}")

    def identifier(self, row: Row, column: int | None) -> str:
        if re.fullmatch(r"[0-9]([.,][0-9]+)?E\+[0-9]+", row[column]):
            raise self.problem(row, f"a spreadsheet has rounded the id to {row[column]}: format that column as text")
        return row[column]

    def number(self, row: Row, column: int | None) -> float | None:
        """The cell's number, with a decimal point or comma, or None if it is blank."""
        if column is None or not row[column]:
            return None
        text = " ".join(narrow(row[column]).replace("−", "-").split())
        if grouped := GROUPED.fullmatch(text):
            text = text.replace(grouped["mark"], "")
        said = f"{self.header[column]} is {row[column]!r}"
        if not re.fullmatch(r"[+-]?([0-9]{1,9}[.,]?|[0-9]{0,9}[.,][0-9]+)([eE][+-]?0?[0-9])?", text):
            raise self.problem(row, f"{said}, which is not a number")
        foreign_mark = "." if self.separator == ";" else ","
        if re.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}[{foreign_mark}][0-9]{{3}}", text):
            raise self.problem(row, f"{said}, which may be thousands or decimals: give at most two decimals")
        return float(text.replace(",", "."))


def sheet_text(path: Path) -> str:
    """Blackboard's .xls is text, so a workbook is known by its first bytes."""
    if path.is_file():
        if path.stat().st_size > MAX_BYTES:
            raise StaffError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        with path.open("rb") as file:
            if file.read(4) in WORKBOOKS:
                raise StaffError(f"{path} is a workbook: save it as CSV (UTF-8)")
    return read_text(path)


def read_sheet(path: Path, *required: Sequence[str]) -> Sheet:
    """The table whose header has one title from each of `required`."""
    if sheet := find_sheet(path, sheet_text(path), has_titles(*required)):
        return sheet
    columns = " and ".join(" or ".join(repr(title) for title in titles[:3]) for titles in required)
    raise StaffError(f"{path} has no header row with the columns {columns}")


def has_titles(*required: Sequence[str]) -> Callable[[list[str]], bool]:
    wanted = [{simplified(title) for title in titles} for titles in required]
    return lambda cells: all(not titles.isdisjoint(map(simplified, cells)) for titles in wanted)


def find_sheet(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The table in the text of `path`, if it has such a header. Titles above it and empty rows are skipped."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        above: list[list[str]] = []
        with suppress(csv.Error):
            for cells in map(_tidy, reader):
                if is_header(cells):
                    return _below(Sheet(path, separator, cells, [], above), text, reader.line_num)
                if reader.line_num > TITLE_ROWS and any(cells):
                    break
                above.append(cells)
    return None


def _below(sheet: Sheet, text: str, header_line: int) -> Sheet:
    lines = text.split("\n")[header_line:]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=sheet.separator, skipinitialspace=True)
    width = len(sheet.header)
    try:
        for cells in map(_tidy, reader):
            row = Row(header_line + reader.line_num, (cells + [""] * width)[:width])
            if any(cells[width:]):
                raise sheet.problem(row, f"it has more cells than the header: is a {sheet.separator!r} not in quotes?")
            if any(cells) and row.cells != sheet.header:
                sheet.rows.append(row)
    except csv.Error as error:
        raise StaffError(f"{sheet.path}, line {header_line + reader.line_num}: {error}") from None
    if text.count('"') % 2 and any("\n" in cell for row in sheet.rows[-1:] for cell in row.cells):
        raise StaffError(f"{sheet.path} has a quotation mark that is never closed")
    return sheet


def _tidy(cells: list[str]) -> list[str]:
    """Without padding, and without the apostrophe that `write_sheet` puts before a formula."""
    cells = [cell.strip() for cell in cells]
    return [cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell for cell in cells]


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    """The BOM tells Excel that this is UTF-8."""
    write_whole(path, as_csv(rows, separator).encode("utf-8-sig", errors="replace"))


def as_csv(rows: Iterable[Sequence[object]], separator: str = ",", quote_all: bool = False) -> str:
    """Text that a spreadsheet would run as a formula gains an apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    for row in rows:
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in row)
    return buffer.getvalue()


def _inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


class Ids:
    """Finds the student that a cell means, though a spreadsheet may have dropped its zeros or changed its case."""

    def __init__(self, ids: Collection[str], aliases: Iterable[tuple[str, str]] = ()) -> None:
        """`aliases` pairs another name, such as a login, with an id."""
        self._ids = set(ids)
        self._loose = _unambiguous(aliases) | _unambiguous((each, each) for each in self._ids)

    def find(self, cell: str) -> str | None:
        return cell if cell in self._ids else self._loose.get(_loosely(cell))


def _loosely(cell: str) -> str:
    cell = re.sub(r"^['#]|^participant +", "", narrow(cell).casefold())  # as Brightspace and Moodle write them
    return number[1] if (number := re.fullmatch(r"0*([0-9]+)([.,]0+)?", cell)) else cell


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    found = {(_loosely(name), student) for name, student in pairs if name}
    counts = Counter(name for name, _ in found)
    return {name: student for name, student in found if counts[name] == 1}
