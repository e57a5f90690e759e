"""The networks against simple models on the same input: python -m benchmarks.networks [PART...]

The training was developed on other splits than those that `SEED` gives.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mindprint
from benchmarks.harness import DATA
from mindprint.analyses.inputs import prepare
from mindprint.analyses.settings import InspectSettings
from mindprint.features.layout import Block
from mindprint.features.node_statistics import STATISTICS
from mindprint.features.scaling import FillMissing
from mindprint.runtime.caching import caching
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people

SEED = 2718
GRAPH = "stgcnn:embedding=node2vec"
SIMPLE = ["ridge", "logistic", "svm"]
AUTISM = {"target": "diagnosis", "positive": "autism", "site": "site"}


def abide() -> mindprint.Cohort:
    return mindprint.load(DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv")


def pixar() -> mindprint.Cohort:
    return mindprint.load(DATA / "pixar" / "aal116", DATA / "pixar" / "participants.tsv")


def show(title: str, scores: pd.DataFrame) -> None:
    rows = scores.query("role in ('main', 'comparison') and metric in ('accuracy', 'auc')")
    table = rows.groupby(["model", "metric"], sort=False)["value"].first().unstack()
    print(f"\n{title}\n{table.round(3)}", flush=True)


def predicting(title: str, cohort: mindprint.Cohort, models: list[str], **settings: object) -> None:
    plain = {"permutations": 0, "explain": "none", "covariates": "none", "seed": SEED}
    show(title, mindprint.predict(cohort, model=models, **plain, **settings).scores)


def decoding(features: str, models: list[object], **settings: object) -> None:
    result = mindprint.decode(
        pixar(),
        events=DATA / "pixar" / "events.tsv",
        tr=2,
        regions="tom-pain-12",
        features=features,
        model=models,
        new_events=False,
        relabellings=0,
        explain="none",
        seed=SEED,
        **settings,
    )
    show(f"Clips, {features}", result.scores)


def autism() -> None:
    cohort = abide()
    common = AUTISM | {"features": "fc", "cv": "kfold:5"}
    models = ["mlp", GRAPH, "vae", *SIMPLE]
    predicting("Autism, 16 regions", cohort, models, regions="tom-dmn-16", **common)
    predicting("Autism, 200 regions", cohort, ["mlp", "ridge"], **common)


def clips() -> None:
    decoding("fc", [GRAPH, *SIMPLE])
    decoding("fc,statistics", [GRAPH, *SIMPLE])
    decoding("isfc", [GRAPH, "vae:convolution=1d", "cnn", "lstm", *SIMPLE])


def false_belief() -> None:
    for features in ("fc", "isfc"):
        predicting(
            f"False belief, {features}",
            pixar(),
            ["vae", "vae:convolution=1d", GRAPH, *SIMPLE],
            target="FB_Group",
            regions="tom-pain-12",
            features=features,
            cv="kfold:5",
        )


def mean_over_nodes(X: np.ndarray) -> np.ndarray:
    """Of the statistics, which follow the 66 edges."""
    return X[:, 66:].reshape(len(X), len(STATISTICS), -1).mean(axis=2)


def pooling() -> None:
    """The text's form of the graph model ends in a mean over nodes. So does this ridge."""
    pooled = make_pipeline(FunctionTransformer(mean_over_nodes), mindprint.RidgeClassifier())
    decoding("fc,statistics", ["stgcnn:form=gcn", pooled, "ridge"], cv="shuffle:2:0.3")


def gains_over_chance(
    encoder: object, X: np.ndarray, people: pd.DataFrame, eigenvectors: bool
) -> tuple[float, float]:
    """What ridge makes of held-out latents: r with age, and accuracy for site above the largest."""
    age = people["age"].to_numpy(float)
    site = people["site"].to_numpy(str)
    is_autistic = (people["diagnosis"] == "autism").to_numpy(bool)
    steps = [FillMissing(), mindprint.AlignedEigenvectors()] if eigenvectors else [FillMissing()]
    ages = np.empty_like(age)
    sites = np.empty_like(site)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=SEED).split(X, site):
        latents = (
            clone(make_pipeline(*steps, encoder)).fit(X[train], is_autistic[train]).transform(X)
        )
        ages[test] = (
            mindprint.RidgeRegressor().fit(latents[train], age[train]).predict(latents[test])
        )
        reader = mindprint.RidgeClassifier().fit(latents[train], site[train])
        sites[test] = reader.predict(latents[test])
    largest = people["site"].value_counts(normalize=True).max()
    return np.corrcoef(ages, age)[0, 1], np.mean(sites == site) - largest


def latents() -> None:
    whole = abide()
    for regions, eigenvectors in (("tom-dmn-16", True), ("tom-dmn-16", False), (None, False)):
        cohort = prepare(whole, InspectSettings(regions=regions))
        X, layout = measure_people(cohort, [FisherZ()])
        if eigenvectors:
            layout = (Block("eigenvectors", "", layout[0].size, "region", 2),)
        print(f"\nLatents of {layout[0].size} regions' {layout[0].feature}: age, site")
        encoders = (
            PCA(32, random_state=SEED),
            mindprint.VAE(layout=layout, random_state=SEED),
            mindprint.ContrastiveVAE(layout=layout, random_state=SEED),
        )
        for encoder in encoders:
            age, site = gains_over_chance(encoder, X, cohort.participants, eigenvectors)
            print(f"{type(encoder).__name__:15} {age:.3f} {site:.3f}", flush=True)


def site_in_spaces() -> None:
    taus = []
    for seed in range(SEED, SEED + 5):
        cohort = mindprint.simulate_cohort(240, 12, seed=seed)
        result = mindprint.contrast(
            cohort, target="group", positive="patient", traits="site", folds=2, permutations=19
        )
        taus.append(result.rsa.query("trait == 'site'").set_index("space")["tau"])
    print(f"\nKendall's tau with the site, five simulated cohorts\n{pd.DataFrame(taus).round(3)}")


PARTS = {
    part.__name__: part for part in (autism, clips, false_belief, pooling, latents, site_in_spaces)
}

if __name__ == "__main__":
    with caching():
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
