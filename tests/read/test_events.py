from itertools import product

import pandas as pd
import pytest

from mindprint.errors import InputError
from mindprint.read.cohort import load
from mindprint.read.events import events_from_table, read_events
from tests.read.folders import reasons, scans, write

TABLE = pd.DataFrame({"onset": [30, 10, 20], "duration": 4, "trial_type": ["ToM", "ToM", "Pain"]})


@pytest.fixture
def cohort(tmp_path):
    ids = [f"sub-{person}_task-film_run-0{run}" for person in "12" for run in "12"]
    return load([scans(tmp_path / "data", ids)])


def test_shared_events_are_sorted_and_numbered_within_their_state(cohort):
    events = events_from_table(TABLE, cohort)
    assert events.is_shared
    assert events.of("sub-2", "run-02")["event"].tolist() == ["ToM_01", "Pain_01", "ToM_02"]


@pytest.mark.parametrize(
    ("stimuli", "expected"), [("cab", ["a", "b", "c"]), ("aaa", ["ToM_01", "Pain_01", "ToM_02"])]
)
def test_a_stimulus_column_names_events_only_if_it_keeps_states_apart(cohort, stimuli, expected):
    events = events_from_table(TABLE.assign(stim_file=[*stimuli]), cohort)
    assert events.table["event"].tolist() == expected


def test_an_untidy_file_and_its_gaps(tmp_path, cohort):
    text = (
        "Clips\nOnset (s);Duration;Condition\n1,5;2;tom \nn/a;2;ToM\n9;;ToM\n12;2;ToM\n12;2;ToM\n"
    )
    events = read_events(write(tmp_path / "events.csv", text), cohort)
    rows = events.table[["onset", "duration", "state"]].to_numpy().tolist()
    assert rows == [[1.5, 2, "ToM"], [9, 0, "ToM"], [12, 2, "ToM"]]
    for words in ("lines 4 have no onset", "no duration on lines 5", "lines 7 repeat"):
        assert words in reasons(events)


def test_participant_and_run_columns_take_the_cohorts_spelling(cohort):
    events = events_from_table(TABLE.assign(subject=[1, 2, 7], run=[1, 2, 1]), cohort)
    assert events.table[["onset", "participant_id", "run"]].to_numpy().tolist() == [
        [30, "sub-1", "run-01"],
        [10, "sub-2", "run-02"],
    ]
    assert "has events, but no scan 7" in reasons(events)
    assert reasons(events).count("has no events") == 2


def test_someone_who_was_filtered_out_is_not_said_to_lack_a_scan(cohort):
    kept = cohort.keep(cohort.ids != "sub-2", "too young", "where")
    events = events_from_table(TABLE.assign(subject=[1, 2, 7]), kept)
    assert reasons(events).count("has events, but no scan") == 1


@pytest.mark.parametrize(
    ("applies", "other"),
    [
        ("sub-1/func/sub-1_task-film", "sub-1/sub-1_task-film"),
        ("sub-1/func/sub-1_task-film", "sub-1/sub-1_task-film_run-01"),
        ("sub-1/func/sub-1_task-film", "sub-1/func/sub-1_task-film_acq-fast"),
        ("task-film", "task-film_acq-fast"),
    ],
)
def test_the_lowest_events_file_without_foreign_entities_applies(tmp_path, cohort, applies, other):
    write(tmp_path / f"raw/{applies}_events.tsv", TABLE)
    write(tmp_path / f"raw/{other}_events.tsv", TABLE.assign(onset=[1, 5, 9]))
    events = read_events(tmp_path / "raw", cohort)
    assert events.of("sub-1", "run-01")["onset"].tolist() == [10, 20, 30]


def test_a_three_column_file_may_hold_one_event_or_none(tmp_path, cohort):
    for state, text in (("face", "12 4 1\n"), ("error", "0 0 0\n"), ("miss", "")):
        write(tmp_path / f"evs/{state}.txt", text)
    events = read_events(tmp_path / "evs", cohort)
    assert events.table[["onset", "duration", "state"]].to_numpy().tolist() == [[12, 4, "face"]]


def test_a_bids_folder_inherits_and_collapses(tmp_path, cohort):
    raw = tmp_path / "raw"
    write(raw / "task-film_events.tsv", TABLE)
    write(raw / "task-other_events.tsv", TABLE.assign(onset=0))
    write(raw / "sub-1/func/sub-1_task-film_run-1_events.tsv", TABLE)
    assert len(read_events(raw, cohort).table) == 3
    for person in "12":
        write(raw / f"sub-{person}/func/sub-{person}_task-film_run-2_events.tsv", TABLE[:1])
    events = read_events(raw, cohort)
    assert events.is_shared
    assert events.of("sub-2", "run-02")["event"].tolist() == ["run-02_ToM_01"]
    write(raw / "sub-1/func/sub-1_task-film_run-1_events.tsv", TABLE[1:])
    events = read_events(raw, cohort)
    assert not events.is_shared
    assert [len(events.of(person, "run-01")) for person in cohort.ids] == [2, 3]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop(columns="duration"), "needs onset and duration"),
        (TABLE.drop(columns="trial_type").assign(a=1, b=2), "--state-column, from: a, b"),
        (TABLE.assign(onset=["1", "0:20", "3"]), "line 2: onset is '0:20'"),
        (TABLE.assign(duration=[1, 1, -1]), "line 3: the duration is negative"),
        (TABLE.assign(participant_id="sub-9"), "no usable event"),
        (TABLE[:0], "no usable event"),
    ],
)
def test_bad_events_are_refused(cohort, table, message):
    with pytest.raises(InputError, match=message):
        events_from_table(table, cohort)


@pytest.mark.parametrize("datatype", ["eeg", "beh", "meg"])
def test_events_of_another_datatype_are_on_another_clock(tmp_path, cohort, datatype):
    raw = tmp_path / "raw"
    write(raw / "task-film_events.tsv", TABLE)
    for person in "12":
        name = f"sub-{person}/{datatype}/sub-{person}_task-film_events.tsv"
        write(raw / name, TABLE.assign(onset=[1, 2, 3]))
    assert read_events(raw, cohort).table["onset"].tolist() == [10, 20, 30]


def test_three_column_files_give_a_state_each(tmp_path, cohort):
    write(tmp_path / "EVs/face.txt", "10 5 1\n70  5 1\r\n")
    write(tmp_path / "EVs/0bk_house.txt", "4.05e1\t5\t1\n")
    write(tmp_path / "EVs/errors.txt", "0 0 0\n")
    write(tmp_path / "EVs/Sync.txt", "31.2\n")
    events = read_events(tmp_path / "EVs", cohort)
    assert events.is_shared
    rows = events.table[["onset", "duration", "state"]].to_numpy().tolist()
    assert rows == [[10, 5, "face"], [40.5, 5, "0bk_house"], [70, 5, "face"]]
    assert "Sync.txt" in reasons(events)


@pytest.mark.parametrize(
    "pattern",
    [
        "sub-{p}/run-{r}/face.txt",
        "sub-{p}_task-film_run-{r}_face.txt",
        "0{p}/EVs/face_run{r}.txt",
        "{p}_run{r}_face.txt",
    ],
)
def test_three_column_files_belong_to_the_person_and_run_in_their_path(tmp_path, cohort, pattern):
    for person, run in product((1, 2, 9), (1, 2)):
        write(tmp_path / "EVs" / pattern.format(p=person, r=run), f"{10 * person + run} 5 1\n")
    events = read_events(tmp_path / "EVs", cohort)
    for person, run in product((1, 2), (1, 2)):
        own = events.of(f"sub-{person}", f"run-0{run}")
        assert own[["onset", "state"]].to_numpy().tolist() == [[10 * person + run, "face"]]


def test_three_column_files_of_unknown_scans_are_refused(tmp_path, cohort):
    for folder in ("monday", "tuesday"):
        write(tmp_path / "EVs" / folder / "face.txt", "10 5 1\n")
    with pytest.raises(InputError, match="both give the state face"):
        read_events(tmp_path / "EVs", cohort)


def test_events_on_several_sheets_are_not_cut_to_the_first(tmp_path, cohort):
    with pd.ExcelWriter(tmp_path / "events.xlsx") as book:
        for sheet in ("run 1", "run 2"):
            TABLE.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(InputError, match="several sheets: run 1, run 2"):
        read_events(tmp_path / "events.xlsx", cohort)


@pytest.mark.parametrize(
    "name", ["face_0{}.txt", "face_subj{}.txt", "face/sub-0{}.txt", "face/{}.txt", "{}/face.txt"]
)
def test_three_column_files_may_name_the_person_anywhere(tmp_path, name):
    for person in (1, 2, 3):
        write(tmp_path / "evs" / name.format(person), f"{person} 10 1\n")
    table = read_events(tmp_path / "evs", load(scans(tmp_path / "data"))).table
    expected = [[f"sub-0{person}", person, "face"] for person in (1, 2, 3)]
    assert table[["participant_id", "onset", "state"]].values.tolist() == expected


def test_a_number_in_a_states_name_is_not_a_person(tmp_path):
    for load_level in (0, 1, 2):
        write(tmp_path / "evs" / f"{load_level}_back.txt", f"{10 * load_level} 10 1\n")
    cohort = load(scans(tmp_path / "data", [f"sub-0{n}" for n in range(1, 4)]))
    table = read_events(tmp_path / "evs", cohort).table
    assert table["state"].tolist() == ["0_back", "1_back", "2_back"]
    assert set(table["participant_id"]) == {""}


@pytest.mark.parametrize("folder", ["dwi", "eeg/raw"])
def test_no_other_datatypes_events_apply_at_any_depth(tmp_path, folder):
    for path, onset in (("", 5), (f"sub-01/{folder}/sub-01_", 37)):
        write(tmp_path / f"raw/{path}task-a_events.tsv", f"onset\tduration\tstate\n{onset}\t9\tx\n")
    events = read_events(tmp_path / "raw", load(scans(tmp_path / "data")))
    assert events.table["onset"].tolist() == [5]
