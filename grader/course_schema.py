"""What course.toml may hold."""

import re
import zoneinfo
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from . import assignments

Tables = dict[str, dict[str, Any]]  # by assignment
PLAINER = {
    "model_type": "must be a section, or look like { key = 1 }",
    "dict_type": "must look like { part = 10 }",
    "list_type": 'must be a list, such as ["data"]',
    "string_type": "must be text in quotes",
    "float_type": "must be a number",
    "int_type": "must be a whole number",
}


def _share(value: Any) -> float:
    if isinstance(value, str) and value.endswith("%"):
        with suppress(ValueError):
            value = float(value[:-1].replace(",", ".")) / 100
    if type(value) not in (int, float) or not 0 <= value <= 1:
        raise ValueError('must be a share from 0 to 1, such as 0.25 or "25%"')
    return float(value)


def _date(value: Any) -> str:
    """As text. Class grading reads it, in any spelling that can mean only one time."""
    if not re.search("[0-9]{4}", text := str(value).strip() if isinstance(value, str | date) else ""):
        raise ValueError('must be a whole date, such as "2027-01-31 23:59"')
    return text


def _zone(name: str) -> str:
    with suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        if "/" in name or name == "UTC":  # EST and the like have no summer time
            return zoneinfo.ZoneInfo(name).key
    raise ValueError('must be the name of a zone, such as "America/Chicago" or "UTC"')


def _known(found: Iterable[str], choices: Iterable[str], subject: str = "") -> None:
    names = list(choices)
    for name in found:
        if name not in names:
            raise ValueError(f"{subject}has {name!r}, which is none of {', '.join(names)}")


Share = Annotated[float, BeforeValidator(_share)]
Points = Annotated[float, Field(ge=0, le=10_000)]
Days = Annotated[int, Field(ge=0, le=366)]


class Table(BaseModel):
    """A key that is left out stays unset, and gets its default in grader/course.py."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, table: Any) -> Any:
        _known(table if isinstance(table, dict) else (), cls.model_fields)
        return table

    def keys_set(self, *names: str) -> dict[str, Any]:
        return self.model_dump(include=set(names) or None, exclude_unset=True)


class Late(Table):
    per_day: Share | None = None
    cap: Share | None = None
    cutoff_days: Annotated[float, Field(ge=0, le=366)] | None = None
    grace_minutes: Annotated[float, Field(ge=0, le=100_000)] | None = None
    max_slip_days: Days | None = None


class TermLate(Late):
    slip_days: Days | None = None


class Section(Table):
    points: dict[str, Points] = {}
    given: list[str] = []
    manual: dict[str, Points] = {}
    forbidden_import_penalty: Share = 1.0
    due: Annotated[str, BeforeValidator(_date)] | None = None
    late: Late = Late()
    pass_mark: Share | None = None
    groups: str | None = None


class Term(Table):
    honour_code: str = ""
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    late: TermLate = TermLate()
    pass_mark: Share | None = None
    extensions: str | None = None
    roster: str | None = None


def validated(tables: dict[str, Any], folder: Path, import_gate: str) -> tuple[Tables, str, Tables]:
    """The fields of each assignment's settings, the honour code, and the fields of each assignment's schedule."""
    names, place = assignments.available(), ""
    _known(tables, [*names, *Term.model_fields], "the file ")
    terms: Tables = {}
    schedules: Tables = {}
    try:
        term = Term.model_validate({key: value for key, value in tables.items() if key not in names})
        for name in names:
            place = name
            section = Section.model_validate(tables.get(name, {}))
            if name in tables:
                terms[name] = _terms(name, section, import_gate)
            schedule = term.keys_set("timezone", "pass_mark", "extensions", "roster") | term.late.keys_set()
            schedule |= section.keys_set("due", "pass_mark", "groups") | section.late.keys_set()
            files = {key: folder / schedule[key] for key in ("extensions", "roster", "groups") if key in schedule}
            if schedule:
                schedules[name] = schedule | files
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(filter(None, [place, *map(str, first["loc"])]))
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        raise ValueError(f"{key} {PLAINER.get(first['type'], problem)}") from None
    return terms, term.honour_code.strip(), schedules


def _terms(name: str, section: Section, import_gate: str) -> dict[str, Any]:
    """What only the assignment's rubric can tell."""
    rubric = assignments.load(name).parts
    parts = [part.name for part in rubric]
    _known(section.given, parts, f"{name}.given ")
    _known(section.points, parts, f"{name}.points ")
    if set(section.given) == set(parts):
        raise ValueError(f"{name}.given has every part, which leaves nothing to grade")
    for part in section.manual:
        if not part.isidentifier():
            raise ValueError(f"{name}.manual: name the part {part!r} with letters, digits and _ only")
        if part.lower() in parts:
            raise ValueError(f"{name}.manual: the grader has a part called {part}, so choose another name")
    has_gate = any(check.name == import_gate for part in rubric for check in part.checks)
    if section.forbidden_import_penalty != 1 and not has_gate:
        raise ValueError(f"{name}.forbidden_import_penalty is set, but {name} forbids no imports")
    points, manual = (
        {part: int(value) if value.is_integer() else value for part, value in table.items()}
        for table in (section.points, section.manual)
    )
    given = tuple(part for part in parts if part in section.given)
    return section.keys_set("forbidden_import_penalty") | {"points": points, "given": given, "manual": manual}
