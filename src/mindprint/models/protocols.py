"""What a model or a step can do, beyond scikit-learn's `fit` and `predict` or `transform`.

Every model is a `Model`. The rest is optional: a class gains an ability by having the members
named here, and callers ask with `isinstance`. Fitting many folds at once is in `training_set`.
"""

from typing import TYPE_CHECKING, ClassVar, Protocol, runtime_checkable

import numpy as np

from mindprint.models.link import Link
from mindprint.models.trees import TreeSum

if TYPE_CHECKING:
    from torch import Tensor


@runtime_checkable
class Model(Protocol):
    """A scikit-learn classifier with `predict_proba`, or a regressor."""

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(sample, class), or for a regressor its predictions as (sample, 1)."""


@runtime_checkable
class FitsWithInfo(Protocol):
    @property
    def fit_info(self) -> tuple[str, ...]:
        """The fields of `SampleInfo` that `fit` and `fit_transform` take as keywords."""


@runtime_checkable
class TransformsWithInfo(Protocol):
    @property
    def transform_info(self) -> tuple[str, ...]:
        """The fields of `SampleInfo` that `transform` takes as keywords."""


@runtime_checkable
class MayBeLinear(Protocol):
    def linear_weights(self) -> np.ndarray | None:
        """The (output, column) weights of the logits, or None if these are not linear."""


@runtime_checkable
class MayBeTrees(Protocol):
    def trees(self) -> TreeSum | None:
        """The trees whose outputs add up to the model's, or None if it is not made of trees."""


@runtime_checkable
class HasGradients(Protocol):
    def logit_gradients(self, X: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        """(sample, column): the gradient of each sample's logits, weighted by its `contrast`."""


@runtime_checkable
class HasDevice(Protocol):
    device: str


@runtime_checkable
class TorchModel(Protocol):
    def torch_logits(self, X: "Tensor") -> "Tensor":
        """`logits`, differentiable."""


@runtime_checkable
class TorchStep(Protocol):
    def torch_transform(self, X: "Tensor") -> "Tensor":
        """`transform`, differentiable."""


@runtime_checkable
class MayEmbedNodes(Protocol):
    embedding: str | None
    """An embedding rests on each node's strongest edges, so it jumps and has no gradient."""


@runtime_checkable
class MayReadMatrices(Protocol):
    reads_matrices: ClassVar[bool]
    """Whether the model reads its columns as graphs, images or sequences."""


@runtime_checkable
class HasLatents(Protocol):
    active_latents_: dict[str, int]
    """How many dimensions of each latent space are in use."""


@runtime_checkable
class HasLink(Protocol):
    link_: Link
    """The scale of a regressor's logits, from which its predictions are mapped back."""


@runtime_checkable
class HasHeldOutLogits(Protocol):
    held_out_: np.ndarray
    """(sample, output): each training sample's logits, from a fit without its group."""


@runtime_checkable
class ChecksItself(Protocol):
    def check_loaded(self) -> None:
        """Raise ValueError if the state read from a file is not safe to predict with."""
