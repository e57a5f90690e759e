"""Answers to the questions that a reader asks of a result."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mindprint.evaluate.scoring import Estimate

LEVEL = 0.05


class Verdict(NamedTuple):
    """A row of verdicts.tsv; `effect` is a gain in `metric`, and `test` says how it was tested."""

    question: str
    answer: str = "untested"
    effect: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    p_value: float = np.nan
    metric: str | None = None
    test: str | None = None


def decide(
    question: str, effect: Estimate, p_value: float, metric: str, test: str, provided: bool = True
) -> Verdict:
    """Yes needs a positive effect, p at most 5%, and whatever else `provided` stands for."""
    answer = "yes" if provided and effect.value > 0 and p_value <= LEVEL else "no"
    if np.isnan(p_value):
        answer = "untested"
    return Verdict(question, answer, *effect, p_value, metric, test)


def verdict_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(list(verdicts), columns=list(Verdict._fields))
