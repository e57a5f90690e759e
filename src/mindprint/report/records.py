"""The tables and the run record that every command writes."""

import json
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from mindprint.runtime.tsv import write_tsv
from mindprint.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "nilearn")
_EXACT_TABLES = ("predictions",)


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        write_tsv(table, folder / f"{name}.tsv", digits=10 if name in _EXACT_TABLES else 6)


def write_record(
    folder: Path, analysis: str, settings: Mapping[str, Any], inputs: Mapping[str, str], **more: Any
) -> None:
    """run.json: what it takes to repeat the analysis."""
    versions = {"mindprint": __version__, "python": platform.python_version()}
    installed = {
        name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)
    }
    record = {
        "analysis": analysis,
        **more,
        "seed": settings.get("seed"),
        "settings": settings,
        "versions": versions | installed,
        "inputs": inputs,
    }
    (folder / "run.json").write_text(json.dumps(record, indent=1, default=str), encoding="utf-8")
