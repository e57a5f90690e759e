"""What makes a network a scikit-learn estimator: checks, scaling, fitting and evaluation."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from mindprint.errors import InputError
from mindprint.features.layout import Block, Layout, column_slices, count_regions
from mindprint.models.networks import training, validation
from mindprint.models.networks.devices import chunks, find_device
from mindprint.models.networks.layers import Arrays, Initialiser, Noise, Tensors
from mindprint.models.networks.validation import Calibration
from mindprint.models.training_set import TrainingSet, all_rows
from mindprint.runtime.randomness import Stream, generator

Forward = Callable[[Tensors, Sequence[Tensor], Noise | None], Tensor]


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))


def _tensors(arrays: Arrays, like: Tensor) -> Tensors:
    return {
        name: _tensor(array).to(like.device, like.dtype if array.dtype.kind == "f" else None)
        for name, array in arrays.items()
    }


@dataclass(eq=False, repr=False, kw_only=True)
class Network(BaseEstimator, ABC):
    """A network on a flat (sample, column) array without NaN.

    Fitted: `preprocessing_` (column means and gains, and whatever else shapes the input),
    `weights_`, `n_epochs_` and `validation_losses_`, all plain arrays and numbers.
    """

    layout: Layout | None = None
    random_state: int = 0
    device: str = "cpu"
    epochs: int = 100
    batch_size: int = 64
    patience: int | None = 3
    learning_rate: float = 3e-3
    weight_decay: float = 1.0

    reads_matrices: ClassVar[bool] = True
    _least_steps: ClassVar[int] = 100

    @abstractmethod
    def _initialise(self, new: Initialiser, inputs: Sequence[Tensor], y: np.ndarray) -> None:
        """Declare the weights, given the training rows' inputs and encoded targets."""

    @abstractmethod
    def _encode_targets(self, y: Any) -> np.ndarray:
        """Learn what the targets mean, and return them as the loss takes them."""

    @abstractmethod
    def _loss(
        self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor, noise: Noise | None
    ) -> Tensor:
        """(model, row). It may depend on the settings, but on nothing learnt from one fold."""

    @abstractmethod
    def _floats_per_row(self) -> int:
        """Roughly how many activations one row makes."""

    def _derived_columns(self, X: np.ndarray) -> np.ndarray:
        """Costly further columns, each row's from that row alone, so that folds can share them."""
        return np.empty((len(X), 0), np.float32)

    def _learn_preprocessing(self, X: np.ndarray) -> Arrays:
        mean = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        parts = chunks(len(X), 4 * X.shape[1])
        variance = sum(np.square(X[rows] - mean).sum(axis=0, dtype=np.float64) for rows in parts)
        variance = np.divide(variance, len(X))
        blocks = self._blocks()
        for block, columns in zip(blocks, column_slices(blocks), strict=True):
            # Edges share one unit, as do latents, and one that varies more has more to tell.
            if block.is_edges or block.unit == "latent":
                variance[columns] = variance[columns].mean()
        # A column that is constant in training has untrained weights, so it is silenced.
        varies = (np.ptp(X, axis=0) > 0) & (variance > 0)
        gain = np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=varies)
        return {"mean": mean, "gain": gain.astype(np.float32)}

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        """The network's inputs, each (row, ...), differentiably."""
        return [(X - learnt["mean"]) * learnt["gain"]]

    def _training_inputs(self, X: np.ndarray) -> list[Tensor]:
        columns = _tensor(X)
        learnt = _tensors(self.preprocessing_, columns)
        inputs = [x.new_empty(len(X), *x.shape[1:]) for x in self._preprocess(learnt, columns[:1])]
        for rows in chunks(len(X), 4 * X.shape[1]):
            for whole, part in zip(inputs, self._preprocess(learnt, columns[rows]), strict=True):
                whole[rows] = part
        return inputs

    def _held_out_outputs(self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor) -> Tensor:
        """(model, row, ...): what `_calibrate` judges."""
        return self._loss(weights, inputs, y, None)

    def _calibrate(self, outputs: np.ndarray, y: np.ndarray) -> Calibration:
        return Calibration(float(outputs.mean()))

    def _take_weights(self, job: training.Job) -> None:
        self.weights_ = job.weights
        self.n_epochs_ = job.epochs
        self.validation_losses_ = job.losses()

    def _finish(self, one: TrainingSet) -> None:
        """Learn whatever needs the trained weights."""

    def _check_settings(self) -> None:
        self._require_counts("epochs", "batch_size")
        if self.patience is not None:
            self._require_counts("patience")
        if not self.learning_rate > 0:
            raise InputError(f"learning_rate is {self.learning_rate!r}; it must be above 0.")
        if not self.weight_decay >= 0:
            raise InputError(f"weight_decay is {self.weight_decay!r}; it cannot be below 0.")
        width = sum(block.width for block in self._blocks())
        if width != self.n_features_in_:
            raise InputError(
                f"The layout describes {width} columns, but X has {self.n_features_in_}. "
                "Pass the layout of these features."
            )

    def _require_counts(self, *names: str, least: int = 1) -> None:
        for name in names:
            value = getattr(self, name)
            if not all(isinstance(n, Integral) and int(n) >= least for n in np.ravel(value)):
                raise InputError(f"{name} is {value!r}; give whole numbers of at least {least}.")

    def _blocks(self) -> Layout:
        if self.layout is not None:
            return self.layout
        try:
            return (Block("fc", "", count_regions(self.n_features_in_)),)
        except ValueError as error:
            raise InputError(f"{error} Pass a layout that says what they are.") from None

    def _require_dropout(self, rate: float) -> None:
        if not 0 <= rate < 1:
            raise InputError(f"dropout is {rate!r}; it must be at least 0 and below 1.")

    def _require_filters(self, filters: Sequence[int]) -> None:
        if not len(filters):
            raise InputError("filters is empty; give the size of each convolution, as in (32, 64).")
        self._require_counts("filters")

    def _only_block(self) -> Block:
        blocks = self._blocks()
        if len(blocks) != 1:
            raise InputError(
                f"{type(self).__name__} takes one kind of feature from one parcellation, but got "
                f"{len(blocks)} blocks of features. Choose one, or use another model."
            )
        return blocks[0]

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on all rows. Rows of one group stay on one side of the early-stopping split."""
        X, y = self._checked_training_data(X, y)
        (fitted,) = self.fit_together([all_rows(X, y, groups)])
        self.__dict__.update(vars(fitted))
        return self

    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterator[Self]:
        """Yield one fitted clone per set, each as `fit` would leave it, trained in stacks."""
        if not sets:
            return
        first = clone(self)
        first._adopt(sets[0])
        objective = training.Objective(first._loss, first._held_out_outputs, first._calibrate)
        schedule = training.Schedule(
            epochs=self.epochs,
            batch_size=self.batch_size,
            patience=self.patience,
            least_steps=self._least_steps,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            floats_per_row=first._floats_per_row(),
            device=find_device(self.device),
        )
        waiting: deque[Self] = deque()

        def jobs() -> Iterator[training.Job]:
            for one, derived in zip(sets, first._derive_once(sets), strict=True):
                waiting.append(clone(self))
                yield waiting[-1]._job(one, derived)

        for one, job in zip(sets, training.train(jobs(), objective, schedule), strict=True):
            model = waiting.popleft()
            model._take_weights(job)
            model._finish(one)
            yield model

    def _checked_training_data(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        with as_input_error():
            if self.__sklearn_tags__().target_tags.required:
                return validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)
            return validate_data(self, X, dtype=np.float32, ensure_min_samples=2), np.zeros(len(X))

    def _adopt(self, one: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        X, y = self._checked_training_data(one.X[one.rows], one.y)
        self._check_settings()
        if len(one.groups) != len(X):
            raise InputError(
                f"There are {len(one.groups)} groups for {len(X)} rows; give one each."
            )
        return X, self._encode_targets(y)

    def _derive_once(self, sets: Sequence[TrainingSet]) -> Iterator[np.ndarray]:
        """Each set's derived columns, computed once for neighbours that share their `X`."""
        X = None
        for one in sets:
            if one.X is not X:
                X = one.X
                rows = np.unique(np.concatenate([other.rows for other in sets if other.X is X]))
                derived = self._derived_columns(X[rows].astype(np.float32, copy=False))
            yield derived[np.searchsorted(rows, one.rows)]

    def _job(self, one: TrainingSet, derived: np.ndarray) -> training.Job:
        X, y = self._adopt(one)
        X = np.hstack([X, derived]) if derived.size else X
        self.preprocessing_ = self._learn_preprocessing(X)
        inputs = self._training_inputs(X)
        new = Initialiser(generator(self.random_state, Stream.NETWORK_START))
        self._initialise(new, inputs, y)
        if self.patience is None:
            shares = [validation.whole_share(len(y))]
        else:
            dealing = generator(self.random_state, Stream.NETWORK_VALIDATION)
            shares = validation.inner_shares(y, one.groups, dealing)
        stream = generator(self.random_state, Stream.NETWORK_TRAINING)
        return training.Job([*inputs, _tensor(y)], shares, new.weights, new.relative_rates, stream)

    def _evaluator(self, forward: Forward, like: Tensor) -> Callable[[Tensor], Tensor]:
        """`forward` as a function of flat rows of the type and on the device of `like`."""
        check_is_fitted(self, "weights_")
        learnt = _tensors(self.preprocessing_, like)
        weights = {name: weight[None] for name, weight in _tensors(self.weights_, like).items()}

        def evaluate(X: Tensor) -> Tensor:
            derived = self._derived_columns(X.detach().cpu().numpy())
            X = torch.cat([X, _tensor(derived).to(X)], dim=1) if derived.size else X
            return forward(weights, [x[None] for x in self._preprocess(learnt, X)], None)[0]

        return evaluate

    @torch.no_grad()
    def _evaluate(self, forward: Forward, X: Any) -> np.ndarray:
        check_is_fitted(self, "weights_")
        with as_input_error():
            X = validate_data(self, X, dtype=np.float32, reset=False)
        # A model trained on a GPU must still predict on a machine that has none.
        device = find_device("cpu" if self.device == "cpu" else "auto")
        evaluate = self._evaluator(forward, torch.empty(0, device=device, dtype=torch.float32))
        parts = chunks(len(X), self._floats_per_row(), device)
        return torch.cat([evaluate(_tensor(X[rows]).to(device)) for rows in parts]).cpu().numpy()
