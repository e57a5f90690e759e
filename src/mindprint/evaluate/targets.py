"""What is predicted, from a column of the participants table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort
from mindprint.cohort.codes import holds_categories
from mindprint.cohort.column_names import names_a_quantity, patient_likeness
from mindprint.cohort.columns import as_label, as_labels, plain_name
from mindprint.errors import InputError, choose, listing
from mindprint.features.covariates import NEAR_COPY_R2, explained_share

TargetKind = Literal["classes", "number"]
MAX_CLASSES = 50
_MOST_AMBIGUOUS_VALUES = 4
_LEAST_PER_CLASS = 5
_MOST_SHARE_RARE = 0.2
# ABIDE codes autism as 1 and controls as 2.
_KNOWN_LEVELS = {"dxgroup": {"1": "autism", "2": "control"}}
_SEVERITIES = {
    2: ("low", "high"),
    3: ("low", "moderate", "high"),
    4: ("low", "moderate", "high", "very high"),
}


@dataclass(frozen=True, eq=False)
class Target:
    """One value per sample: a number, or with `classes` a class's position in it.

    With two classes the positive one is last. With `by_quantile`, values are numbers that each
    training set cuts into equal classes for itself.
    """

    name: str
    values: np.ndarray
    classes: tuple[str, ...] | None = None
    by_quantile: bool = False
    fixed_cuts: np.ndarray | None = None

    @property
    def kind(self) -> TargetKind:
        return "number" if self.classes is None else "classes"

    def cuts(self, train: np.ndarray) -> np.ndarray | None:
        """Where numbers are cut into classes, if they are."""
        if not self.by_quantile:
            return self.fixed_cuts
        quantiles = np.linspace(0, 1, len(self.classes or ()) + 1)[1:-1]
        return np.asarray(np.quantile(self.values[train], quantiles))

    def labels(self, train: np.ndarray) -> np.ndarray:
        """Every sample's target, as this training set defines it."""
        cuts = self.cuts(train) if self.by_quantile else None
        return self.values if cuts is None else cut_at(self.values, cuts)

    def strata(self, train: np.ndarray) -> np.ndarray:
        """What splits within a training set should balance."""
        return self.labels(train)[train] if self.classes else np.zeros(len(train))

    def columns(self, y: np.ndarray) -> np.ndarray:
        """(sample, output): the number, the positive one of two classes, or each of more."""
        if self.classes is None:
            return y[:, None]
        indicators = np.eye(len(self.classes))[y]
        return indicators[:, 1:] if len(self.classes) == 2 else indicators

    def expected(self, y: np.ndarray) -> np.ndarray:
        """The output of a model that knows only the training targets: class shares, or the mean."""
        if self.classes is None:
            return np.array([y.mean()])
        return np.bincount(y, minlength=len(self.classes)) / len(y)

    def reordered(self, order: np.ndarray) -> "Target":
        return replace(self, values=self.values[order])


def cut_at(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Class numbers; a value equal to a cut point belongs to the class below."""
    return np.searchsorted(cuts, values, side="left")


def find_target(
    cohort: Cohort,
    name: str,
    positive: str | None = None,
    as_classes: bool | None = None,
    bins: Sequence[str] = (),
) -> Target:
    """From a column that has no gaps. `as_classes` says what numbers stand for."""
    column = cohort.column(name) if as_classes else cohort.variable(name)
    if column.nunique() < 2:
        raise InputError(
            f"{column.name} is {column.iloc[0]} for all {len(column)} people, so there is nothing "
            "to predict. Check the column, and any --where."
        )
    if bins and positive is not None:
        raise InputError("With --bins the highest class is the positive one. Leave --positive out.")
    if bins:
        return _binned(str(column.name), cohort.numbers(name), bins)
    if is_quantity(cohort, name, as_classes):
        if positive is not None:
            raise InputError(
                f"--positive is for two classes, but {column.name} holds {column.nunique()} "
                "different numbers. Keep two with --where, or leave --positive out to predict "
                "the number."
            )
        return Target(str(column.name), column.to_numpy(dtype=float))
    return class_target(str(column.name), cohort.labels(name), positive, cohort.levels)


def without_rare_classes(cohort: Cohort, name: str, as_classes: bool | None) -> Cohort:
    """Beside two larger classes, one of a few people only adds noise to the mean of their scores.

    A label that one person has is more likely a slip, which is refused later.
    """
    column = cohort.column(name)
    are_numbers = pd.api.types.is_numeric_dtype(column) and not holds_categories(cohort, name)
    if as_classes is False or (are_numbers and not as_classes):
        return cohort
    sizes = column.value_counts()
    rare = sizes.index[sizes.between(2, _LEAST_PER_CLASS - 1)]
    is_rare = column.isin(rare)
    if (sizes >= _LEAST_PER_CLASS).sum() < 2 or not 0 < is_rare.mean() <= _MOST_SHARE_RARE:
        return cohort
    reason = (
        f"{column.name} is {listing(map(as_label, rare))} in under {_LEAST_PER_CLASS} people, too "
        "few to learn from, so they are left out"
    )
    cohort = cohort.keep(~is_rare, reason, "rare_class")
    cohort.ledger.add("noted", reason, code="rare_class", caution=True)
    return cohort


def is_quantity(cohort: Cohort, name: str, as_classes: bool | None = None) -> bool:
    """Whether a column holds amounts rather than classes. What could be either is refused."""
    column = cohort.column(name)
    if as_classes or not pd.api.types.is_numeric_dtype(column) or column.nunique() <= 2:
        return False
    if as_classes is not None:
        return True
    if holds_categories(cohort, name):
        reason = (
            f"the numbers in {column.name} are read as classes; --no-classes makes them amounts"
        )
        cohort.ledger.add("noted", reason, code="category_codes", caution=True)
        return False
    values = np.sort(column.dropna().unique().astype(float))
    are_codes = len(values) <= _MOST_AMBIGUOUS_VALUES and (values % 1 == 0).all()
    if are_codes and not names_a_quantity(column.name):
        raise InputError(
            f"{column.name} holds only {listing(map(as_label, values))}, which could be classes or "
            "amounts. Pass --classes if they are codes for classes, and --no-classes if not."
        )
    return True


def class_meanings(
    name: str, classes: Sequence[str], levels: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    """What the classes stand for, where they are codes and that is known."""
    known = levels.get(name) or _KNOWN_LEVELS.get(plain_name(name), {})
    return {label: known[label] for label in classes} if set(classes) <= set(known) else {}


def has_class(
    column: pd.Series, label: str | None, levels: Mapping[str, Mapping[str, str]]
) -> bool:
    """Whether it holds two classes, of which `label` names one by its code or its meaning."""
    classes = sorted(set(as_labels(column).dropna()))
    names = [*classes, *class_meanings(str(column.name), classes, levels).values()]
    return len(classes) == 2 and str(label).casefold() in map(str.casefold, names)


def class_target(
    name: str,
    values: pd.Series,
    positive: str | None,
    levels: Mapping[str, Mapping[str, str]] | None = None,
) -> Target:
    """Without `positive`, that of two classes is the patients, or else the later by name."""
    classes = sorted(set(values))
    if len(classes) > MAX_CLASSES or len(classes) < 2:
        raise InputError(
            f"{name} has {len(classes)} different values ({listing(classes, 5)}); it needs "
            f"from 2 to {MAX_CLASSES} classes."
        )
    if len(classes) == 2:
        meanings = class_meanings(name, classes, levels or {})
        if positive is None:
            classes.sort(key=lambda label: patient_likeness(str(meanings.get(label, label))))
        else:
            codes = {
                meaning: label for label, meaning in meanings.items() if meaning not in classes
            }
            chosen = choose(f"{name} class", positive, [*classes, *codes])
            classes.sort(key=lambda label: label == codes.get(chosen, chosen))
    elif positive is not None:
        raise InputError(
            f"--positive is for two classes, but {name} has {len(classes)}: {listing(classes)}. "
            "Keep two of them, or leave --positive out."
        )
    return Target(name, pd.Index(classes).get_indexer(values), tuple(classes))


def refuse_copies(target: Target, confounds: pd.DataFrame, in_features: pd.DataFrame) -> None:
    """`in_features` are the confounds that cleaning writes into a person's features."""
    is_classes = target.classes is not None and not target.by_quantile
    truth = (
        np.eye(len(target.classes or ()))[target.values] if is_classes else target.values[:, None]
    )
    if target.name in confounds:
        raise InputError(f"{target.name} is the target, so it cannot also be a covariate.")
    names = list(in_features)
    for suspects in [*([name] for name in names), names] if names else []:
        explained = explained_share(truth, in_features[suspects])
        if explained > NEAR_COPY_R2:
            raise InputError(
                f"The covariates ({listing(suspects)}) are nearly a copy of the target "
                f"{target.name}: they explain {explained:.0%} of its variance. Harmonising or "
                "adjusting with them would write the answer into the features. Leave them out "
                "of --covariates."
            )


def _binned(name: str, values: np.ndarray, bins: Sequence[str]) -> Target:
    if len(bins) == 1 and bins[0].isdigit():
        if int(bins[0]) not in _SEVERITIES:
            raise InputError(
                f"--bins {bins[0]} is not 2, 3 or 4 classes. For one cut point, write it with a "
                f"decimal point: --bins {bins[0]}.0"
            )
        return Target(name, values, _SEVERITIES[int(bins[0])], by_quantile=True)
    cuts = pd.to_numeric(pd.Series(bins), errors="coerce").to_numpy(float)
    if np.isnan(cuts).any() or (np.diff(cuts) <= 0).any():
        raise InputError(
            f"--bins {','.join(bins)} must be a number of classes, or rising cut points."
        )
    classes = _SEVERITIES.get(len(cuts) + 1, tuple(f"level {k + 1}" for k in range(len(cuts) + 1)))
    codes = cut_at(values, cuts)
    if len(np.unique(codes)) < len(classes):
        raise InputError(
            f"Cutting {name} at {','.join(bins)} leaves a class empty; its values run from "
            f"{values.min():g} to {values.max():g}."
        )
    return Target(name, codes, classes, fixed_cuts=cuts)
