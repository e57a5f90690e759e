import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindprint.evaluate import splits
from mindprint.stats.shuffles import shuffles_within


def people(seed):
    rng = np.random.default_rng(seed)
    return (
        np.unique(rng.integers(50, size=90), return_inverse=True)[1],
        rng.integers(3, size=90),
        rng.integers(2, size=90),
    )


@given(
    st.integers(0, 10**6),
    st.sampled_from(["kfold:2", "kfold:7", "kfold:3:4", "loo", "shuffle:4:0.3", "hold-out"]),
)
def test_a_unit_is_never_on_both_sides(seed, name):
    units, sites, labels = people(seed)
    if name == "hold-out":
        scheme = splits.hold_out(pd.Series(sites, name="site"), units, sites)
    else:
        scheme = splits.named_scheme(name, units, sites, labels, seed)
    for fold in scheme.folds:
        assert not set(units[fold.train]) & set(units[fold.test])
    if not name.startswith("shuffle"):
        assert sorted(scheme.tested) == list(range(90))


def test_folds_balance_classes_and_shuffles_test_the_share_asked_for():
    units, sites, labels = np.arange(100), np.arange(100) % 3, 1 * (np.arange(100) < 20)
    assert {
        labels[fold.test].sum()
        for fold in splits.named_scheme("kfold:5", units, sites, labels, 0).folds
    } == {4}
    tests = [
        fold.test for fold in splits.named_scheme("shuffle:5:0.3", units, sites, labels, 0).folds
    ]
    assert [len(test) for test in tests] == pytest.approx([30] * 5, abs=1)
    assert len({test.tobytes() for test in tests}) == 5


@given(st.integers(0, 10**6))
def test_shuffles_keep_to_cells_and_move_families_whole(seed):
    units, sites, _ = people(seed)
    for order in shuffles_within(sites, units, 3, seed):
        assert sorted(order) == list(range(90))
        assert np.array_equal(sites[order], sites)
        assert (pd.Series(units[order]).groupby(units).nunique() == 1).all()
        assert (order != np.arange(90)).any()


@given(st.integers(0, 10**6))
def test_no_shuffle_changes_the_balance_of_any_fold_of_any_repeat(seed):
    _, sites, labels = people(seed)
    units = np.arange(90)
    scheme = splits.named_scheme("kfold:5:3", units, sites, labels, seed)
    shuffled = labels[shuffles_within(scheme.cells, units, 20, seed)]
    assert len({fold.test.tobytes() for fold in scheme.folds}) == 15
    for fold in scheme.folds:
        assert set(shuffled[:, fold.test].sum(axis=1)) == {labels[fold.test].sum()}
        assert labels[fold.test].mean() == pytest.approx(labels.mean(), abs=0.12)
    assert abs(np.corrcoef(labels, shuffled)[0, 1:].mean()) < 0.25


def test_folds_balance_amounts():
    y = np.random.default_rng(0).normal(size=200)
    scheme = splits.named_scheme("kfold:5", np.arange(200), np.zeros(200, int), y, 0)
    assert np.std([y[fold.test].mean() for fold in scheme.folds]) < 0.03


def test_families_of_rare_sizes_trade_their_targets_within_site():
    units = np.repeat(np.arange(8), [1, 2, 3, 4] * 2)
    sites = units // 4
    donors = units[shuffles_within(sites, units, 200, 0, across_sizes=True)]
    assert (pd.DataFrame(donors.T).groupby(units).nunique() == 1).all(axis=None)
    assert np.array_equal(donors // 4, np.tile(sites, (200, 1)))
    assert (donors == units).mean() == pytest.approx(0.25, abs=0.06)
