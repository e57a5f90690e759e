"""A stack of connectivity and anatomy, against scikit-learn's."""

from collections.abc import Iterator

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import mindprint
from benchmarks.harness import DATA, Row, timed
from mindprint.cohort.roles import Roles
from mindprint.evaluate.engine import cross_validate
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.targets import Target
from mindprint.features.layout import Block
from mindprint.features.scaling import FillMissing, Standardise
from mindprint.models.ridge_solver import PENALTIES
from mindprint.pipeline.pipeline import Branch, Pipeline
from mindprint.pipeline.stack import Stack
from mindprint.samples.measures import SquareRoot
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.sources import SourceSamples


def run() -> Iterator[Row]:
    """Both get the same features, folds and penalties, with no link and no radial kernel."""
    folder = DATA / "abide"
    cohort = mindprint.load(
        folder / "cc200", folder / "participants.tsv", tables=folder / "freesurfer"
    )
    edges = FillMissing().fit_transform(measure_people(cohort, [SquareRoot()])[0])
    anatomy = Standardise().fit_transform(cohort.table("freesurfer").to_numpy(np.float32))
    age = cohort.numbers("age")
    split = PredefinedSplit(cohort.numbers("fold"))
    info = SampleInfo.of(cohort, Roles(None, None, ()))
    ours_s, ours = timed(lambda: _ours([edges, anatomy], age, split, info), 2)
    peer_s, theirs = timed(lambda: _theirs([edges, anatomy], age, split))
    errors = " and ".join(f"{np.abs(found - age).mean():.2f}" for found in (ours, theirs))
    yield Row(
        "A stack of CC200 and FreeSurfer for age, 871 people, ten folds",
        ours_s,
        "scikit-learn's StackingRegressor",
        peer_s,
        f"predictions r = {np.corrcoef(ours, theirs)[0, 1]:.4f}; errors {errors} years",
    )


def _ours(
    arrays: list[np.ndarray], y: np.ndarray, split: PredefinedSplit, info: SampleInfo
) -> np.ndarray:
    blocks = [Block("table", str(k), X.shape[1], "region") for k, X in enumerate(arrays)]
    parts = tuple(Samples(X, (block,), info) for X, block in zip(arrays, blocks, strict=True))
    places = np.tile(np.arange(len(y))[:, None], len(arrays))
    members = tuple(Pipeline((Branch(0, one, one),), mindprint.RidgeRegressor()) for one in blocks)
    folds = [Fold(str(k), *sides) for k, sides in enumerate(split.split())]
    samples = SourceSamples(places, (), info, parts)
    # On the logarithm, which scikit-learn gets too, the stack has no use for a link of its own.
    held = cross_validate(Stack((), None, members=members), samples, Target("y", np.log(y)), folds)
    return np.exp(held.outputs[np.argsort(held.rows), 0])


def _theirs(arrays: list[np.ndarray], y: np.ndarray, split: PredefinedSplit) -> np.ndarray:
    members = []
    start = 0
    for X in arrays:
        own = make_column_transformer(("passthrough", slice(start, start + X.shape[1])))
        ridge = RidgeCV(np.array(PENALTIES) * X.var(axis=0).sum())
        members.append((str(start), make_pipeline(own, ridge)))
        start += X.shape[1]
    inner = KFold(5, shuffle=True, random_state=0)
    stack = StackingRegressor(members, LinearRegression(positive=True), cv=inner)
    return np.exp(cross_val_predict(stack, np.hstack(arrays), np.log(y), cv=split))
