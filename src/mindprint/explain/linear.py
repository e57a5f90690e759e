"""A linear model's weights, beside their Haufe pattern."""

import numpy as np
import pandas as pd

from mindprint.explain.attribution import spread_columns
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.scaling import centred_on
from mindprint.models.base import LinearModel
from mindprint.models.outputs import linear_weights
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.arrays import pieces


def keeps_columns(pipeline: Pipeline) -> bool:
    """Whether each input of the model is still about one edge or region."""
    return all(branch.output.unit == branch.cleaned.unit for branch in pipeline.branches)


def weight_table(
    fitted: FittedPipeline, feature_index: FeatureIndex, outputs: list[str]
) -> pd.DataFrame | None:
    """Weights beside the pattern cov(feature, output) / var(output) of Haufe et al. 2014.

    `outputs` name the model's logits. Of two classes, only the positive one is listed.
    """
    weights = linear_weights(fitted.pipeline.model)
    if weights is None or not keeps_columns(fitted.pipeline):
        return None
    if len(weights) == 2:
        weights = weights[1:] - weights[:1]
        outputs = outputs[1:]
    X = fitted.training.X
    rows = fitted.training.rows
    model = fitted.pipeline.model
    mean = model.mean_ if isinstance(model, LinearModel) else X[rows].mean(axis=0)
    pattern = np.zeros(weights.shape)
    energy = np.zeros((len(weights), 1))
    for piece in pieces(len(rows), X.shape[1]):
        centred = centred_on(X[rows[piece]], mean)
        scores = weights.astype(X.dtype) @ centred.T
        pattern += scores @ centred
        energy += (scores**2).sum(axis=1, keepdims=True)
    pattern /= np.maximum(energy, 1e-30)
    weights, pattern = (
        feature_index.by_item(spread_columns(fitted.pipeline, part)) for part in (weights, pattern)
    )
    names = feature_index.item_names()
    tables = [
        names.assign(output=name, weight=weights[k], pattern=pattern[k])
        for k, name in enumerate(outputs)
    ]
    return pd.concat(tables, ignore_index=True)
