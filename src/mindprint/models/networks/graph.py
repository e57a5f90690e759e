"""Ex-stGCNN, the movie paper's graph network, in both of its published forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor

from mindprint.errors import InputError, choose, listing
from mindprint.features import node_embeddings
from mindprint.features.layout import Block, Layout, column_slices
from mindprint.models.networks import graph_layers
from mindprint.models.networks.devices import chunks
from mindprint.models.networks.grids import cell_columns, gather, region_rows
from mindprint.models.networks.layers import (
    FIRST_GAIN,
    Arrays,
    Initialiser,
    Noise,
    Tensors,
    batch_norm,
    dropout,
)
from mindprint.models.networks.predictor import Classifier

CHEBYSHEV_FILTERS = (16, 32, 64)
GCN_UNITS = 300
_POOLING_BIAS = 0.3
# A graph differs from sample to sample mostly by noise, so what passes along it is learnt slowly.
_NEIGHBOURS_RATE = 0.2
# An embedding restates the edges with noise of its own, so it needs more evidence to be used.
_EMBEDDING_GAIN = 0.2


@dataclass(eq=False, repr=False, kw_only=True)
class GraphClassifier(Classifier):
    """Ex-stGCNN: classify graphs of regions whose edges weigh the absolute connectivity.

    A node's features are its signed row of each matrix, its values in any blocks about regions, and
    its embedding. `fit(X, y, groups=None)` takes X of shape (n_samples, n_columns), without NaN.
    Rows of one group stay together when people are set aside.

    `torch_logits` differentiates through the features and the edge weights, and holds the embedding
    at its value: a node's strongest edges change in jumps.

    Parameters
    ----------
    form : {"chebyshev", "gcn"}, default "chebyshev"
        Chebyshev convolutions of 16, 32 and 64 filters, each pooled by two; or graph convolutions
        of 300 units with batch norm, and then the mean over nodes.
    layers : {1, 2, 3}, default 3
        Graph convolutions.
    order : int, default 3
        Terms of each Chebyshev polynomial.
    dropout : float, default 0.65
        The share of units dropped before the softmax, or in "gcn" after each layer.
    embedding : {None, "node2vec", "walklets"}, default None
        Further node features, from walks on the sample's own graph.
    p, q : float, default 1.0
        Node2Vec weighs a step back by 1 / p, and a step away by 1 / q.
    window, dimensions : int, default 5 and 16
        The steps of a walk that Node2Vec counts, and the size of its embedding.
    scales, scale_dimensions : int, default 3 and 8
        Walklets embeds the walks of each length up to `scales`, in so many dimensions each.
    layout : tuple of Block, optional
        One block of edges, and any blocks about the same regions. By default, the upper triangle of
        one matrix.
    random_state : int, default 0
        Seeds the starting weights, the inner split and the training noise.
    device : {"cpu", "cuda", "auto"}, default "cpu"
        Where to train.
    epochs : int, default 100
        The most passes over the training rows.
    batch_size : int, default 64
        Rows in each step.
    patience : int or None, default 3
        Stop after this many epochs without a gain on training people who are set aside. With None,
        every epoch runs and the outputs are not calibrated.
    learning_rate : float, default 0.003
        AdamW's step size.
    weight_decay : float, default 1.0
        AdamW's decay: each step shrinks the weights by this times the learning rate.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The order of the columns of `predict_proba` and `logits`.
    weights_ : dict of ndarray
        By "<layer>.weight" and "<layer>.bias".
    n_epochs_ : int
        How many epochs ran.
    validation_losses_ : ndarray of shape (n_epochs_,)
        Empty if nobody was set aside.

    Examples
    --------
    >>> y = np.arange(60) % 2
    >>> X = np.random.default_rng(0).normal(size=(60, 45)) + 2 * y[:, None]  # 10 regions
    >>> model = GraphClassifier(embedding="node2vec", epochs=20).fit(X[:40], y[:40])
    >>> model.predict(X[40:44]).tolist()
    [0, 1, 0, 1]
    """

    form: str = "chebyshev"
    layers: int = 3
    order: int = 3
    dropout: float = 0.65
    embedding: str | None = None
    p: float = 1.0
    q: float = 1.0
    window: int = node_embeddings.NODE2VEC_WINDOW
    dimensions: int = node_embeddings.NODE2VEC_DIMENSIONS
    scales: int = node_embeddings.WALKLET_SCALES
    scale_dimensions: int = node_embeddings.WALKLET_DIMENSIONS

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_counts(
            "layers", "order", "window", "dimensions", "scales", "scale_dimensions"
        )
        self._require_dropout(self.dropout)
        if self.layers > len(CHEBYSHEV_FILTERS):
            raise InputError(f"layers is {self.layers}; the graph model has 1, 2 or 3.")
        blocks = self._blocks()
        others = [block for block in blocks if not block.is_edges]
        if (
            len(blocks) - len(others) != 1
            or any(block.unit != "region" for block in others)
            or len({(block.parcellation, block.size) for block in blocks}) > 1
        ):
            found = listing(f"{b.feature} ({b.unit}s, {b.size} regions)" for b in blocks)
            raise InputError(
                "The graph model needs one connectivity feature, such as fc or isfc, and beside it "
                f"only features of the same regions. It got: {found}."
            )

    def _is_chebyshev(self) -> bool:
        return choose("graph form", self.form, ("chebyshev", "gcn")) == "chebyshev"

    def _edges(self) -> tuple[Block, slice]:
        blocks = self._blocks()
        return next(
            pair for pair in zip(blocks, column_slices(blocks), strict=True) if pair[0].is_edges
        )

    def _adjacency(self, X: Tensor, order: np.ndarray) -> Tensor:
        """(row, node, node): the mean absolute value over channels, without loops."""
        block, columns = self._edges()
        strength = X[:, columns].abs().unflatten(1, (block.channels, -1)).mean(1)
        cells = np.where(np.eye(block.size, dtype=bool), -1, cell_columns(block)[0])
        return gather(strength, cells[np.ix_(order, order)])

    def _derived_columns(self, X: np.ndarray) -> np.ndarray:
        if self.embedding is None:
            return super()._derived_columns(X)
        if choose("node embedding", self.embedding, ("node2vec", "walklets")) == "node2vec":
            embed = partial(
                node_embeddings.node2vec,
                p=self.p,
                q=self.q,
                window=self.window,
                dimensions=self.dimensions,
            )
        else:
            embed = partial(
                node_embeddings.walklets, scales=self.scales, dimensions=self.scale_dimensions
            )
        regions = np.arange(self._edges()[0].size)
        parts = [
            embed(self._adjacency(torch.tensor(X[rows]), regions).numpy())
            for rows in chunks(len(X), 4 * X.shape[1])
        ]
        return np.concatenate(parts).reshape(len(X), -1)

    def _feature_columns(self, n_columns: int) -> np.ndarray:
        """(region, feature): where the features lie among X's columns and the embedding's."""
        size = self._edges()[0].size
        blocks: Layout = self._blocks()
        if dimensions := (n_columns - self.n_features_in_) // size:
            blocks = (*blocks, Block("embedding", "", size, "region", dimensions))
        cells = [region_rows(cell_columns(block)) for block in blocks]
        places = zip(cells, column_slices(blocks), strict=True)
        return np.hstack([np.where(own < 0, -1, own + place.start) for own, place in places])

    def _learn_preprocessing(self, X: np.ndarray) -> Arrays:
        order = np.arange(self._edges()[0].size)
        if self._is_chebyshev():
            typical = self._adjacency(torch.from_numpy(np.abs(X).mean(0, keepdims=True)), order)
            order = graph_layers.pooling_order(typical[0].numpy(), self.layers)
        learnt = super()._learn_preprocessing(X)
        learnt["gain"][self.n_features_in_ :] *= _EMBEDDING_GAIN
        return learnt | {"node_order": order}

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        """Node features, then the operator of each layer that has its own."""
        order = learnt["node_order"].cpu().numpy()
        (scaled,) = super()._preprocess(learnt, X)
        features = gather(scaled, self._feature_columns(X.shape[1])[order])
        graphs = [self._adjacency(X, order)]
        if not self._is_chebyshev():
            return [features, graph_layers.gcn_operator(graphs[0])]
        while len(graphs) < self.layers:
            graphs.append(graph_layers.coarsen(graphs[-1]))
        return [features, *map(graph_layers.scaled_laplacian, graphs)]

    def _floats_per_row(self) -> int:
        size = self._edges()[0].size
        units = 64 * self.order if self._is_chebyshev() else 4 * GCN_UNITS * self.layers
        return 4 * self.n_features_in_ + size * (units + 2 * size)

    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        nodes, width = self._feature_columns(len(self.preprocessing_["mean"])).shape
        if not self._is_chebyshev():
            for layer in range(self.layers):
                new.dense(f"graph{layer}", width, GCN_UNITS)
                del new.weights[f"graph{layer}.bias"]  # batch norm would subtract it again
                new.batch_norm(f"norm{layer}", GCN_UNITS)
                width = GCN_UNITS
            return width
        for layer, filters in enumerate(CHEBYSHEV_FILTERS[: self.layers]):
            # Each node starts by hearing only itself; its neighbours' terms are learnt from zero.
            new.layer(f"graph{layer}", (width, self.order, filters), width, bias=(nodes, filters))
            new.weights[f"graph{layer}.weight"][:, 1:] = 0
            rates = np.where(np.arange(self.order) == 0, 1, _NEIGHBOURS_RATE)
            new.relative_rates[f"graph{layer}.weight"] = rates[:, None]
            # Of a pooled pair, each node starts by winning every other filter. Pooling and
            # rectifying then pass both nodes on linearly, until the data call for more.
            wins = np.add.outer(np.arange(nodes), np.arange(filters)) % 2 == 0
            new.weights[f"graph{layer}.bias"][:] = np.where(wins, _POOLING_BIAS, -_POOLING_BIAS)
            nodes = ceil(nodes / 2)
            width = filters
        new.weights["graph0.weight"] *= FIRST_GAIN
        return nodes * width

    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        x, *operators = inputs
        if self._is_chebyshev():
            for layer, laplacian in enumerate(operators):
                x = graph_layers.chebyshev_convolution(
                    x, laplacian, weights[f"graph{layer}.weight"]
                )
                x = graph_layers.pool_pairs(x + weights[f"graph{layer}.bias"][:, None]).relu()
            return dropout(x.flatten(2), self.dropout, noise)
        for layer in range(self.layers):
            x = graph_layers.gcn_convolution(x, operators[0], weights[f"graph{layer}.weight"])
            x = dropout(batch_norm(weights, f"norm{layer}", x, noise).relu(), self.dropout, noise)
        return x.mean(2)
