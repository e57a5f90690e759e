"""In every layout and form, what is read is the cohort that was written."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mindprint
from tests.read.folders import write
from tests.read.layouts import LAYOUTS, TABLE, Known


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_what_is_read_is_what_was_written(tmp_path_factory, name, seed):
    writer, holds, labelled = LAYOUTS[name]
    known = Known.draw(tmp_path_factory.mktemp("layout"), seed)
    table = write(known.root / TABLE, known.table)
    cohort = mindprint.load(**{"data": known.data, "participants": table} | (writer(known) or {}))
    (parcellation,) = cohort.parcellations
    assert sorted(cohort.column("place")) == list(range(len(known.ids)))
    for place, runs in zip(cohort.column("place"), parcellation.runs, strict=True):
        expected = [known.r[place]] if holds == "r" else known.runs[place, :holds]
        np.testing.assert_allclose([run.values for run in runs], expected, atol=1e-5)
        assert all(run.is_matrix == (holds == "r") for run in runs)
    if labelled:
        assert list(parcellation.regions.names) == known.names
    assert all(entry.code for entry in cohort.ledger.entries)
