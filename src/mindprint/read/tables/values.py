"""Cells of text become numbers, categories and missing values, a column at a time."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import NUMBER, stray_words
from mindprint.errors import InputError, listing
from mindprint.read.files import Reading
from mindprint.read.tables.cells import read_cells

BLANKS = frozenset(
    {"", "n/a", "na", "nan", "n.a.", "#n/a", "<na>", "null", "#null!", ".", "\\n", "[]"}
)
# These mean nothing among numbers, but can be an answer among words (medication: none).
_BLANKS_AMONG_NUMBERS = frozenset({"none", "missing", "unknown", "nd", "?", "-", "--", "–", "—"})
_CODE = re.compile(r"-9{3,}([.,]0*)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}( [0-9]{3})+([.,][0-9]+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_SHORTENED = ("male", "female", "left", "right", "yes", "no")


@dataclass(frozen=True, eq=False)
class Typed:
    """A table, indexed by line number, whose columns are numeric or text with NaN for missing.

    `doubts` has a message for each column that could be read in two ways, to give if it is used.
    """

    path: Path
    table: pd.DataFrame
    doubts: dict[str, str]

    def numbers(self, name: str) -> np.ndarray:
        """A column that has to be numeric, as floats."""
        if name in self.doubts:
            raise InputError(self.doubts[name])
        if len(self.table) and not pd.api.types.is_numeric_dtype(self.table[name]):
            cells = self.table[name].dropna()
            odd = cells[cells.isin(stray_words(cells) or cells)]
            raise InputError(
                f"{self.path}, line {odd.index[0]}: {name} is '{odd.iloc[0]}', which is not a "
                "plain number. Write it in digits, with a decimal point and no unit or thousands "
                "mark."
            )
        return self.table[name].to_numpy(dtype=float)


def read_table(path: Path, *, reading: Reading | None = None) -> pd.DataFrame:
    """A file's one table, typed, and indexed by line number."""
    reading = reading or Reading()
    return interpret(read_cells(path, reading), path, reading.ledger).table


def interpret(
    cells: pd.DataFrame, path: Path, ledger: Ledger, as_text: Collection[str] = ()
) -> Typed:
    """Give each column its type. Those in `as_text` are left as written."""
    columns = {name: _unspaced(cells[name].tolist()) for name in cells if name not in as_text}
    counts = {name: Counter(column) for name, column in columns.items()}
    marks = {name: decimal_marks(count) for name, count in counts.items()}
    elsewhere = {m for name in counts if not _lists_numbers(counts[name]) for m in marks[name]}
    any_commas = any("," in own for own in marks.values())
    typed = {name: cells[name].mask(cells[name].str.lower().isin(BLANKS)) for name in as_text}
    doubts = {}
    for name, column in columns.items():
        where = f"{path.name}, column {name}"
        unclear = [cell for cell in counts[name] if _EITHER_MARK.fullmatch(cell)]
        mark = _decimal_mark(marks[name], unclear, elsewhere)
        if unclear and mark is None:
            doubts[name] = (
                f"{path}, line {cells.index[column.index(unclear[0])]}: {name} is '{unclear[0]}', "
                "which may be a fraction or a number of thousands. Write the table with decimal "
                "points and no thousands marks."
            )
        elif unclear and ("," in unclear[0] or any_commas):
            reason = f"{where}: '{unclear[0]}' is read as {_number(unclear[0], mark)}"
            ledger.add("noted", reason, code="decimal_mark")
        meaning = _meanings(counts[name], mark, where, ledger)
        typed[name] = pd.Series([meaning[cell] for cell in column], index=cells.index)
    table = pd.DataFrame({name: typed[name] for name in cells}, index=cells.index)
    return Typed(path, table, doubts)


def _unspaced(column: list[str]) -> list[str]:
    """Without the spaces that group a number's thousands, as in 1 279,8."""
    return [
        cell.replace(" ", "") if " " in cell and _SPACED.fullmatch(cell) else cell
        for cell in column
    ]


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks that some cell can only have as its decimal mark."""

    def shows_a_point(cell: str) -> bool:
        is_number = NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell)
        return bool(is_number) and not _GROUPED.fullmatch(cell.translate(_SWAP_MARKS))

    shown = {
        ".": any(shows_a_point(cell) for cell in cells if "." in cell),
        ",": any(shows_a_point(cell.translate(_SWAP_MARKS)) for cell in cells if "," in cell),
    }
    return {mark for mark, is_shown in shown.items() if is_shown}


def _lists_numbers(cells: Collection[str]) -> bool:
    """Whether a column's commas could all be those of lists, such as the runs "1,2"."""
    pairs = [re.fullmatch("([1-9]),([2-9])", cell) for cell in cells if "," in cell]
    return bool(pairs) and all(pair and pair[1] < pair[2] for pair in pairs)


def _decimal_mark(own: set[str], unclear: list[str], elsewhere: set[str]) -> str | None:
    """A column's decimal mark, or None where it has both or nothing shows it.

    Other columns can cast doubt on "1.234", but never turn it into 1234.
    """
    if len(own) == 1:
        return min(own)
    if own or not unclear:
        return None
    if all("." in cell for cell in unclear):
        return None if elsewhere == {","} else "."
    return min(elsewhere) if len(elsewhere) == 1 else None


def _number(cell: str, mark: str | None) -> float | None:
    """The cell's value; None for a word, and for "1,234" where the decimal mark is unknown."""
    if mark is None and _EITHER_MARK.fullmatch(cell):
        return None
    if mark == "," or (mark is None and "," in cell and not _GROUPED.fullmatch(cell)):
        cell = cell.translate(_SWAP_MARKS)
    if _GROUPED.fullmatch(cell):
        cell = cell.replace(",", "")
    if not NUMBER.fullmatch(cell) or not math.isfinite(value := float(cell)):
        return None
    return int(cell) if len(cell) < 19 and cell.lstrip("+-").isdigit() else value


def _meanings(counts: Counter[str], mark: str | None, where: str, ledger: Ledger) -> dict:
    """What each distinct cell of a column stands for."""
    missing = {cell for cell in counts if cell.lower() in BLANKS or _CODE.fullmatch(cell)}
    meaning: dict = {cell: _number(cell, mark) for cell in counts if cell not in missing}
    words = {cell for cell, value in meaning.items() if value is None}
    if len(words) < len(meaning) and all(w.lower() in _BLANKS_AMONG_NUMBERS for w in words):
        missing |= words
    elif words:
        meaning = one_spelling({cell: counts[cell] for cell in meaning}, where, ledger)
    if codes := sorted(missing - {"", "n/a"}):
        total = sum(counts[code] for code in codes)
        reason = f"{where}: {total} cells of {listing(codes)} are read as missing"
        ledger.add("noted", reason, code="missing_code")
    return meaning | dict.fromkeys(missing, np.nan)


def one_spelling(counts: Mapping[str, int], where: str, ledger: Ledger) -> dict[str, str]:
    """Each category's commonest spelling, whatever its case, spaces or final full stop.

    An initial is the word beside it, as M is male, if no other word could be meant.
    """
    tidy = {cell: re.sub(r"^'(?=[=+\-@])", "", " ".join(cell.split())) for cell in counts}
    key = {cell: text.casefold().rstrip(".") for cell, text in tidy.items()}
    words = {word for word in key.values() if len(word) > 1}
    in_full = {
        word[0]: word
        for word in words.intersection(_SHORTENED)
        if sum(other[0] == word[0] for other in words) == 1
    }
    spelling: dict[str, str] = {}
    meaning = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        meaning[cell] = spelling.setdefault(in_full.get(key[cell], key[cell]), tidy[cell])
        if meaning[cell] != tidy[cell]:
            reason = f"{where}: '{cell}' is read as '{meaning[cell]}'"
            ledger.add("noted", reason, code="respelt")
    return meaning
