import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from mindprint.stats import similarity

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_rsa_gives_scipys_tau_and_the_p_value_of_a_plain_loop(kind):
    latents = RNG.normal(size=(40, 3))
    trait = latents[:, 0] + 1.5 * RNG.normal(size=40)
    trait = trait if kind == "numbers" else np.where(trait > 0, "a", "b").astype(object)

    def plain(values):
        return stats.kendalltau(pdist(latents), similarity.dissimilarities(values)).statistic

    tau, p_value = similarity.rsa(
        [(pdist(latents), similarity.dissimilarities(trait), np.zeros(40))], 999, 0
    )
    assert tau == pytest.approx(plain(trait))
    assert p_value == pytest.approx(
        np.mean([plain(RNG.permutation(trait)) >= tau for _ in range(600)]), abs=0.05
    )
    site = 1 * (latents[:, 0] > 0)
    mirrored = pdist(latents), similarity.dissimilarities(site + 0.1 * RNG.normal(size=40))
    assert similarity.rsa([(*mirrored, 0 * site)], 99, 0)[1] <= 0.05
    assert similarity.rsa([(*mirrored, site)], 99, 0)[1] > 0.05


def test_matrix_similarity_is_spearmans():
    first, noise = RNG.normal(size=(2, 66))
    rho, p_value = similarity.matrix_similarity(first, first + noise, 0, 499)
    assert (rho, p_value) == (
        pytest.approx(stats.spearmanr(first, first + noise).statistic),
        1 / 500,
    )
    assert similarity.matrix_similarity(first, -first, 0, 499)[1] == 1
