import pytest

from mindprint import InputError, simulate_cohort, simulate_film


@pytest.mark.parametrize(
    ("simulate", "options", "message"),
    [
        (simulate_cohort, {"n_people": 60, "n_regions": 8}, "n_regions of at least 12; got 8"),
        (simulate_cohort, {"n_people": 0}, "n_people"),
        (simulate_cohort, {"n_sites": 0}, "n_sites"),
        (simulate_film, {"n_regions": 3}, "n_regions of at least 4"),
        (simulate_film, {"n_events": 0}, "n_events"),
    ],
)
def test_a_simulation_too_small_for_its_effects_is_refused(simulate, options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)
