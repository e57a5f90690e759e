import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint.cohort import Regions

PLANTED = (3, 60)


@pytest.fixture(scope="session")
def on_schaefer():
    """A prediction on 100 numbered columns, in which patients have one stronger connection."""
    rng = np.random.default_rng(0)
    is_patient = np.arange(60) % 2
    series = rng.normal(size=(60, 80, 100))
    series[:, :, PLANTED] += 3 * is_patient[:, None, None] * rng.normal(size=(60, 80, 1))
    people = pd.DataFrame({"group": np.where(is_patient, "patient", "control")})
    cohort = mindprint.Cohort.from_arrays(series, people, regions=Regions.numbered(100))
    options = {"positive": "patient", "anatomy": "schaefer100", "permutations": 199}
    return mindprint.predict(cohort, target="group", cv="kfold:3", **options)


@pytest.fixture(scope="session")
def saved(on_schaefer, tmp_path_factory):
    return mindprint.save(on_schaefer, tmp_path_factory.mktemp("saved")).parent
