"""What the commands that write a changed copy of course.toml need to know of it."""

from typing import Any

from tomlkit import TOMLDocument

FILES = ("groups", "extensions", "roster")  # the keys that name a file, as seen from the folder of course.toml


def tables_of(settings: TOMLDocument) -> list[tuple[str, Any]]:
    """The top of the file and each of its sections, with what goes before a key's name there."""
    return [("", settings), *((f"{name}.", table) for name, table in settings.items() if isinstance(table, dict))]
