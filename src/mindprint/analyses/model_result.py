"""What `predict` and `decode` return."""

from dataclasses import dataclass

from mindprint.analyses.result import Result
from mindprint.catalogue.recipes import Recipe
from mindprint.evaluate.tables import Scored
from mindprint.evaluate.target import Target
from mindprint.explain.fingerprints import Explanation
from mindprint.saving.trained import TrainedModel


@dataclass(frozen=True, eq=False, repr=False)
class ModelResult(Result):
    """`model` is the main model fitted on everyone, for `apply`; a leaky analysis has none."""

    target: Target
    recipes: list[Recipe]
    scored: list[Scored]
    explanations: list[Explanation]
    model: TrainedModel | None
