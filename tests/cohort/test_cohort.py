import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindprint import Cohort, InputError
from mindprint.cohort.timing import with_tr

TABLE = pd.DataFrame(
    {
        "age": [8, 15, np.nan, 30],
        "Diagnosis Name": ["ASD", "TD", "ASD", None],
        "family": ["a", "a", None, None],
    }
)
COHORT = Cohort.from_arrays(np.random.default_rng(0).normal(size=(4, 30, 5)), TABLE)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("age < 13", [0]),
        ("not age < 13", [1, 3]),
        ("10 <= AGE < 30", [1]),
        ("`diagnosis name` == 'asd' and age < 13", [0]),
        ("diagnosis_name != 'ASD' or age == 30", [1, 3]),
        ("age in [8, 30]", [0, 3]),
        ("age not in (8,)", [1, 3]),
        ("age is None", [2]),
        ("participant_id == 2", [2]),
    ],
)
def test_expressions_treat_missing_values_as_unknown(expression, expected):
    assert np.flatnonzero(COHORT.matching(expression)).tolist() == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("agee < 13", "Did you mean 'age'"),
        ("diagnosis_name == 'ADS'", "Choose from: ASD, TD"),
        ("age == 'old'", "holds numbers"),
        ("age = 3", "Use comparisons"),
        ("len(age) == 1", "Use comparisons"),
        ("age.real < 3", "Use comparisons"),
        ("(" * 5000, "Cannot read"),
        ("age < 3 or " * 5000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_expressions_are_explained(expression, message):
    with pytest.raises(InputError, match=message):
        COHORT.matching(expression)


WORDS = [
    "age",
    "family",
    "<",
    "==",
    "in",
    "is",
    "not",
    "and",
    "None",
    "3",
    "'a'",
    "[",
    "]",
    "(",
    ")",
    ",",
    "`",
    "{",
    "}",
]


@given(st.lists(st.sampled_from(WORDS), max_size=7))
def test_any_expression_gives_a_mask_or_a_message(words):
    try:
        mask = COHORT.matching(" ".join(words))
    except InputError:
        return
    assert mask.shape == (4,)
    assert mask.dtype == bool


def test_people_left_out_get_a_ledger_row_in_the_new_cohort_only():
    ledger = COHORT.where("age < 20").ledger.table()
    assert ledger["participant_id"].tolist() == ["2", "3"]
    assert COHORT.ledger.table().empty


def test_units_join_families_and_duplicate_scans():
    series = np.random.default_rng(0).normal(size=(4, 60, 8))
    series[2] = 3 * series[1] + 100
    assert Cohort.from_arrays(series, TABLE).units("family").tolist() == [0, 0, 0, 1]


def test_the_default_tr_overrules_no_expression_wherever_it_stands():
    timed = with_tr(COHORT, {"age < 13": 1.5, "default": 2})
    assert [runs[0].tr_s for runs in timed.parcellations[0].runs] == [1.5, 2, 2, 2]


def test_an_implausible_tr_is_the_one_named():
    with pytest.raises(InputError, match="A TR of 0 is"):
        with_tr(COHORT, {"default": 2, "age < 13": 0})
