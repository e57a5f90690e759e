"""Whether subtypes differ in what the participants table says about them."""

import numpy as np
import pandas as pd
from scipy import stats

from mindprint.stats.fdr import q_values


def trait_table(traits: pd.DataFrame, subtypes: np.ndarray) -> pd.DataFrame:
    """Each subtype's median or commonest value, with a Kruskal-Wallis or chi-squared test."""
    rows = []
    for name, column in traits.items():
        known = column.notna().to_numpy()
        parts = column[known].groupby(subtypes[known])
        typical = {f"subtype_{label}": _typical(part) for label, part in parts}
        p_value = _p_value(column[known], subtypes[known])
        rows.append({"trait": name, "n": known.sum(), **typical, "p_value": p_value})
    columns = ["trait", "n", *(f"subtype_{label}" for label in np.unique(subtypes)), "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(q_value=q_values(table["p_value"].to_numpy(float)))


def _typical(values: pd.Series) -> str:
    if values.dtype.kind == "f":
        return f"{values.median():.3g}"
    shares = values.value_counts(normalize=True)
    return f"{shares.index[0]} ({shares.iloc[0]:.0%})"


def _p_value(values: pd.Series, subtypes: np.ndarray) -> float:
    if len(set(subtypes)) < 2 or values.nunique() < 2:
        return np.nan
    if values.dtype.kind == "f":
        return float(stats.kruskal(*(part for _, part in values.groupby(subtypes))).pvalue)
    return float(stats.chi2_contingency(pd.crosstab(values.to_numpy(), subtypes)).pvalue)
