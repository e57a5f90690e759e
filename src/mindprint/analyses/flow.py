"""From everyone in the data to those who were scored: who left at each step, by the ledger."""

from collections import Counter

import pandas as pd

from mindprint.cohort import Cohort
from mindprint.cohort.ledger import Entry
from mindprint.read.ids import unpadded

LEFT_OUT = "left out"
NOT_SCORED = "not scored"
# For reasons that name a file or a flag, or differ between people. The others stay as they are.
_REASONS = {
    "no_scan": "no scan",
    "no_chosen_file": "no scan of the chosen session, task or kind",
    "extraction_failed": "time series could not be extracted",
    "no_row": "not in the participants table",
    "no_session": "no scan of a known visit",
    "where": "not eligible",
    "not_in_split": "in neither the training nor the test set",
    "relative": "a relative or another scan of theirs was included",
    "rare_class": "in a class too small to learn from",
    "visit_not_used": "fewer than two visits",
    "kept_apart": "the same person as someone in the test set, or a relative",
    "trained_on": "in the model's training set, or related to someone who was",
    "set_aside": "set aside to recalibrate the model, or related to someone who was",
    "no_true_value": "no true value",
    "constant_target": "the target did not vary between their events",
    "training_only": "used for training only",
}
_WHY_UNSCORED = ("kept_apart", "set_aside", "no_true_value", "no_window", "constant_target")


def flow_table(cohort: Cohort, scored: set[str] | None, is_applied: bool) -> pd.DataFrame:
    """flow.tsv. Each person counts once, under the step at which they left.

    `scored` is None where nobody is. `is_applied` says that the model was trained elsewhere.
    """
    analysed = dict.fromkeys(cohort.names()["participant_id"])
    # In `predict`, "trained_on" costs a person only a borrowed model's outputs.
    why_unscored = (*_WHY_UNSCORED, "trained_on") if is_applied else _WHY_UNSCORED
    gone: dict[str, tuple[str, str]] = {}
    unscored = {
        person: ("training_only", _REASONS["training_only"])
        for person in analysed
        if scored is not None and person not in scored
    }
    for entry in filter(is_of_a_person, cohort.ledger.entries):
        person = person_of(entry, cohort)
        why = (entry.code, reason_of(entry))
        if person in unscored and entry.code in why_unscored:
            unscored[person] = why
        elif person not in analysed and entry.code == "no_scan":
            # Tables may spell the id in another way, and also list people who had left already.
            gone.setdefault(unpadded(person), why)
        elif person not in analysed:
            gone.pop(unpadded(person), None)
            gone[unpadded(person)] = why
    rows = [
        ("available", "", "", len(analysed) + len(gone)),
        *((LEFT_OUT, *why, count) for why, count in Counter(gone.values()).items()),
        ("analysed", "", "", len(analysed)),
        *((NOT_SCORED, *why, count) for why, count in Counter(unscored.values()).items()),
    ]
    if scored is not None:
        rows.append(("scored", "", "", len(scored)))
    return pd.DataFrame(rows, columns=["step", "code", "reason", "people"])


def person_of(entry: Entry, cohort: Cohort) -> str:
    """Where rows are visits, an entry may name the visit."""
    name = str(entry.participant_id)
    return name.partition("_ses-")[0] if cohort.visits is not None or cohort.is_change else name


def reason_of(entry: Entry) -> str:
    return _REASONS.get(entry.code, entry.reason)


def is_of_a_person(entry: Entry) -> bool:
    """Not of one of their runs or regions, nor of a stranger in a table of measures."""
    is_whole = entry.parcellation is None or entry.code == "no_scan"
    is_named = entry.participant_id is not None and entry.code != "not_a_participant"
    return entry.action == LEFT_OUT and is_whole and is_named
