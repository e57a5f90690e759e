import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mindprint
from benchmarks.calibration.repeats import longitudinal, write_visits
from mindprint.cohort import Run
from mindprint.report.manuscript.references import REFERENCES, cited_in
from mindprint.report.pages import common
from mindprint.report.pages.choice import page_of
from tests.cohorts import QUICK, measures, small, with_columns, with_runs, with_tables

CITATION = r"[A-Z][\w-]+(?: et al\.| and [A-Z]\w+)? \(?(?:19|20)\d\d\b"
DRAWING_PAGES = "predict apply compare subtype decode identify scores explanations networks"


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    """Figures take most of a page's time."""
    for name in DRAWING_PAGES.split():
        monkeypatch.setattr(
            f"mindprint.report.pages.{name}.drawn", lambda *_, **__: common.Text("")
        )


def text_of(result):
    text = page_of(result).methods
    body = text.partition("## References")[0]
    assert not re.search(r"\bnan\b|\bNone\b|--[a-z]|\.\.|  ", body)
    for cited in re.findall(CITATION, body):
        assert cited_in(cited)[0] in text
    return text


def steps(result):
    return [(row.code or row.step, row.people) for row in result.flow.itertuples()]


def test_every_work_that_the_package_cites_in_a_report_has_its_reference():
    package = Path(mindprint.__file__).parent
    files = [*package.glob("report/**/*.py"), *package.glob("catalogue/*.py")]
    files.append(package / "datasets/known_atlases.py")
    texts = [path.read_text("utf-8") for path in files if path.stem != "references"]
    cited = {found.replace("(", "") for text in texts for found in re.findall(CITATION, text)}
    assert cited == set(REFERENCES)


def test_each_person_is_counted_once_under_the_first_reason(tmp_path):
    cohort = small(80)
    order = np.arange(80)
    cohort = with_columns(
        cohort,
        wave=np.where(order < 10, "pilot", "main"),
        mean_fd=np.where((order >= 5) & (order < 17), 0.5, 0.1 + order / 1000),
        iq=np.where((order >= 15) & (order < 20), np.nan, 100 + cohort.numbers("age")[::-1]),
    )
    result = mindprint.predict(cohort, target="iq", where="wave == 'main'", max_fd=0.3, **QUICK)
    assert steps(result) == [
        *[("available", 80), ("where", 10), ("motion", 7), ("no_value", 3)],
        *[("analysed", 60), ("scored", 60)],
    ]
    text = text_of(result)
    assert "wave == 'main' and had a mean framewise displacement of at most 0.3 mm" in text
    assert "Of 80 people, 20 were left out" in text
    assert "mean_fd above 0.3 mm (n = 7); no value for iq (n = 3). That left 60 people." in text
    assert "permutations" not in text
    assert "This was not tested against chance." in text
    assert f"mean {cohort.numbers('age')[20:].mean():.1f}, SD" in text
    mindprint.save(result, tmp_path)
    assert "no value for iq (n = 3)" in (tmp_path / "figures/participants.svg").read_text("utf-8")


def test_a_person_whom_tables_spell_in_two_ways_leaves_once():
    cohort = small(40).with_own_ledger()
    add = cohort.ledger.add
    add("left out", "a run", code="empty_run", participant_id="sub-900", parcellation="a")
    add("left out", "failed", code="extraction_failed", participant_id="sub-0901")
    add("left out", "listed", code="no_scan", participant_id="901")
    add("left out", "listed", code="no_scan", participant_id="902")
    result = mindprint.predict(cohort, target="age", **QUICK)
    assert steps(result)[:3] == [("available", 42), ("extraction_failed", 1), ("no_scan", 1)]


def test_only_those_who_were_tested_count_as_scored():
    cohort = with_columns(small(80), part=np.repeat(["a", "b", "c", "c"], 20))
    result = mindprint.predict(
        cohort, target="group", train="part == 'c'", test="part == 'a'", explain="none"
    )
    assert steps(result)[1:] == [
        *[("not_in_split", 20), ("analysed", 60), ("training_only", 40), ("scored", 20)]
    ]
    text = text_of(result)
    assert "tested on the 20 people with part == 'a'" in text
    assert "The results are those of 20 people" in text
    assert "widened" not in text
    assert "60 people, 20 of them scored" in page_of(result).subtitle


def test_a_validation_does_not_count_the_training_people():
    cohort = with_columns(small(80), part=np.repeat(["a", "b"], 40))
    model = mindprint.predict(cohort, target="age", where="part == 'a'", **QUICK).model
    result = mindprint.apply(model, cohort, permutations=99, explain="none")
    scored = result.predictions["scored"].sum()
    # One of the others may look like someone who was trained on.
    assert scored in (39, 40)
    assert steps(result)[1:] == [("analysed", 80), ("trained_on", 80 - scored), ("scored", scored)]
    text = text_of(result)
    assert f"Scores are from {scored} of them" in text
    assert "with the predictions held fixed." in text
    assert "| 12g |" in text
    assert "| 12c |" not in text


def test_the_results_give_the_numbers_of_the_tables():
    result = mindprint.predict(small(80, effect=0.6), target="group", cv="kfold:4", permutations=99)
    methods, _, results = text_of(result).partition("## Results")
    verdict = result.verdicts.iloc[0]
    score = result.scores.query("metric == @verdict.metric").iloc[0]
    assert "4-fold cross-validation. Each of the 4 test sets" in methods
    assert "99 permutations within site, with the whole procedure refitted" in methods
    assert "12 regions from [name the atlas]" in methods
    assert f"{score.value:.3f} (95% interval {score.ci_low:.3f} to {score.ci_high:.3f})" in results
    assert f"Performance was above chance (p = {verdict.p_value:.3f})." in results
    assert f"Of 66 single connections, {(result.edges.p_value <= 0.05).sum()} passed" in results
    assert (
        "| 21 | Numbers scored | 80 predictions: control (n = 40) and patient (n = 40)" in results
    )


def test_a_null_result_is_not_written_up_as_a_finding():
    result = mindprint.predict(small(60, effect=0), target="group", cv="kfold:3", permutations=99)
    text = text_of(result)
    assert "Performance was not shown to be above chance" in text
    assert "were not shown to add to the covariates" in text


def test_gaps_pooled_runs_repeats_and_the_atlas_are_told():
    series = np.random.default_rng(0).normal(size=(40, 60, 90))
    series[:3, :, 5] = 0
    series[39] = series[38]
    table = small(40).participants.copy()
    table.loc[table.index[:2], "age"] = np.nan
    cohort = mindprint.Cohort.from_arrays(series, table, name="ses", tr_s=2.0)
    (whole,) = cohort.parcellations
    runs = [
        (run, Run(run.values[:30], "run-2", 2.0)) if 10 <= row < 14 else (run,)
        for row, (run,) in enumerate(whole.runs)
    ]
    cohort = replace(cohort, parcellations=(replace(whole, runs=tuple(runs)),))
    text = text_of(
        mindprint.predict(cohort, target="group", anatomy="aal90", cv="kfold:3", **QUICK)
    )
    assert "90 regions from the cerebrum of the AAL atlas (Tzourio-Mazoyer et al. 2002)" in text
    assert not re.search(r"\bses\b", text)
    assert "runs of 30 to 60 volumes (repetition time 2 s)" in text
    assert "For the 4 people with several runs" in text
    assert "missing in 3 people took the training set's mean" in text
    assert "Values were missing for age (n = 2)" in text
    assert "1 sure match" in text


def test_a_stack_names_its_sources_and_their_people():
    cohort = small(60)
    cohort = with_tables(cohort, volumes=measures(cohort).iloc[:50])
    text = text_of(mindprint.predict(cohort, target="group", cv="kfold:3", **QUICK))
    assert "connectivity (n = 60) and volumes (n = 50)" in text
    assert "People who lacked a source" in text
    assert "Adding volumes to the other sources changed" in text


def test_tests_that_were_skipped_are_not_described():
    cohort = small(60)
    assert "sign flips" not in text_of(mindprint.compare(cohort, by="group", permutations=0))
    assert "99 sign flips" in text_of(mindprint.compare(cohort, by="group", permutations=99))
    assert "clouds" not in text_of(mindprint.subtype(cohort, k=2, permutations=0)).split("## R")[0]
    many = text_of(mindprint.predict(cohort, target=["age", "group"], cv="kfold:3", **QUICK))
    assert "Each of 2 targets was predicted by ridge regression" in many
    assert "false discovery rate" not in many


def test_a_subgroup_is_counted_in_people_even_where_they_are_related():
    cohort = with_columns(small(40), family=np.arange(40) // 2)
    result = mindprint.predict(cohort, target="age", cv="kfold:3", **QUICK)
    counts = result.group_scores.query("by == 'sex'").groupby("group")["n"].first()
    assert counts.to_dict() == cohort.column("sex").value_counts().to_dict()


def test_names_from_a_table_stay_text():
    name = "<b>|[x](http://example.org)"
    cohort = small(40)
    cohort = with_columns(cohort, **{name: np.random.default_rng(0).normal(size=40)})
    text = text_of(mindprint.predict(cohort, target=name, cv="kfold:3", **QUICK))
    assert name not in text
    assert r"\<b>\|[x]\(http://example.org)" in text


def test_visits_that_leave_are_told_apart_from_people_who_do(tmp_path):
    table, scans = longitudinal(np.random.default_rng(0), 40, effect=0.5)
    # Both visits of the first person, and the first visit of the second.
    table = table.assign(mean_fd=np.where(np.arange(80) < 3, 0.9, np.linspace(0.1, 0.2, 80)))
    cohort = mindprint.load(*write_visits(tmp_path, table, scans))
    asked = {"target": "symptoms", "max_fd": 0.5, "cv": "kfold:3", **QUICK}
    each = text_of(mindprint.predict(cohort, sessions="each", **asked))
    assert "Of 40 people, 1 was left out" in each
    assert "That left 77 visits of 39 people" in each
    assert "Other visits of these people were left out: mean_fd above 0.5 mm (n = 1)" in each
    change = text_of(mindprint.predict(cohort, sessions="change", **asked))
    assert "(n = 1); fewer than two visits (n = 1). That left 38 people" in change
    assert "pooled" not in change


def predicted(**settings):
    return mindprint.predict(small(40), **{"target": "age", **QUICK, **settings})


def decoder_applied():
    cohort, events = mindprint.simulate_film(12, 12)
    model = mindprint.decode(cohort, events, relabellings=0, new_events=False, explain="none").model
    return mindprint.apply(model, mindprint.simulate_film(8, 12, seed=1)[0], explain="none")


def identified():
    series = np.random.default_rng(0).normal(size=(8, 2, 40, 12))
    cohort = with_runs([{"ses-1": first, "ses-2": second} for first, second in series])
    return mindprint.identify(cohort, permutations=19)


def of_a_table():
    cohort = small(40)
    alone = mindprint.Cohort.from_arrays(None, cohort.participants, tables={"t": measures(cohort)})
    return mindprint.predict(alone, target="group", cv="kfold:3", **QUICK)


def unlabelled():
    return mindprint.Cohort.from_arrays(np.random.default_rng(0).normal(size=(6, 60, 12)))


@pytest.mark.parametrize(
    ("analyse", "said", "unsaid"),
    [
        (lambda: predicted(cv="loo"), "leave-one-out cross-validation", "test sets had"),
        (lambda: predicted(hold_out="site"), "leaves out each site in turn", "Folds were drawn"),
        (lambda: predicted(cv="shuffle:2:0.25"), "used for training only", "Folds were drawn"),
        (lambda: predicted(bins="2", cv="kfold:3"), "2 classes at each training set", "logarithm"),
        (lambda: predicted(leak="selection", cv="kfold:3"), "leaked into the model", "TRIPOD"),
        (
            lambda: predicted(model="knn", cv="kfold:3", harmonise="combat", permutations=None),
            "predictions held fixed and the null's variance doubled",
            "refitted",
        ),
        (
            lambda: mindprint.predict(
                small(40, seed=1), target="age", borrow=predicted().model, cv="kfold:3", **QUICK
            ),
            "came from a model that was trained beforehand",
            "not scored",
        ),
        (of_a_table, "The table t held 12 measures", "correlation matrix"),
        (
            lambda: mindprint.apply(predicted().model, unlabelled(), explain="none"),
            "without refitting",
            "main measure",
        ),
        (decoder_applied, "It decoded a window of", "TRIPOD"),
        (identified, "matched to the most similar scan", "were pooled"),
    ],
)
def test_the_text_follows_what_was_done(analyse, said, unsaid):
    text = text_of(analyse())
    assert said in text
    assert unsaid not in text
