import numpy as np
import pytest

from mindprint.cohort import Parcellation, Regions, Run
from mindprint.cohort.screening import find_duplicates


def parcellation(people):
    runs = tuple(tuple(Run(values) for values in own) for own in people)
    return Parcellation("data", Regions.numbered(8), runs)


@pytest.mark.parametrize("noise", [0, 0.012, 0.014, 0.016, 0.03])
def test_duplicates_are_those_that_comparing_every_pair_finds(noise):
    rng = np.random.default_rng(0)
    scans = rng.normal(size=(300, 32, 8))
    scans[200:] = scans[:100] + rng.normal(0, noise, (100, 32, 8))
    standard = (scans - scans.mean(axis=1, keepdims=True)) / scans.std(axis=1, keepdims=True)
    expected = np.argwhere(np.triu(np.corrcoef(standard.reshape(300, -1)), 1) > 0.9999)
    assert find_duplicates(parcellation(scans[:, None])) == list(map(tuple, expected))


def test_someone_with_two_peoples_scans_is_linked_to_both():
    first, second = np.random.default_rng(0).normal(size=(2, 32, 8))
    people = [[first], [second], [first, second, second]]
    assert find_duplicates(parcellation(people)) == [(0, 2), (1, 2)]
