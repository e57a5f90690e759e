"""From the models and features that were asked for to pipelines."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone, is_classifier

from mindprint.catalogue.cleaning import Cleaning
from mindprint.catalogue.features import OF_PEOPLE, OF_WINDOWS, Feature, Options
from mindprint.catalogue.models import MODELS, Model
from mindprint.errors import InputError, choose
from mindprint.features.layout import Layout
from mindprint.features.scaling import FillMissing, Rescale
from mindprint.pipeline.pipeline import Branch, Pipeline

LINEAR = "ridge"


@dataclass(frozen=True, eq=False)
class Recipe:
    """A model on features. `name` is what the user wrote, and labels its rows in every table."""

    name: str
    kind: str
    model: Model
    features: dict[str, Feature]
    changes: dict[str, Any]

    @property
    def measures(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(feature.measure for feature in self.features.values()))

    @property
    def words(self) -> str:
        return (
            f"{self.model.words}, on "
            f"{' and '.join(feature.words for feature in self.features.values())}"
        )


def recipes_for(models: Sequence[Any], features: Sequence[str], windows: bool) -> list[Recipe]:
    """The main model first. The linear model is always among them, as the one to beat."""
    recipes = [
        _recipe(asked, features, windows) for asked in models or ["template" if windows else LINEAR]
    ]
    main = recipes[0]
    extras = [
        main.name.replace("cpm", f"cpm-{sign}", 1)
        for sign in ("positive", "negative")
        if main.kind == "cpm"
    ]
    if not any(recipe.kind == LINEAR for recipe in recipes):
        extras.append(LINEAR)
    # The linear model gets the features that were asked for, or else the main model's.
    features = features or (() if main.kind == "template" else tuple(main.features))
    recipes += [_recipe(name, features, windows) for name in extras if name not in models]
    names = [recipe.name for recipe in recipes]
    return [
        replace(recipe, name=f"{recipe.name} ({names[:i].count(recipe.name) + 1})")
        if recipe.name in names[:i]
        else recipe
        for i, recipe in enumerate(recipes)
    ]


def linear_recipe(features: dict[str, Feature]) -> Recipe:
    return Recipe(LINEAR, LINEAR, MODELS[LINEAR], features, {})


def assemble(
    recipe: Recipe,
    layout: Layout,
    options: Options,
    cleaning: Cleaning | None = None,
    n_regions: int | None = None,
) -> Pipeline:
    """The unfitted pipeline for samples laid out as `layout`, narrowed to `n_regions` if given."""
    cleaning = cleaning or Cleaning()
    branches = branches_for(
        recipe.features, layout, options, cleaning, recipe.model.takes_gaps, n_regions
    )
    build = recipe.model.classifier if options.n_classes else recipe.model.regressor
    if build is None:
        fix = (
            "Cut it into classes with --bins"
            if recipe.model.classifier
            else "Give it a numeric target"
        )
        kind = "classes" if options.n_classes else "a numeric target"
        raise InputError(
            f"The model {recipe.name} does not predict {kind}. {fix}, or choose another model."
        )
    model = build(tuple(branch.output for branch in branches), options)
    for key, value in recipe.changes.items():
        _set_option(model, recipe.kind, key, value)
    selects_edges = recipe.kind.startswith("cpm") and cleaning.has_confounds
    nuisance = (
        "confounds" if cleaning.adjust or selects_edges else "site" if cleaning.harmonise else None
    )
    return Pipeline(branches, model, nuisance)


def branches_for(
    features: Mapping[str, Feature],
    layout: Layout,
    options: Options,
    cleaning: Cleaning,
    takes_gaps: bool = False,
    n_regions: int | None = None,
) -> tuple[Branch, ...]:
    branches = []
    for feature in features.values():
        for source, block in enumerate(layout):
            if block.feature != feature.measure.name:
                continue
            branch = feature.extend(
                Branch(source, block, replace(block, size=n_regions or block.size)), options
            )
            # Features in different units would otherwise weigh by their accidents of scale.
            if len(features) > 1 or block.feature == "statistics":
                branch = replace(
                    branch, steps=(*branch.steps, Rescale(each=block.feature == "statistics"))
                )
            fill = (FillMissing(),) if cleaning.steps() or branch.steps or not takes_gaps else ()
            branches.append(replace(branch, cleaning=(*fill, *cleaning.steps(), *branch.cleaning)))
    return tuple(branches)


def _recipe(asked: Any, features: Sequence[str], windows: bool) -> Recipe:
    if isinstance(asked, str):
        name, (kind, *pairs) = asked, asked.split(":")
        kind = choose(
            "model", kind, (key for key, model in MODELS.items() if windows or model.of_people)
        )
        model, changes = MODELS[kind], dict(map(_option, pairs))
    elif hasattr(asked, "fit") and hasattr(asked, "get_params"):
        name = kind = type(asked).__name__
        builds: list[Any] = [lambda *_: clone(asked), None][:: 1 if is_classifier(asked) else -1]
        model, changes = Model(f"a {name} estimator", *builds), {}
    else:
        raise InputError(f"A model is a name or a scikit-learn estimator; got {asked!r}.")
    table = OF_WINDOWS if windows else OF_PEOPLE
    own = str(changes.pop("features", "")).split("+") if "features" in changes else features
    wanted = [
        choose("feature", key, table)
        for key in own or [str(model.of_windows if windows else model.of_people)]
    ]
    return Recipe(name, kind, model, {key: table[key] for key in wanted}, changes)


def _set_option(model: Any, kind: str, key: str, value: Any) -> None:
    current = model.get_params()
    names = {name.rpartition("__")[2]: name for name in current if name != "layout"}
    name = names[choose(f"option of {kind}", key, names)]
    if isinstance(current[name], int | float) and isinstance(value, str):
        raise InputError(f"The option {key} of {kind} is a number or True or False; got '{value}'.")
    # An option that would otherwise be tuned is pinned.
    pinned = {"values": (value,)} if name == f"estimator__{current.get('parameter')}" else {}
    model.set_params(**{name: value}, **pinned)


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
