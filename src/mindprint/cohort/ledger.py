"""The record of everything that was left out, filled in or otherwise worth knowing."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

Action = Literal["left out", "filled in", "noted"]
_COLUMNS = ["participant_id", "parcellation", "run", "region", "action", "reason", "code"]


class Entry(NamedTuple):
    """One row of ledger.tsv.

    `code` names the kind of case, and is all that programs may rely on: `reason` is for people.
    A `caution` bears on the result, so the report shows it near the top.
    """

    action: Action
    reason: str
    code: str
    caution: bool = False
    participant_id: str | None = None
    parcellation: str | None = None
    run: str | None = None
    region: str | None = None


@dataclass
class Ledger:
    entries: list[Entry] = field(default_factory=list)

    def add(
        self,
        action: Action,
        reason: str,
        *,
        code: str,
        caution: bool = False,
        **about: str | None,
    ) -> None:
        """`about` names the `participant_id`, `parcellation`, `run` and `region` concerned."""
        self.entries.append(Entry(action, reason, code, caution, **about))

    def has(self, code: str) -> bool:
        return any(entry.code == code for entry in self.entries)

    def cautions(self) -> list[str]:
        return list(dict.fromkeys(entry.reason for entry in self.entries if entry.caution))

    def without(self, code: str) -> "Ledger":
        return Ledger([entry for entry in self.entries if entry.code != code])

    def copy(self) -> "Ledger":
        return Ledger(list(self.entries))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(dict.fromkeys(self.entries)), columns=Entry._fields)[_COLUMNS]
