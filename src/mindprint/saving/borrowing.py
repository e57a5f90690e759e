"""--borrow: saved models' outputs, as sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.columns import find_column, plain_name
from mindprint.errors import InputError, listing
from mindprint.evaluate.targets import Target, refuse_copies
from mindprint.runtime.caching import cached_across_targets
from mindprint.samples.sources import Source
from mindprint.saving.model_files import load_model
from mindprint.saving.new_people import TRAINED_ON, lent_table, output_names
from mindprint.saving.trained import Lenders, ModelSet, TrainedModel, models_in


def open_lenders(given: Sequence[object], trust_unsigned: bool) -> Lenders:
    """Each is a folder or a `TrainedModel`. It is named for its folder, or else for its target."""
    lenders: Lenders = {}
    for one in given:
        if isinstance(one, TrainedModel | ModelSet):
            models = models_in(one)
            name = f"borrowed {listing((model.target for model in models), 2)}"
        elif isinstance(one, str | Path):
            path = Path(one).resolve()
            name = f"borrowed {path.parent.name if path.name == 'model' else path.name}"
            models = models_in(load_model(one))
        else:
            raise InputError(
                f"borrow takes a saved model's folder, or result.model; got a {type(one).__name__}."
            )
        if any(model.window is not None for model in models):
            raise InputError(f"{one} decodes events. Only a model of people can be borrowed.")
        if not trust_unsigned and not all(model.knows_its_people for model in models):
            raise InputError(
                f"{one} came without its signatures, so it cannot be checked that it was not "
                "trained on these people, which would inflate every score. If you know that it "
                "was not, pass --unsigned-lenders."
            )
        lenders[f"{name} ({len(lenders) + 1})" if name in lenders else name] = models
    return lenders


def with_lent_tables(
    cohort: Cohort,
    whole: Cohort,
    lenders: Lenders,
    units: np.ndarray,
    related: Mapping[str, np.ndarray],
) -> Cohort:
    """`whole` has the same people before any choice of regions or band.

    A lender's own training people, and their relatives in `units`, do without it. So do those who
    are `related` to it through someone who is not analysed.
    """
    tables = dict(cohort.tables)
    for name, models in lenders.items():
        if any((model.sessions == "change") != cohort.is_change for model in models):
            raise InputError(
                f"Either both {name} and this analysis take --sessions change, or neither."
            )
        lent, notes = cached_across_targets(
            "lent", models, partial(_lent_with_notes, name, models, whole)
        )
        cohort.ledger.entries.extend(notes.entries)
        table = lent.reindex(cohort.ids)
        is_known = np.isin(units, units[table[TRAINED_ON].eq(1) | related[name]])
        tables[name] = table[~is_known]
        if tables[name].isna().all(axis=None):
            raise InputError(
                f"The {name} was trained on these people or their relatives, so they cannot be "
                "tested with it. Borrow a model of other people."
            )
        _note(cohort, name, is_known, all(model.knows_its_people for model in models))
    return replace(cohort, tables=tables)


def _lent_with_notes(
    name: str, models: Sequence[TrainedModel], cohort: Cohort
) -> tuple[pd.DataFrame, Ledger]:
    notes = Ledger()
    return lent_table(name, models, cohort, notes), notes


def _note(cohort: Cohort, name: str, is_known: np.ndarray, is_checked: bool) -> None:
    ledger = cohort.ledger
    if is_known.any():
        reason = (
            f"{name} was trained on {is_known.sum()} of these people or their relatives, who are "
            "predicted without it"
        )
        ledger.add("noted", reason, code="lender_overlap", caution=True)
    for person in cohort.ids[is_known]:
        reason = f"the outputs of {name}, which was trained on this person or a relative"
        ledger.add("left out", reason, code="trained_on", participant_id=person)
    if not is_checked:
        reason = (
            f"{name} has no signatures, and was trusted not to have been trained on these people"
        )
        ledger.add("noted", reason, code="training_people_unchecked", caution=True)


def lent_source(
    name: str, models: Sequence[TrainedModel], target: Target, cohort: Cohort
) -> Source:
    """A model of this very target is taken at its word. Others' outputs are learnt from."""
    _refuse_cleaning_by_target(name, models, target, cohort)
    first, *others = models
    is_alike = set(first.classes or ()) == set(target.classes or ())
    if not others and is_alike and plain_name(first.target) == plain_name(target.name):
        columns = output_names(replace(first, classes=target.classes))
        return Source(name, "prediction", columns=tuple(columns))
    # Two classes mirror each other, so one column serves.
    names = [own[-1:] if len(own) == 2 else own for own in map(output_names, models)]
    return Source(name, "borrowed", columns=tuple(column for own in names for column in own))


def _refuse_cleaning_by_target(
    name: str, models: Sequence[TrainedModel], target: Target, cohort: Cohort
) -> None:
    """Harmonising and adjusting write a person's site and covariates into the lender's outputs."""
    found = (find_column(cohort.participants, column) for column in _required(models))
    columns = {column: cohort.variable(column) for column in found if column is not None}
    try:
        refuse_copies(target, pd.DataFrame(columns), pd.DataFrame(columns))
    except InputError:
        raise InputError(
            f"The {name} harmonises or adjusts with {listing(columns)}, which would write "
            f"{target.name} into its outputs. Borrow a model that was trained without that."
        ) from None


def _required(models: Sequence[TrainedModel]) -> Iterator[str]:
    for model in models:
        yield from model.required
        for lenders in model.lenders.values():
            yield from _required(lenders)
