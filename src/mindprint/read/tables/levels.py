"""The labels that a BIDS data dictionary gives to a column's codes."""

from pathlib import Path

from mindprint.errors import InputError
from mindprint.read.bids import read_json
from mindprint.read.files import Reading


def described_levels(table: Path, reading: Reading) -> dict[str, dict[str, str]]:
    """Each column's `Levels` in the JSON file beside a table, such as participants.json."""
    path = table.with_suffix(".json")
    if not path.is_file():
        return {}
    try:
        dictionary = read_json(path, reading)
    except InputError:
        reason = f"{path.name} is not a data dictionary in JSON"
        reading.ledger.add("left out", reason, code="dictionary_not_read")
        return {}
    return {
        name: {code.removesuffix(".0"): _label(level) for code, level in about["Levels"].items()}
        for name, about in dictionary.items()
        if isinstance(about, dict) and isinstance(about.get("Levels"), dict)
    }


def _label(level: object) -> str:
    """BIDS allows a text, or an object with a Description."""
    return " ".join(str(level.get("Description", "") if isinstance(level, dict) else level).split())
