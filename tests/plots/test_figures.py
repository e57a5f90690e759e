import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_auc_score

import mindprint
from mindprint import InputError, plots
from mindprint.plots.canvas import wrapped
from mindprint.report.headings import cells, heading
from tests.cohorts import small

AWKWARD = ("$a_b$ and $\\oops{$", "=1+1", "_007")


def svg_of(figure):
    text = io.StringIO()
    figure.savefig(text, format="svg")
    return text.getvalue()


def calls_in(folder):
    figures = json.loads((folder / "run.json").read_text("utf-8"))["figures"]
    return {name: figure["call"] for name, figure in figures.items()}


def awkward_cohort():
    cohort = small(60, effect=0.4)
    known = cohort.parcellations[0].regions
    networks = tuple(AWKWARD[0] if name == "Frontal" else name for name in known.networks)
    regions = mindprint.Regions(known.labels, (*AWKWARD, *known.names[3:]), known.xyz_mm, networks)
    table = cohort.participants.replace({"patient": AWKWARD[0], "control": AWKWARD[1]})
    series = [run.values for (run,) in cohort.parcellations[0].runs]
    return mindprint.Cohort.from_arrays(series, table, regions=regions)


ANALYSES = {
    "predict": lambda cohort: mindprint.predict(
        cohort, target="group", cv="kfold:3", permutations=99
    ),
    "apply": lambda cohort: mindprint.apply(
        mindprint.predict(small(60, effect=0.4, seed=1), target="severity", cv="kfold:3").model,
        cohort,
    ),
    "compare": lambda cohort: mindprint.compare(cohort, by="group", permutations=99),
    "subtype": lambda cohort: mindprint.subtype(cohort, k=2, permutations=19),
    "decode": lambda _: mindprint.decode(*mindprint.simulate_film(15, 12), relabellings=3),
}


@pytest.mark.parametrize("analysis", ANALYSES)
def test_each_figure_is_drawn_again_from_the_folder_and_into_given_axes(analysis, tmp_path):
    result = ANALYSES[analysis](awkward_cohort())
    mindprint.save(result, tmp_path)
    for name, call in calls_in(tmp_path).items():
        assert call["plot"] in plots.__all__
        plot = getattr(plots, call["plot"])
        shown = pd.read_csv(tmp_path / "figures" / f"{name}.tsv", sep="\t", na_values="n/a")
        shown = shown.select_dtypes("float").dropna(axis=1, how="all")
        again = plot(tmp_path, **call["options"]).numbers.rename(columns={"=1+1": "'=1+1"})
        # Probabilities that differ only past the tenth digit become ties, and one point of a curve.
        if name != "curves":
            np.testing.assert_allclose(again[list(shown)].astype(float), shown, 1e-4, 1e-5)
        theirs = Figure()
        untouched, given = theirs.subplots(1, 2)
        assert plot(result, given, **call["options"]) is theirs
        assert not untouched.has_data()
        assert any(ax.has_data() for ax in theirs.axes)
        theirs.draw_without_rendering()


def test_users_text_is_drawn_as_it_is():
    result = ANALYSES["predict"](awkward_cohort())
    for plot in (plots.region_ranking, plots.beeswarm, plots.confusion, plots.network_matrix):
        assert "$a_b$" in svg_of(plot(result))
    assert ">_007<" in svg_of(plots.edge_matrix(result))


def test_labels_break_between_words_and_keep_their_middle():
    name = "Right temporo-occipital inferior temporal gyrus (100)"
    assert wrapped(name).split("\n") == ["Right temporo-occipital inferior", "temporal gyrus (100)"]
    code = "17Networks_LH_SalVentAttnB_PFCmp_12_of_another_atlas"
    assert wrapped(code, 20).replace("\n", "") == code
    assert wrapped("word " * 100).endswith("word…")


def test_the_roc_curve_is_that_of_the_positive_class(on_schaefer):
    roc = plots.curves(on_schaefer, only="roc").numbers
    held = on_schaefer.predictions.query("model == 'ridge'")
    assert set(roc["class"]) == {"patient"}
    expected = roc_auc_score(held["truth"] == "patient", held["score"])
    assert auc(roc["x"], roc["y"]) == pytest.approx(expected)


def test_figures_of_a_validation_leave_out_the_people_who_were_trained_on():
    cohort = small(60, effect=0.4)
    options = {"cv": "kfold:2", "permutations": 0, "explain": "none"}
    for target in ("severity", "group"):
        model = mindprint.predict(cohort, target=target, where="sex == 'F'", **options).model
        result = mindprint.apply(model, cohort, permutations=0, explain="none")
        if target == "group":
            shown = plots.confusion(result).numbers.filter(like="predicted_").to_numpy().sum()
        else:
            shown = len(plots.scatter(result).numbers)
        assert shown == (cohort.column("sex") == "M").sum()


def test_a_swarm_of_many_people_shows_some_with_their_own_classes(on_schaefer, monkeypatch):
    whole = plots.beeswarm(on_schaefer).numbers
    monkeypatch.setattr("mindprint.plots.reliance.MOST_SWARMED", 20)
    some = plots.beeswarm(on_schaefer).numbers
    assert len(some) == len(some.merge(whole)) == 20


def test_the_brain_shows_the_edge_that_passes_at_its_place(on_schaefer):
    figure = plots.glass_brain(on_schaefer)
    assert figure.numbers[["region_a", "region_b"]].to_numpy().tolist() == [["4", "61"]]
    *_, from_above = (one for one in figure.axes[0].collections if isinstance(one, LineCollection))
    ends = on_schaefer.anatomy[["x", "y"]].to_numpy()[[3, 60]]
    np.testing.assert_allclose(np.diff(from_above.get_segments()[0], axis=0), np.diff(ends, axis=0))


def test_edges_that_a_sparse_model_does_not_use_are_not_drawn(on_schaefer):
    rows = on_schaefer.attributions
    sparse = rows.assign(importance=rows["importance"].where(rows.index < 3, 0))
    changed = replace(on_schaefer, tables=on_schaefer.tables | {"attributions": sparse})
    assert len(plots.glass_brain(changed, values="importance").numbers) == 3


def test_the_surface_paints_a_region_in_its_own_hemisphere(on_schaefer):
    regions = on_schaefer.region_importance
    only = regions.assign(importance=(regions["name"] == "4") * 1.0)
    changed = replace(on_schaefer, tables=on_schaefer.tables | {"region_importance": only})
    images = plots.surface(changed, values="importance").axes[0].images
    is_dark = [((one.get_array()[..., 1] < 0.2) & (one.get_array()[..., 3] > 0)) for one in images]
    assert [dark.any() for dark in is_dark[2:]] == [False, False]
    # Region 4 is visual, and from outside the left hemisphere has its back on the right.
    assert np.nonzero(is_dark[0])[1].min() > 0.7 * is_dark[0].shape[1]


def test_matrices_are_ordered_by_network(on_schaefer):
    (ax, _) = plots.edge_matrix(on_schaefer).axes
    assert [label.get_text() for label in ax.get_yticklabels()][::6] == ["Visual", "Default"]
    matrix = ax.images[0].get_array()
    visual = (on_schaefer.anatomy["network"] == "Visual").sum()
    assert np.unravel_index(matrix.argmax(), matrix.shape)[0] < visual


def test_the_first_screen_ends_by_naming_what_carries_the_result(on_schaefer, saved):
    names = on_schaefer.anatomy["anatomy"][[3, 60]].str.lower()
    header = re.search(r"<header>.*</header>", (saved / "report.html").read_text("utf-8"), re.S)[0]
    last = re.findall(r"<p>(.*?)</p>", header)[-1]
    assert last.endswith(
        f"between the {names[3]} and the {names[60]} is stronger in the patient group."
    )
    assert on_schaefer.attributions.loc[0, ["region_a", "region_b"]].tolist() == ["4", "61"]
    assert on_schaefer.attributions.loc[0, "anatomy_a"].lower() == names[3]


def test_when_no_edge_passes_that_is_said_and_none_is_drawn(tmp_path):
    result = mindprint.predict(small(60, effect=0, age_gap=0), target="group", cv="kfold:3")
    page = mindprint.save(result, tmp_path).read_text("utf-8")
    assert "none of the 66 single connections passes" in page
    assert not {"brain", "chord", "surface"} & set(calls_in(tmp_path))
    for plot in (plots.chord, plots.glass_brain):
        assert plot(result).numbers.empty
        assert "No connection passes" in svg_of(plot(result))


def test_a_figure_that_a_result_cannot_give_is_refused_in_words(on_schaefer):
    plain = mindprint.Cohort.from_arrays(
        np.random.default_rng(0).normal(size=(20, 30, 5)), pd.DataFrame({"y": np.arange(20.0)})
    )
    unplaced = mindprint.predict(plain, target="y", cv="kfold:3", permutations=19)
    for plot, result, options, message in (
        (plots.scatter, on_schaefer, {}, "predicts classes"),
        (plots.time_course, on_schaefer, {}, "has no time_course.tsv"),
        (plots.scores, on_schaefer, {"metric": "AUK"}, "Did you mean 'auc'"),
        (plots.glass_brain, unplaced, {}, "needs the regions' coordinates"),
        (plots.surface, unplaced, {}, "cover both hemispheres"),
    ):
        with pytest.raises(InputError, match=message):
            plot(result, **options)


def test_published_scores_stand_beside_measured_ones_and_counts_are_left_off():
    claims = pd.DataFrame(
        {
            "claim": ["accuracy", "subtypes", "not run"],
            "published": [0.95, 3, 0.9],
            "measured": [0.7, 1, np.nan],
        }
    ).assign(ci_low=0.66, ci_high=0.74, baseline=0.54)
    (ax,) = plots.claims(claims).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["accuracy"]
    marks = [
        one.get_offsets()[0, 0] for one in ax.collections if not isinstance(one, LineCollection)
    ]
    assert marks == [0.7, 0.95, 0.54]


def test_cohorts_results_and_figures_show_in_a_notebook():
    cohort = awkward_cohort()
    cohort.participants["<b>note</b>"] = "<script>"
    assert "Cohort of 60 people" in cohort._repr_html_()
    assert not re.search("<script>|<b>note", cohort._repr_html_())
    result = mindprint.predict(cohort, target="severity", cv="kfold:3", permutations=99)
    html = result._repr_html_()
    assert all(words in html for words in ("Predicting severity", "carry it?", "<table>"))
    assert plots.scatter(result)._repr_png_().startswith(b"\x89PNG")


def test_tables_have_words_for_headings_and_even_decimals():
    assert [heading(name) for name in ("p_value", "share_of_folds", "AUC")] == [
        "p",
        "Share of folds",
        "AUC",
    ]
    assert cells(pd.Series([0.000999, 0.25, np.nan], name="p_value")) == ["< 0.001", "0.250", "–"]
    assert cells(pd.Series([0.0314, -8.79e-07, 0.02], name="weight")) == [
        "0.0314",
        "0.0000",
        "0.0200",
    ]
