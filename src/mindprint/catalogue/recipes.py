"""From the models and features that were asked for to pipelines."""

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from sklearn.base import clone, is_classifier

from mindprint.catalogue.cleaning import Cleaning
from mindprint.catalogue.features import OF_PEOPLE, OF_WINDOWS, FeatureEntry, Options
from mindprint.catalogue.models import MODELS, ModelEntry, builder
from mindprint.errors import InputError, choose
from mindprint.features.layout import Layout
from mindprint.features.scaling import FillMissing, Rescale
from mindprint.pipeline.adapter import as_model
from mindprint.pipeline.pipeline import Branch, Pipeline
from mindprint.runtime.extras import require_extra
from mindprint.samples.measures import Measure
from mindprint.samples.window_measures import WindowMeasure

LINEAR = "ridge"
_DECODER = "template"


@dataclass(frozen=True, eq=False)
class Recipe:
    """A model on features."""

    name: str
    """What the user wrote. It labels the model's rows in every table."""
    kind: str
    """The name without its options."""
    model: ModelEntry
    features: dict[str, FeatureEntry]
    changes: dict[str, Any]
    """The model's options that were given."""

    @property
    def measures(self) -> tuple[Measure | WindowMeasure, ...]:
        return tuple(dict.fromkeys(feature.measure for feature in self.features.values()))

    @property
    def words(self) -> str:
        features = " and ".join(feature.words for feature in self.features.values())
        return f"{self.model.words}, on {features}"


def recipes_for(models: Sequence[Any], features: Sequence[str], windows: bool) -> list[Recipe]:
    """The main model first. The linear model is always among them, as the one to beat."""
    default = _DECODER if windows else LINEAR
    recipes = [_recipe(asked, features, windows) for asked in models or [default]]
    main = recipes[0]
    _, colon, options = main.name.partition(":")
    companions = [kind + colon + options for kind in main.model.companions]
    recipes += [_recipe(name, features, windows) for name in companions if name not in models]
    if not any(recipe.kind == LINEAR for recipe in recipes):
        # On windows, no one feature suits every task, so it takes the main model's.
        follows_main = windows and not features and main.kind != _DECODER
        recipes.append(_recipe(LINEAR, tuple(main.features) if follows_main else features, windows))
    best = MODELS[LINEAR].of_people
    has_best = any(recipe.kind == LINEAR and best in recipe.features for recipe in recipes)
    if not windows and main.kind != LINEAR and not has_best:
        recipes.append(_recipe(f"{LINEAR}:features={best}", (), windows))
    return _numbered(recipes)


def linear_recipe(features: dict[str, FeatureEntry]) -> Recipe:
    return Recipe(LINEAR, LINEAR, MODELS[LINEAR], features, {})


def require_libraries(recipes: Sequence[Recipe], device: str, explain: Sequence[str]) -> None:
    """Refuse at once what would otherwise fail after the models before it were fitted."""
    if device == "cuda":
        require_extra("networks", "--device cuda")
    for recipe in recipes:
        for extra in recipe.model.extras:
            require_extra(extra, f"The model {recipe.kind}")
        for name, feature in recipe.features.items():
            for extra in feature.extras:
                require_extra(extra, f"The feature {name}")
        # Other gradients have a closed form, or belong to networks.
        if "ig" in explain and "tangent" in recipe.features:
            require_extra("networks", "--explain ig of tangent features")


def assemble(
    recipe: Recipe,
    layout: Layout,
    options: Options,
    cleaning: Cleaning | None = None,
    n_regions: int | None = None,
) -> Pipeline:
    """The unfitted pipeline for samples laid out as `layout`, narrowed to `n_regions` if given."""
    cleaning = cleaning or Cleaning()
    branches = []
    for feature in recipe.features.values():
        for source, block in enumerate(layout):
            if block.feature == feature.measure.name:
                branch = Branch(source, block, replace(block, size=n_regions or block.size))
                if feature.extend is not None:
                    branch = feature.extend(branch, options)
                branches.append(_finished(branch, recipe, cleaning))
    model = build_model(recipe, tuple(branch.output for branch in branches), options)
    return Pipeline(tuple(branches), model, nuisance_of(recipe.model, cleaning))


def build_model(recipe: Recipe, layout: Layout, options: Options) -> Any:
    """The unfitted model, with the options that were given, for input laid out as `layout`."""
    model = builder(recipe.name, recipe.model, options)(layout, options)
    for key, value in recipe.changes.items():
        _set_option(model, recipe.kind, key, value)
    return model


def _finished(branch: Branch, recipe: Recipe, cleaning: Cleaning) -> Branch:
    """With the cleaning and filling before the feature's own steps, and the scaling after them."""
    steps = branch.steps
    # Features in different units would otherwise weigh by their accidents of scale.
    has_mixed_units = branch.cleaned.feature == "statistics"
    if (has_mixed_units or len(recipe.features) > 1) and not recipe.model.takes_raw_units:
        steps = (*steps, Rescale(each=has_mixed_units))
    first: tuple[Any, ...] = cleaning.steps()
    if first or steps or not recipe.model.takes_gaps:
        first = (*first, FillMissing())
    return replace(branch, cleaning=(*first, *branch.cleaning), steps=steps)


def nuisance_of(model: ModelEntry, cleaning: Cleaning) -> Literal["confounds", "site"] | None:
    if cleaning.adjust or (model.selects_edges and cleaning.has_confounds):
        return "confounds"
    return "site" if cleaning.harmonise else None


def _numbered(recipes: Sequence[Recipe]) -> list[Recipe]:
    """A name's second use becomes "name (2)"."""
    uses: Counter[str] = Counter()
    numbered = []
    for recipe in recipes:
        uses[recipe.name] += 1
        suffix = f" ({uses[recipe.name]})" if uses[recipe.name] > 1 else ""
        numbered.append(replace(recipe, name=recipe.name + suffix))
    return numbered


def _recipe(asked: Any, features: Sequence[str], windows: bool) -> Recipe:
    if isinstance(asked, str):
        name = asked
        kind, *pairs = asked.split(":")
        offered = [key for key, entry in MODELS.items() if windows or entry.of_people]
        kind = choose("model", kind, offered)
        entry = MODELS[kind]
        changes = dict(map(_option, pairs))
    else:
        name = kind = type(asked).__name__
        entry = _entry_for(as_model(asked), f"a {name} estimator")
        changes = {}
    if "features" in changes:
        features = str(changes.pop("features")).split("+")
    table = OF_WINDOWS if windows else OF_PEOPLE
    default = entry.of_windows if windows else str(entry.of_people)
    wanted = [choose("feature", key, table) for key in features or [default]]
    return Recipe(name, kind, entry, {key: table[key] for key in wanted}, changes)


def _entry_for(model: Any, words: str) -> ModelEntry:
    build = partial(_cloned, model)
    if is_classifier(model):
        return ModelEntry(words, classifier=build)
    return ModelEntry(words, regressor=build)


def _cloned(model: Any, layout: Layout, options: Options) -> Any:
    return clone(model)


def _set_option(model: Any, kind: str, key: str, value: Any) -> None:
    current = model.get_params()
    paths = {path.rpartition("__")[2]: path for path in current if path != "layout"}
    path = paths[choose(f"option of {kind}", key, paths)]
    if isinstance(current[path], int | float) and isinstance(value, str):
        raise InputError(f"The option {key} of {kind} is a number or True or False; got '{value}'.")
    # An option that would otherwise be tuned is pinned.
    pinned = {"values": (value,)} if path == f"estimator__{current.get('parameter')}" else {}
    model.set_params(**{path: value}, **pinned)


def _option(pair: str) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    if not equals:
        raise InputError(
            f"A model's option is written name=value, as in stgcnn:layers=2; got '{pair}'."
        )
    try:
        return key, ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return key, text
