import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import kendalltau
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from torch.distributions import Normal, kl_divergence

from mindprint.features.layout import Block, to_edges
from mindprint.models.networks.contrastive import ContrastiveVAE
from mindprint.models.networks.vae import VAE, VAEClassifier
from mindprint.models.training_set import TrainingSet

NARROW = {"filters": (16, 32)}


def similarity(latents, trait):
    return kendalltau(pdist(latents), pdist(trait[:, None])).statistic


def reconstruction_error(model, X):
    def error(weights, inputs, _):
        return model._reconstruction_error(weights, model._means(weights, inputs, None), *inputs)

    return model._evaluate(error, X).mean()


def test_twelve_regions_give_the_published_parameter_counts():
    X = np.random.default_rng(0).normal(size=(8, 66))
    weights = VAEClassifier(epochs=1).fit(X, [0, 1] * 4).weights_
    counts = [
        sum(weight.size for name, weight in weights.items() if name.startswith(part))
        for part in ("encoder", "decoder")
    ]
    assert counts == [39_392, 74_689]


def test_the_published_vae_does_not_collapse_on_a_small_noisy_cohort():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 66)) + 1.5 * np.outer(y, np.arange(66) % 6 == 0)
    model = VAEClassifier().fit(X[:100], y[:100])
    assert model.active_latents_["latent"] > 0
    assert model.score(X[100:], y[100:]) > 0.85


@pytest.mark.parametrize("block", [Block("fc", "", 12), Block("eigenvectors", "", 32, "region", 2)])
def test_the_contrastive_model_separates_a_patient_factor_from_site_better_than_a_vae(block):
    rng = np.random.default_rng(0)
    patient, site, factor = np.arange(600) % 2 == 1, rng.choice([-1, 1], 600), rng.normal(size=600)
    sources = np.column_stack([site, factor * patient, 0.7 * rng.normal(size=(600, 3))])
    X = 0.05 * sources @ rng.normal(size=(5, block.width)) + 0.1 * rng.normal(
        size=(600, block.width)
    )
    new = patient & (np.arange(600) >= 400)
    model = ContrastiveVAE(layout=(block,), **NARROW).fit(X[:400], patient[:400])
    shared, specific = np.hsplit(model.transform(X[new]), 2)
    plain = VAE(layout=(block,), **NARROW).fit(X[:400]).transform(X[new])
    factor, site = factor[new], site[new]
    assert similarity(specific, factor) > similarity(plain, factor) + 0.15
    assert similarity(specific, factor) > similarity(shared, factor) + 0.25
    assert similarity(shared, site) > similarity(specific, site) + 0.25
    # Both models hold the site, but only the shared space holds it without the factor.
    purity = [similarity(space, site) - similarity(space, factor) for space in (shared, plain)]
    assert purity[0] > purity[1] + 0.08
    assert min(model.active_latents_.values()) > 0
    np.testing.assert_array_equal(model.set_params(keep="specific").transform(X[new]), specific)


def test_contrastive_latents_predict_a_planted_difference_and_not_shuffled_groups():
    rng = np.random.default_rng(0)
    y, rows = np.arange(700) % 2, np.arange(200)
    X = rng.normal(size=(700, 28)) + np.outer(y, np.arange(28) < 8) * 1.2
    targets = (y, rng.permutation(y))
    sets = [TrainingSet(X, rows, target[rows], rows) for target in targets]
    scores = []
    for model, target in zip(ContrastiveVAE(**NARROW).fit_together(sets), targets, strict=True):
        latents = model.transform(X)
        classifier = LogisticRegression().fit(latents[:200], target[:200])
        scores.append(classifier.score(latents[200:], target[200:]))
    assert scores[0] > 0.85
    assert scores[1] == pytest.approx(0.5, abs=0.06)


def test_a_network_among_many_regions_survives_their_projection():
    rng = np.random.default_rng(0)
    strength, network = rng.normal(size=200), rng.permutation(60) < 8
    X = rng.normal(size=(200, 1770)) + np.outer(strength, to_edges(np.outer(network, network))) * 2
    latents = VAE(max_regions=8, **NARROW).fit(X[:140]).transform(X)
    weights = np.linalg.lstsq(latents[:140], strength[:140])[0]
    assert np.corrcoef(latents[140:] @ weights, strength[140:])[0, 1] > 0.9


def test_latents_are_in_use_for_what_is_more_than_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 66)) + 2 * rng.normal(size=(200, 66))
    spread = np.sort(VAE(**NARROW).fit(X).transform(X).std(axis=0))
    assert spread[-3] > 4 * spread[-4]


def test_a_collapsed_space_is_reported():
    assert VAE(epochs=2).fit(np.ones((20, 10))).active_latents_ == {"latent": 0}


@pytest.mark.parametrize("network", [VAE, ContrastiveVAE])
def test_the_divergence_has_its_whole_weight_from_the_first_step(network, monkeypatch):
    divergences, sample = [], network._sample

    def watched(self, weights, name, images, noise):
        latents, divergence = sample(self, weights, name, images, noise)
        mean, log_variance = self._encode(weights, name, images)
        exact = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(-1)
        divergences.append((divergence.detach(), 0.7 * exact.detach()))
        return latents, divergence

    monkeypatch.setattr(network, "_sample", watched)
    X = np.random.default_rng(0).normal(size=(48, 28))
    network(divergence_weight=0.7, latents=4, **NARROW).fit(X, np.arange(48) % 2)
    assert len(divergences) >= 5
    for used, expected in divergences:
        np.testing.assert_allclose(used, expected, rtol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [{}, {"decoder_filters": (64, 32)}, {"convolution": "1d", "filters": (33, 65)}],
    ids=["linear decoder", "deconvolutions", "odd filters"],
)
def test_an_autoencoder_starts_at_probabilistic_pca(settings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * [3, 2, 1] @ rng.normal(size=(3, 28))
    X += rng.normal(size=X.shape)
    model = VAE(latents=3, epochs=1, learning_rate=1e-9, **NARROW | settings).fit(X[:200])
    peer = PCA(3).fit(X[:200])
    correlations = np.corrcoef(model.transform(X[200:]).T, peer.transform(X[200:]).T)
    assert np.abs(np.diag(correlations, 3)).min() > 0.995
    left = X[200:] - peer.inverse_transform(peer.transform(X[200:]))
    least = np.square(left * model.preprocessing_["gain"]).sum(1).mean()
    assert reconstruction_error(model, X[200:]) == pytest.approx(least, rel=0.15)


def test_training_takes_the_published_decoder_beyond_its_linear_start():
    rng = np.random.default_rng(0)
    X = np.sin(rng.uniform(-2, 2, (400, 2)) @ rng.normal(size=(2, 28)) + rng.uniform(0, 6, 28))
    model = VAE(latents=2, decoder_filters=(32, 16), batch_size=16, **NARROW)
    start = reconstruction_error(
        model.set_params(epochs=1, learning_rate=1e-9).fit(X[:300]), X[300:]
    )
    end = reconstruction_error(model.set_params(epochs=8, learning_rate=0.01).fit(X[:300]), X[300:])
    assert end < 0.8 * start


def test_a_model_of_large_matrices_cannot_rebuild_its_training_people():
    X = np.random.default_rng(0).normal(size=(30, 435))
    learnt = VAE(**NARROW).fit(X).preprocessing_
    assert np.linalg.matrix_rank(learnt["components"]) == 15
