"""What happened when, during the scans."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from mindprint.cohort.ledger import Ledger
from mindprint.errors import choose


@dataclass(frozen=True, eq=False)
class Events:
    """One row per event, in seconds from the first stored volume, without haemodynamic lag.

    Columns: `onset`, `duration`, `state`, `event`, `participant_id` and `run`. Rows with the same
    `event` are the same stimulus, and have the same state. `participant_id` and `run` are spelt
    as in the cohort, and are "" in a row that holds for every person or every run.
    Where people had their own orders and no table says which stimulus was which, `names_stimuli`
    is False, and `event` is only a count. `details` has the tables' other columns, such as
    a rating, by person, run, onset and state in lower case.
    """

    table: pd.DataFrame
    ledger: Ledger = field(default_factory=Ledger)
    sources: dict[str, str] = field(default_factory=dict)
    names_stimuli: bool = True
    details: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def is_shared(self) -> bool:
        """Whether everyone saw the same events at the same times."""
        return bool((self.table["participant_id"] == "").all())

    def of(self, participant_id: str, run: str) -> pd.DataFrame:
        keys = product({"", participant_id}, {"", run})
        return self.table.iloc[sorted(row for key in keys for row in self._rows.get(key, ()))]

    @cached_property
    def _rows(self) -> dict[tuple[str, str], np.ndarray]:
        return dict(self.table.groupby(["participant_id", "run"]).indices)

    def of_states(self, states: Sequence[str]) -> "Events":
        """The events of these states; with none named, all of them."""
        present = self.table["state"].unique()
        wanted = [choose("state", state, present) for state in states] or present
        ledger = self.ledger.copy()
        for state in sorted(set(present) - set(wanted)):
            reason = f"events of the state {state}, which was not asked for"
            ledger.add("left out", reason, code="other_state")
        return replace(self, table=self.table[self.table["state"].isin(wanted)], ledger=ledger)
