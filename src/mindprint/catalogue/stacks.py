"""From a recipe to the pipeline of a source that is a table."""

from dataclasses import replace

from mindprint.catalogue.cleaning import Cleaning
from mindprint.catalogue.features import Options
from mindprint.catalogue.recipes import LINEAR, Recipe, build_model, linear_recipe, nuisance_of
from mindprint.features.gaps import HideGaps
from mindprint.features.layout import Block
from mindprint.features.scaling import Standardise
from mindprint.models.given import GivenClassifier, GivenRegressor
from mindprint.models.kernel_ridge import KernelRidgeClassifier, KernelRidgeRegressor
from mindprint.pipeline.pipeline import Branch, Pipeline


def assemble_for_table(
    recipe: Recipe, block: Block, options: Options, cleaning: Cleaning
) -> Pipeline:
    """The recipe's model if that takes any columns, and else the ridge, as lenders' always get."""
    branch = Branch(0, block, block, cleaning=cleaning.steps())
    if block.feature == "prediction":
        return Pipeline((branch,), GivenClassifier() if options.n_classes else GivenRegressor())
    if block.feature == "borrowed" or not recipe.model.takes_tables:
        recipe = linear_recipe({})
    model = build_model(recipe, (block,), options)
    if recipe.kind == LINEAR:
        model = (KernelRidgeClassifier if options.n_classes else KernelRidgeRegressor)(model)
    filling = () if recipe.model.takes_gaps else (HideGaps(classes=options.n_classes > 0),)
    branch = replace(branch, cleaning=(*branch.cleaning, Standardise(), *filling))
    return Pipeline((branch,), model, nuisance_of(recipe.model, cleaning))
