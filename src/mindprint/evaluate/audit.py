"""Every other column, and what the scans show, against the target and the brain score."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from mindprint.cohort import Cohort
from mindprint.cohort.codes import holds_categories
from mindprint.cohort.column_names import (
    names_a_nuisance,
    names_a_protocol,
    names_a_symptom,
    topic_of,
)
from mindprint.cohort.columns import as_labels, stray_words
from mindprint.evaluate.association import association
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.verdicts import LEVEL
from mindprint.features.covariates import NEAR_COPY_R2, design_matrix

MOST_COLUMNS = 500
_LEAST_PEOPLE = 15
_PEOPLE_PER_CATEGORY = 4
_MOST_CATEGORIES = 300
_RELATED_P = 0.01
_SHARE_LEFT = 0.5
_NOTABLE_R = 0.2
_MOST_PROTOCOLS = 8


class AuditRow(NamedTuple):
    """A row of confounds.tsv, from the `n` predictions whose people have a value.

    `target_r` and `score_r` are multiple correlations with the column, within site. `r` is that of
    brain score and truth within site, and `r_given` and `p_given` are also given the column.
    """

    column: str
    source: str
    n: int
    target_r: float
    target_p: float
    score_r: float
    score_p: float
    r: float
    r_given: float
    p_given: float
    explains: bool
    nuisance: bool


def audit(
    cohort: Cohort, held: HeldOut, units: np.ndarray, crossed: bool, skipped: Collection[str | None]
) -> pd.DataFrame:
    """confounds.tsv, with the columns that take most from the result first.

    `held` has a sample per person of the cohort. It informs, and overrules nothing.
    """
    columns = [("scans", column) for _, column in scan_properties(cohort).items()]
    names = [name for name in cohort.participants if name not in skipped]
    if len(names) > MOST_COLUMNS:
        names.sort(key=lambda name: not names_a_nuisance(name))
        reason = f"{len(names) - MOST_COLUMNS} columns of the audit, which takes {MOST_COLUMNS}"
        cohort.ledger.add("left out", reason, code="audit_limited")
    # A value that is in doubt is missing here: nobody asked for its column.
    undoubted = replace(cohort, doubts={})
    columns += [("table", _as_meant(undoubted, name)) for name in names[:MOST_COLUMNS]]
    rows = (_row(source, column, held, units, crossed) for source, column in columns)
    table = pd.DataFrame([row for row in rows if row is not None], columns=AuditRow._fields)
    return table.iloc[np.argsort((table["r_given"] - table["r"]).to_numpy(float), kind="stable")]


def protocol_columns(cohort: Cohort) -> pd.DataFrame:
    """The table's settings of the scan, such as open or closed eyes, as categories."""
    table = cohort.participants
    names = [name for name in table if names_a_protocol(name) and name not in cohort.doubts]
    settings = {name: as_labels(table[name]).fillna("unknown") for name in names}
    varied = {name: own for name, own in settings.items() if 1 < own.nunique() <= _MOST_PROTOCOLS}
    return pd.DataFrame(varied, index=table.index)


def unlike_scans(cohort: Cohort, truth: np.ndarray, confounds: pd.DataFrame) -> list[str]:
    """The properties and settings of the scans that follow (person, column) `truth`."""
    names = []
    given = np.column_stack([np.ones(len(truth)), design_matrix(confounds)])
    for name, column in (*scan_properties(cohort).items(), *protocol_columns(cohort).items()):
        if column.nunique() < 2:
            continue
        both = np.hstack([given, design_matrix(column.to_frame())])
        r, p_value = _follows(truth, orth(given, rcond=1e-9), orth(both, rcond=1e-9))
        if p_value < _RELATED_P and r > _NOTABLE_R:
            names.append(str(name))
    return names


def scan_properties(cohort: Cohort) -> pd.DataFrame:
    """What a model could read from the scans that is not connectivity."""
    rows: list[dict[str, float]] = []
    for person in range(len(cohort)):
        everywhere = [one.runs[person] for one in cohort.parcellations if one.runs[person]]
        if not everywhere:
            rows.append({})
            continue
        series = [run for run in everywhere[0] if not run.is_matrix]
        acquired = sum(len(run.values) for run in series) or np.nan
        kept = sum(run.kept_volumes.sum() for run in series) or np.nan
        missing = (np.isnan(run.values).all(axis=0).sum() for own in everywhere for run in own)
        rows.append(
            {
                "scan length": acquired,
                "repetition time": everywhere[0][0].tr_s or np.nan,
                "share censored": 1 - kept / acquired,
                "missing regions": sum(missing) / len(everywhere[0]),
                "number of runs": len(everywhere[0]),
            }
        )
    return pd.DataFrame(rows)


def _as_meant(cohort: Cohort, name: str) -> pd.Series:
    column = cohort.participants[name]
    if holds_categories(cohort, name) or topic_of(name) in ("family", "person"):
        return as_labels(column)
    if stray_words(column) or pd.api.types.is_numeric_dtype(column):
        return pd.to_numeric(column, errors="coerce").replace([np.inf, -np.inf], np.nan)
    days = pd.to_datetime(column.astype(str), errors="coerce", format="ISO8601", utc=True)
    if days.count() > column.count() / 2:
        return (days - days.min()).dt.days
    return column


def _row(
    source: str, column: pd.Series, held: HeldOut, units: np.ndarray, crossed: bool
) -> AuditRow | None:
    known = column.notna().to_numpy()[held.rows]
    held = held.take(known)
    values = column.iloc[held.rows]
    is_category = not pd.api.types.is_numeric_dtype(values)
    is_id = is_category and values.nunique() > min(
        len(values) / _PEOPLE_PER_CATEGORY, _MOST_CATEGORIES
    )
    if len(values) < _LEAST_PEOPLE or values.nunique() < 2 or is_id:
        return None
    sites = np.eye(held.strata.max() + 1)[held.strata]
    both = np.hstack([sites, design_matrix(values.to_frame(), flexible=True)])
    bases = [orth(design, rcond=1e-9) for design in (sites, both)]
    target_r, target_p = _follows(held.truth_columns, *bases)
    score_r, score_p = _follows(held.outputs, *bases)
    before, after = (
        association(held.outputs, held.truth_columns, basis, units[held.rows], crossed)
        for basis in bases
    )
    is_related = target_p < _RELATED_P and score_p < _RELATED_P
    is_gone = after.p_value > LEVEL and after.r < _SHARE_LEFT * before.r
    # A symptom score, or another spelling of the target, rightly takes the result with it.
    is_consequence = names_a_symptom(column.name) or target_r**2 > NEAR_COPY_R2
    return AuditRow(
        column=str(column.name),
        source=source,
        n=len(values),
        target_r=target_r,
        target_p=target_p,
        score_r=score_r,
        score_p=score_p,
        r=before.r,
        r_given=after.r,
        p_given=after.p_value,
        explains=bool(is_related and is_gone),
        nuisance=source == "scans" or names_a_nuisance(column.name) or not is_consequence,
    )


def _follows(values: np.ndarray, smaller: np.ndarray, larger: np.ndarray) -> tuple[float, float]:
    """The adjusted partial correlation of values with what one basis adds to another, and its p."""
    before, after = (
        float(((values - basis @ (basis.T @ values)) ** 2).sum()) for basis in (smaller, larger)
    )
    added = larger.shape[1] - smaller.shape[1]
    left = len(values) - larger.shape[1]
    if added < 1 or left < 2 or before < 1e-12:
        return 0.0, 1.0
    variance = max(after, 1e-12 * before) / left
    explained = 1 - variance / (before / (left + added))
    p_value = fdtrc(added, left, max(before - after, 0) / added / variance)
    return float(np.sqrt(max(explained, 0))), float(p_value)
