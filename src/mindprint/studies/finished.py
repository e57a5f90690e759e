"""A study's finished analysis, read back from its folder."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mindprint.report.page import Figure
from mindprint.runtime.tsv import read_tsv
from mindprint.studies.study_file import StudyAnalysis


@dataclass(frozen=True, eq=False)
class Finished:
    analysis: StudyAnalysis
    out: Path

    @property
    def folder(self) -> Path:
        return self.out / self.analysis.place

    @property
    def report(self) -> str:
        """Its page's address, from the study's."""
        return f"{self.analysis.place}/report.html"

    @cached_property
    def record(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "run.json").read_bytes()))

    def table(self, name: str) -> pd.DataFrame:
        """Empty, if the analysis has no such table."""
        path = self.folder / f"{name}.tsv"
        return read_tsv(path) if path.is_file() else pd.DataFrame()

    def figures(self) -> list[Figure]:
        """Those that the study file asks to have on the combined page."""
        drawn = self.record["figures"]
        return [
            Figure(
                f"{self.analysis.name}-{name}",
                (self.folder / "figures" / f"{name}.svg").read_bytes(),
                self.table(f"figures/{name}"),
                drawn[name]["caption"],
                drawn[name]["is_wide"],
            )
            for name in self.analysis.heading.figures
            if name in drawn
        ]


def stacked(finished: Iterable[Finished], name: str) -> pd.DataFrame:
    """One table of every analysis, with its name in a last column."""
    tables = [
        table.assign(analysis=one.analysis.name)
        for one in finished
        if len(table := one.table(name))
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
