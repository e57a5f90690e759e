import numpy as np
import pytest
import torch
from torch.nn import functional

from mindprint.features.layout import Block, to_matrices
from mindprint.models.networks import convolution, graph_layers
from mindprint.models.networks.graph import GraphClassifier
from mindprint.models.networks.layers import Initialiser, Noise, dropout
from mindprint.models.networks.sequence import LSTMClassifier


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def geometric():
    return pytest.importorskip("torch_geometric")


def graphs_and_features():
    graphs = torch.tensor(to_matrices(np.random.default_rng(0).random((2, 3, 21), np.float32)))
    graphs[:, :, 0] = graphs[..., 0] = 0
    return graphs, torch.randn(2, 3, 7, 5)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_chebyshev_convolution_equals_pytorch_geometric(geometric, order):
    graphs, x = graphs_and_features()
    peers = [geometric.nn.ChebConv(5, 4, order, bias=False) for _ in graphs]
    weight = torch.stack([torch.stack([lin.weight.T for lin in peer.lins], 1) for peer in peers])
    ours = graph_layers.chebyshev_convolution(x, graph_layers.scaled_laplacian(graphs), weight)
    for fold, peer in enumerate(peers):
        edges = geometric.utils.dense_to_sparse(graphs[fold])
        expected = peer(x[fold].flatten(0, 1), *edges, lambda_max=2.0)
        torch.testing.assert_close(ours[fold].flatten(0, 1), expected)


def test_gcn_convolution_equals_pytorch_geometric(geometric):
    graphs, x = graphs_and_features()
    peers = [geometric.nn.GCNConv(5, 4, bias=False) for _ in graphs]
    weight = torch.stack([peer.lin.weight.T for peer in peers])
    ours = graph_layers.gcn_convolution(x, graph_layers.gcn_operator(graphs), weight)
    for fold, peer in enumerate(peers):
        expected = peer(x[fold].flatten(0, 1), *geometric.utils.dense_to_sparse(graphs[fold]))
        torch.testing.assert_close(ours[fold].flatten(0, 1), expected)


def test_pooling_and_coarsening_equal_pytorch_geometric(geometric):
    graphs, x = graphs_and_features()
    edges, weights = geometric.utils.dense_to_sparse(graphs[1, 2])
    pooled = geometric.nn.max_pool(
        torch.arange(7) // 2, geometric.data.Data(x[1, 2], edges, weights)
    )
    coarse = geometric.utils.to_dense_adj(pooled.edge_index, edge_attr=pooled.edge_attr)[0]
    torch.testing.assert_close(graph_layers.pool_pairs(x)[1, 2], pooled.x)
    torch.testing.assert_close(graph_layers.coarsen(graphs)[1, 2], coarse)


def test_the_whole_graph_model_equals_pytorch_geometric(geometric):
    from benchmarks.graph_model import GeometricNetwork

    X = np.random.default_rng(0).normal(size=(40, 55)).astype(np.float32)
    model = GraphClassifier(epochs=5, patience=None).fit(X, np.arange(40) % 3)
    twin = GeometricNetwork(model).eval()
    twin.copy_weights()
    np.testing.assert_allclose(model.logits(X), twin(*twin.inputs(X)).detach(), atol=1e-5)


def test_pooling_merges_the_nodes_of_a_community():
    community = np.array([0, 1, 2, 1, 0, 0, 1, 2, 0, 1, 2])
    order = graph_layers.pooling_order(1.0 * (community[:, None] == community), levels=2)
    assert sorted(order) == list(range(11))
    assert [len(set(community[order[i : i + 4]])) for i in (0, 4, 8)] == [1, 1, 1]


@pytest.mark.parametrize("image", [(7, 7, 2), (8, 8, 1), (5, 1, 3)])
def test_convolutions_and_their_gradients_equal_pytorch(image):
    new = Initialiser(np.random.default_rng(0))
    convolution.initialise_convolutions(new, "down", image, (4, 3))
    convolution.initialise_deconvolutions(new, "up", image, (3, 4))
    weights = {name: torch.randn(2, *w.shape).double() for name, w in new.weights.items()}
    x = torch.randn(2, 3, *image).double().requires_grad_()
    code = convolution.convolve(weights, "down", x, 2)
    code = code.unflatten(2, convolution.reduced_shape(image, (4, 3)))
    ours = convolution.deconvolve(weights, "up", code, 2, image)[1]

    kernel, pad = ((3, 3), (1, 1)) if image[1] > 1 else ((3, 1), (1, 0))
    h = x[1].movedim(-1, 1)
    for name in ("down0", "down1"):
        weight = weights[f"{name}.weight"][1].unflatten(0, (*kernel, -1)).permute(3, 2, 0, 1)
        h = functional.conv2d(h, weight, weights[f"{name}.bias"][1], 2, pad).relu()
    for name, stride, extra in (("up0", 2, pad), ("up1", 2, pad), ("up2", 1, 0)):
        weight = weights[f"{name}.weight"][1].unflatten(1, (*kernel, -1)).permute(0, 3, 1, 2)
        h = functional.conv_transpose2d(h, weight, weights[f"{name}.bias"][1], stride, pad, extra)
        h = h.relu() if stride == 2 else h
    expected = h.movedim(1, -1)[:, : image[0], : image[1]]
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), x) for y in (ours, expected))
    )


def test_the_lstm_equals_pytorch_with_time_as_its_sequence():
    X = np.random.default_rng(0).normal(size=(20, 15)).astype(np.float32)
    layout = (Block("series", "", 3, "region", 5),)
    model = LSTMClassifier(layout=layout, units=4, epochs=3).fit(X, np.arange(20) % 2)
    weights = {name: torch.tensor(weight) for name, weight in model.weights_.items()}
    peer = torch.nn.LSTM(3, 4, batch_first=True).requires_grad_(False)
    peer.weight_ih_l0.copy_(weights["gates.weight"].T)
    peer.weight_hh_l0.copy_(weights["recurrent.weight"].T)
    peer.bias_ih_l0.copy_(weights["gates.bias"])
    peer.bias_hh_l0.zero_()
    states = peer(torch.tensor((X - X.mean(0)) / X.std(0)).view(20, 5, 3))[0]
    expected = states.flatten(1) @ weights["output.weight"] + weights["output.bias"]
    np.testing.assert_allclose(model.logits(X), expected, atol=1e-5)


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = dropout(torch.ones(1, 333, 301), 0.65, Noise([np.random.default_rng(0)]))
    assert (dropped == 0).float().mean() == pytest.approx(0.65, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
