"""What each network predicts alone, and what is lost without it.

Ridge regression needs only the inner products between samples, and those add over columns. So
one pass over the features serves every model. The penalty is fixed, and nothing is tuned.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, cg

from mindprint.cohort import Ledger
from mindprint.evaluate import scoring
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.targets import Target
from mindprint.explain.networks import NetworkIndex
from mindprint.features.covariates import CovariateDesign
from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import on_threads
from mindprint.samples.samples import Samples

WHOLE_BRAIN = "All regions"
# Relative to the mean squared length of a centred training sample, as the main model's are.
PENALTY = 1.0
MOST_NETWORKS = 24
_MOST_SAMPLES = 1500
_MOST_FOLDS = 10
_RESAMPLES = 300
_TOLERANCE = 1e-5
_MOST_STEPS = 200


def network_scores(
    samples: Samples,
    networks: NetworkIndex,
    target: Target,
    folds: Sequence[Fold],
    held: HeldOut,
    ledger: Ledger,
    seed: int,
) -> pd.DataFrame:
    """network_scores.tsv, on the `folds` that gave the main model's `held`.

    A network alone has the columns within it. Without it, every column that touches it is gone.
    """
    kept = _at_most(samples.info.groups, _MOST_SAMPLES, seed)
    if len(kept) < len(samples):
        reason = f"the networks' own scores rest on a random {len(kept):,} of the samples"
        ledger.add("noted", reason, code="network_scores_sampled")
    held, outputs = held_out_by_network(samples, networks, target, folds, held, kept)
    units = samples.info.groups[held.rows]
    resamples = scoring.resample(units, len(folds) > 1, seed)
    resamples = replace(resamples, weights=resamples.weights[:_RESAMPLES])
    metric = scoring.main_metric(held)
    whole, *others = (held.with_outputs(own) for own in outputs)
    count = len(networks.names)
    nothing = (np.nan,) * 3
    everything = scoring.estimate(whole, metric, resamples)
    rows = [(WHOLE_BRAIN, len(networks.of_region), *everything, *nothing)]
    for code, name in enumerate(networks.names):
        has_own = ((networks.first == code) & (networks.second == code)).any()
        alone = scoring.estimate(others[code], metric, resamples) if has_own else nothing
        lost = scoring.gain(whole, others[count + code], metric, resamples)
        rows.append((name, (networks.of_region == code).sum(), *alone, *lost))
    columns = [f"{what}{end}" for what in ("alone", "lost") for end in ("", "_ci_low", "_ci_high")]
    table = pd.DataFrame(rows, columns=["network", "regions", *columns])
    table.insert(2, "metric", metric)
    return table


def held_out_by_network(
    samples: Samples,
    networks: NetworkIndex,
    target: Target,
    folds: Sequence[Fold],
    held: HeldOut,
    kept: np.ndarray,
) -> tuple[HeldOut, np.ndarray]:
    """The part of `held` that was predicted again, from the samples `kept`, and the
    (model, prediction, output) of the whole brain, each network alone, and then each left out."""
    kernels = _kernels(samples.X, kept, networks)
    outputs = np.full((len(kernels), *held.outputs.shape), np.nan)
    fits = []
    for train, places in _few_folds(folds):
        y = target.labels(train)[kept]
        targets = np.eye(held.outputs.shape[1])[y] if held.is_classes else y[:, None]
        fit = _Fit.of(samples.info.confounds.iloc[kept], np.isin(kept, train), targets)
        fits.append((fit, places[np.isin(held.rows[places], kept)]))
    together = _Fit.stacked([fit for fit, _ in fits])
    by_kernel = on_threads(together.predict, list(kernels), "Scoring networks")
    for by_fold, own in zip(by_kernel, outputs, strict=True):
        for (_, places), predicted in zip(fits, by_fold, strict=True):
            own[places] = predicted[np.searchsorted(kept, held.rows[places])]
    is_predicted = ~np.isnan(outputs[0, :, 0])
    return held.take(is_predicted), outputs[:, is_predicted]


class _Fit(NamedTuple):
    """Kernel ridge, with the training side's fit of the confounds taken out.

    Each array is (fold, sample, _). `design` spans the confounds, and is orthonormal among the
    samples that `train`. `targets` are what it leaves, and zero for the other samples.
    """

    train: np.ndarray
    design: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, confounds: pd.DataFrame, train: np.ndarray, targets: np.ndarray) -> "_Fit":
        design = CovariateDesign().fit(confounds[train]).transform(confounds)
        design = np.column_stack([np.ones(len(confounds)), design])
        _, sizes, axes = np.linalg.svd(design[train], full_matrices=False)
        design = design @ axes.T / np.where(sizes > 1e-9 * sizes[0], sizes, np.inf)
        left = train[:, None] * (targets - design @ (design[train].T @ targets[train]))
        return cls(train[None, :, None], design[None], left[None])

    @classmethod
    def stacked(cls, fits: Sequence["_Fit"]) -> "_Fit":
        width = max(fit.design.shape[2] for fit in fits)
        designs = [np.pad(f.design, [(0, 0), (0, 0), (0, width - f.design.shape[2])]) for f in fits]
        parts = ([fit.train for fit in fits], designs, [fit.targets for fit in fits])
        return cls(*(np.concatenate(part, dtype=np.float32) for part in parts))

    def predict(self, kernel: np.ndarray) -> np.ndarray:
        """(fold, sample, output). So heavy a penalty lets all the folds converge in a few steps."""
        basis = self.train * self.design
        across = np.ascontiguousarray(basis.swapaxes(1, 2))

        def less_confounds(values: np.ndarray) -> np.ndarray:
            return np.asarray(values - self.design @ (across @ values))

        def fitted(dual: np.ndarray) -> np.ndarray:
            return less_confounds(_times(kernel, self.train * less_confounds(dual)))

        size = np.diag(kernel) @ self.train
        left = size - np.einsum("fsb,fsb->f", basis, _times(kernel, basis))[:, None]
        # Each fold's kernel is scaled to a mean diagonal of 1, or to nothing if none of it is left.
        scale = (self.train.sum(axis=1) / np.where(left > 1e-5 * size, left, np.inf))[..., None]

        def system(flat: np.ndarray) -> np.ndarray:
            dual = flat.reshape(self.targets.shape)
            return np.asarray(self.train * scale * fitted(dual) + PENALTY * dual).ravel()

        operator = LinearOperator((self.targets.size,) * 2, system, dtype=np.float32)
        dual, _ = cg(operator, self.targets.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
        return np.asarray(scale * fitted(dual.reshape(self.targets.shape)))


def _times(kernel: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With every fold's (sample, column), in one pass over the kernel."""
    return np.tensordot(columns, kernel, axes=(1, 0)).swapaxes(1, 2)


def _kernels(X: np.ndarray, rows: np.ndarray, networks: NetworkIndex) -> np.ndarray:
    count = len(networks.names)
    kernels = np.zeros((1 + 2 * count, len(rows), len(rows)), np.float32)
    whole = kernels[0]
    alone = kernels[1 : 1 + count]
    touching = kernels[1 + count :]
    for (first, second), columns in networks.pairs(np.ones(X.shape[1], bool)).items():
        for piece in pieces(len(columns), len(rows)):
            part = _filled(_cells(X, rows, columns[piece]))
            gram = part @ part.T
            whole += gram
            for network in {first, second} - {-1}:
                touching[network] += gram
            if first == second >= 0:
                alone[first] += gram
    np.subtract(whole, touching, out=touching)
    return kernels


def _cells(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return X.take(columns, axis=1) if len(rows) == len(X) else X[np.ix_(rows, columns)]


def _filled(part: np.ndarray) -> np.ndarray:
    """A gap takes the sample's own mean of these columns, which depends on nobody else."""
    for row in np.flatnonzero(np.isnan(part.sum(axis=1))):
        gaps = np.isnan(part[row])
        part[row, gaps] = 0 if gaps.all() else part[row, ~gaps].mean()
    return part


def _at_most(units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The samples of a random choice of whole units."""
    codes, sizes = np.unique(units, return_inverse=True, return_counts=True)[1:]
    order = generator(seed, Stream.NETWORK_SAMPLE).permutation(len(sizes))
    return np.flatnonzero(np.isin(codes, order[np.cumsum(sizes[order]) - sizes[order] < count]))


def _few_folds(folds: Sequence[Fold]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training rows, and the places of the test rows among all the folds' predictions.

    Of many folds that test people again, the first ones serve. Many that do not are merged.
    """
    tested = np.concatenate([fold.test for fold in folds])
    places = np.split(np.arange(len(tested)), np.cumsum([len(fold.test) for fold in folds])[:-1])
    count = min(len(folds), _MOST_FOLDS)
    repeats = len(np.unique(tested)) < len(tested)
    groups = [[k] if repeats else list(range(k, len(folds), count)) for k in range(count)]
    return [
        (
            reduce(np.intersect1d, (folds[k].train for k in group)),
            np.concatenate([places[k] for k in group]),
        )
        for group in groups
    ]
