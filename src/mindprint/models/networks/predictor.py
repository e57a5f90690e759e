"""Networks that predict: a body, an output layer, and its calibration."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from torch import Tensor

from mindprint.errors import InputError
from mindprint.models.networks.estimator import Network, as_input_error
from mindprint.models.networks.layers import Initialiser, Noise, Tensors, dense
from mindprint.models.networks.training import Job
from mindprint.models.networks.validation import Calibration, calibrate_classes


class Predictor(Network):
    """A network that ends in one dense layer, named "output"."""

    @abstractmethod
    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        """Declare the weights before the output layer, and return how many units feed it."""

    @abstractmethod
    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        """(model, row, unit)."""

    @abstractmethod
    def _null_output(self, y: np.ndarray) -> np.ndarray:
        """The best constant output, from which training starts."""

    def _initialise(self, new: Initialiser, inputs: Sequence[Tensor], y: np.ndarray) -> None:
        bias = self._null_output(y)
        new.dense("output", self._initialise_body(new, inputs), len(bias), gain=0.1)
        new.weights["output.bias"][:] = bias

    def _forward(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        return dense(weights, "output", self._body(weights, inputs, noise))

    def _held_out_outputs(self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor) -> Tensor:
        return dense(weights, "output", self._body(weights, inputs, None))

    def _take_weights(self, job: Job) -> None:
        super()._take_weights(job)
        if job.calibrations:
            best = job.calibrations[job.best_epoch() - 1]
            self.weights_["output.weight"] *= best.slope
            self.weights_["output.bias"] *= best.slope
            self.weights_["output.bias"] += best.offset

    def logits(self, X: Any) -> np.ndarray:
        """(sample, class)."""
        return self._evaluate(self._forward, X)

    def torch_logits(self, X: Tensor) -> Tensor:
        """`logits`, differentiable, on the device and in the precision of `X`."""
        return self._evaluator(self._forward, X)(X)


class Classifier(ClassifierMixin, Predictor):
    """Softmax over any number of classes, trained on the cross-entropy."""

    def _encode_targets(self, y: Any) -> np.ndarray:
        with as_input_error():
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"The training rows hold one class, '{y[0]}'. At least two are needed."
            )
        return codes.astype(np.int64)

    def _null_output(self, y: np.ndarray) -> np.ndarray:
        return np.log(np.bincount(y) / len(y))

    def _loss(
        self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor, noise: Noise | None
    ) -> Tensor:
        logs = self._forward(weights, inputs, noise).log_softmax(-1)
        return -logs.gather(-1, y[..., None])[..., 0]

    def _calibrate(self, outputs: np.ndarray, y: np.ndarray) -> Calibration:
        return calibrate_classes(outputs, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.logits(X).astype(np.float64), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.logits(X).argmax(axis=1)
        return self.classes_[best]
