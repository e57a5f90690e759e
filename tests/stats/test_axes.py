import numpy as np
import pytest

from mindprint import InputError
from mindprint.stats.axes import principal_coordinates


def test_too_many_axes_are_refused_before_any_work():
    X = np.broadcast_to(np.float32(0), (50_000, 19_900))
    with pytest.raises(InputError, match="50,000 people on 19,900 features"):
        principal_coordinates(X, np.ones(len(X), dtype=bool))
