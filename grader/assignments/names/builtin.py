"""The built-in names: surnames by locale from Faker (MIT licence)."""

import ast
import json
import re
import unicodedata
from pathlib import Path

from seqlab.data import read_text

from ...datasets import Track, package_file, write_text
from .targets import TARGETS

PACKAGE = "faker==40.83.0"

# Each class's locales, and the lists of surnames in Faker's provider for each.
SOURCES = {
    "Arabic": ["fr_DZ.last_names"],
    "Chinese": ["zh_CN.last_romanized_names", "zh_TW.last_romanized_names"],
    "Croatian": ["hr_HR.last_names"],
    "Czech": ["cs_CZ.last_names_male", "cs_CZ.last_names_female"],
    "Dutch": ["nl_NL.last_names"],
    "English": ["en_GB.last_names"],
    "Estonian": ["et_EE.last_names_est"],
    "Finnish": ["fi_FI.last_names"],
    "French": ["fr_FR.last_names"],
    "German": ["de_DE.last_names"],
    "Hungarian": ["hu_HU.last_names"],
    "Indian": ["en_IN.last_names"],
    "Irish": ["ga_IE.last_names"],
    "Italian": ["it_IT.last_names"],
    "Japanese": ["ja_JP.last_name_pairs"],
    "Polish": ["pl_PL.unisex_last_names", "pl_PL.male_last_names"],
    "Portuguese": ["pt_BR.last_names", "pt_PT.last_names"],
    "Spanish": ["es_ES.last_names"],
    "Turkish": ["tr_TR.last_names"],
    "Yoruba": ["yo_NG.last_names_male"],
}


def build(folder: Path, track: Track) -> None:
    for label in track(list(SOURCES), "Collecting surnames"):
        names = {name for source in SOURCES[label] for name in _surnames(source)}
        write_text(folder / f"{label}.txt", "".join(f"{name}\n" for name in sorted(names)))
    write_text(folder / "targets.json", json.dumps(TARGETS) + "\n")


def _surnames(source: str) -> list[str]:
    """The romanised strings in one list. The provider is parsed, not imported: that takes a second."""
    locale, variable = source.split(".")
    module = ast.parse(read_text(package_file(PACKAGE, f"faker/providers/person/{locale}/__init__.py")))
    statements = (node for node in ast.walk(module) if isinstance(node, ast.Assign | ast.AnnAssign))
    statement = next(node for node in statements if re.match(rf"{variable}\b", ast.unparse(node)))
    constants = [node.value for node in ast.walk(statement) if isinstance(node, ast.Constant)]
    strings = [constant for constant in constants if isinstance(constant, str)]
    names = [unicodedata.normalize("NFC", text.strip()) for text in strings if re.search("[A-Za-z]", text)]
    return [name.title() if name.isupper() else name for name in names]
