"""What the analyses return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import pandas as pd

from mindprint.analyses.flow import flow_table
from mindprint.analyses.inputs import anatomy_of
from mindprint.analyses.registry import QUESTIONS
from mindprint.analyses.settings import (
    ApplySettings,
    CompareSettings,
    DecodeSettings,
    PeopleSettings,
    PredictSettings,
)
from mindprint.catalogue.recipes import Recipe
from mindprint.cohort import Cohort
from mindprint.cohort.roles import Roles
from mindprint.datasets.anatomy import with_anatomy
from mindprint.errors import choose
from mindprint.evaluate.tables import Scored
from mindprint.evaluate.targets import Target
from mindprint.explain.fingerprints import Explanation
from mindprint.samples.sources import Source
from mindprint.samples.window_plan import WindowSpec
from mindprint.saving.trained import ModelSet, TrainedModel

S = TypeVar("S", bound=PeopleSettings)
Tables = dict[str, pd.DataFrame]

# A decoding's schemes, as scores.tsv names them.
KNOWN_EVENTS = "event_recognition"
NEW_EVENTS = "new_events"
RELABELLED_EVENTS = "relabelled_events"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Generic[S]):
    """`tables` holds each result file by name; `result.scores` is `result.tables["scores"]`.

    `cohort` is the people who were analysed, and `roles` the columns that were allowed for.
    `model`, where an analysis trains one, is for `apply`. `mindprint.save` writes a result.
    """

    analysis: str
    settings: S
    cohort: Cohort
    roles: Roles
    tables: Tables
    scored: Sequence[Scored] = ()
    explanations: Sequence[Explanation] = ()
    model: TrainedModel | ModelSet | None = None
    is_brief: bool = False
    """One of many targets, without explanations or figures."""
    shuffles: int = 0
    """How many the test against chance had."""
    shuffles_cheaply: bool = True

    def __post_init__(self) -> None:
        if "anatomy" not in self.tables:
            anatomy = anatomy_of(self.cohort, self.settings)
            named = {name: with_anatomy(table, anatomy) for name, table in self.tables.items()}
            self.tables.update(named, anatomy=anatomy)
        if "flow" not in self.tables:
            is_applied = self.analysis == "apply"
            self.tables["flow"] = flow_table(self.cohort, self.scored_people(), is_applied)

    def scored_people(self) -> set[str] | None:
        """The ids of those whom the scores are from, if a model was scored."""
        if not self.scored:
            return None
        rows = self.tables["predictions"]
        return set(
            rows["participant_id"][rows["scored"]] if "scored" in rows else rows["participant_id"]
        )

    @property
    def ledger(self) -> pd.DataFrame:
        return self.cohort.ledger.table()

    def answer(self, question: str) -> str:
        """The verdict on a question: "yes", "no" or "untested"."""
        verdicts = self.tables.get("verdicts", pd.DataFrame(columns=["question", "answer"]))
        asked = verdicts["question"] == choose("question", question, QUESTIONS)
        return str(next(iter(verdicts["answer"][asked]), "untested"))

    def __getattr__(self, name: str) -> pd.DataFrame:
        # Unpickling looks attributes up before there are any.
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no {name}. Its tables: {', '.join(tables)}.")
        return tables[name]

    def _repr_html_(self) -> str:
        # By name, as the registry finds pages: reports stand above analyses.
        return str(resolve_name("mindprint.report.notebook:result_html")(self))

    def __repr__(self) -> str:
        return (
            f"<{self.analysis} result for {len(self.cohort)} people; tables: "
            f"{', '.join(self.tables)}>"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Result[PredictSettings]):
    target: Target
    recipes: Sequence[Recipe]
    stacked: Sequence[Source] = ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decoding(Result[DecodeSettings]):
    target: Target
    recipes: Sequence[Recipe]
    window: WindowSpec


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result[CompareSettings]):
    target: Target


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Application(Result[ApplySettings]):
    """With true values at hand, it has `scores` and `verdicts` too."""

    applied: TrainedModel


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ManyTargets(Result[Any]):
    """Of `predict` or `apply`. `targets` has a row for each, and `by_target` its own result."""

    by_target: Mapping[str, Result[Any]]

    def answer(self, question: str) -> str:
        """Whether it is "yes" for any target, once their number is allowed for."""
        answers = {part.answer(question) for part in self.by_target.values()}
        return next(answer for answer in ("yes", "no", "untested") if answer in answers)
