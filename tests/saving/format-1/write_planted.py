"""Wrote planted.zip: a model of every kind, trained on planted effects. It needs mindprint 0.1.0.

Each model's expected.tsv is what that release predicted for new people. Networks and forests are
made tiny, so that their files are small enough to keep.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from mindprint.analyses.model_table import MODELS
from mindprint.report.saved_model import write_model
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mindprint
from mindprint.analyses import feature_table
from mindprint.models.ensemble import Ensemble
from mindprint.models.networks.autoencoder import Autoencoding

HERE = Path(mkdtemp())
N_TRAINED_ON = 3
TINY = {"filters": (4,), "hidden": 8, "epochs": 60, "learning_rate": 0.01}
FAST = "learning_rate=0.02"
MLP = f"mlp:units=8:dropout=0.1:{FAST}"
GROUP = {"target": "group"}
SEVERITY = {"target": "severity"}
GRADES = {"target": "severity", "bins": "11,16"}
CONFOUNDS = {"site": "site", "covariates": "age,sex"}


def small_ensemble(build):
    members = getattr(MODELS["ensemble"], build)((), feature_table.Options(2)).members
    members[0].set_params(rounds=6, learning_rate=0.4)
    members[1].set_params(n_estimators=3)
    members[3].set_params(units=8, dropout=0.1, learning_rate=0.02)
    return Ensemble(members)


FOR_BOTH = {
    "ridge": "ridge",
    "knn": "knn",
    "svm": "svm",
    "tree": "tree",
    "forest": "forest:n_estimators=4",
    "xgboost": "xgboost:rounds=8:learning_rate=0.4",
    "mlp": MLP,
}
PEOPLE = {
    **{f"{name}-classes": {**GROUP, "model": model} for name, model in FOR_BOTH.items()},
    **{f"{name}-numbers": {**SEVERITY, "model": model} for name, model in FOR_BOTH.items()},
    **{name: {**GROUP, "model": name} for name in ("logistic", "lda", "qda", "mvpa")},
    **{name: {**SEVERITY, "model": name} for name in ("cpm", "cpm-positive")},
    "cpm-negative": {"target": "calm", "model": "cpm-negative"},
    **{
        f"{name}-three-classes": {**GRADES, "model": FOR_BOTH.get(name, name)}
        for name in ("logistic", "qda", "mvpa", "svm", "xgboost")
    },
    "knn-weighted": {**SEVERITY, "model": "knn:weights=distance:p=1:n_neighbors=5"},
    "ensemble-classes": {**GROUP, "model": small_ensemble("classifier")},
    "ensemble-numbers": {**SEVERITY, "model": small_ensemble("regressor")},
    "stgcnn": {**GROUP, "model": f"stgcnn:layers=2:order=2:dropout=0.1:{FAST}"},
    "stgcnn-two-features": {
        **GROUP,
        "model": f"stgcnn:layers=1:order=2:dropout=0.1:{FAST}:features=fc+statistics",
    },
    "stgcnn-node2vec": {**GROUP, "model": f"stgcnn:layers=1:order=2:embedding=node2vec:{FAST}"},
    "stgcnn-gcn": {**GROUP, "model": f"stgcnn:form=gcn:layers=1:embedding=walklets:{FAST}"},
    "vae": {
        **GROUP,
        "model": [f"vae:filters=4,:decoder_filters=4,:hidden=8:latents=4:{FAST}"],
    },
    "lstm": {**GROUP, "model": f"lstm:units=4:dropout=0.1:{FAST}"},
    "cnn": {**GROUP, "model": [f"cnn:filters=4,:dropout=0.1:{FAST}"]},
    "mlp-two-input": {**GROUP, "model": f"mlp-two-input:units=8:dropout=0.1:{FAST}"},
    **{
        name: {**GROUP, "features": name}
        for name in ("fc", "partial", "logeuclid", "tangent", "eigenvectors", "latents", "specific")
    },
    "shared-eigenvectors": {**GROUP, "features": "shared", "encode": "eigenvectors"},
    "statistics": {"target": "rhythm", "features": "statistics"},
    "combat": {**SEVERITY, **CONFOUNDS, "harmonise": "combat"},
    "adjust": {**SEVERITY, **CONFOUNDS, "adjust": True},
    "combat-adjust-tangent": {
        **SEVERITY,
        **CONFOUNDS,
        "harmonise": "combat",
        "adjust": True,
        "features": "tangent",
    },
    "dominant": {**GROUP, "dominant": 6},
    "band": {**SEVERITY, "band": (0.01, 0.1)},
    "quantile-bins": {"target": "severity", "bins": 3},
    "own-classifier": {**GROUP, "model": make_pipeline(StandardScaler(), GaussianNB())},
    "own-trees": {**SEVERITY, "model": ExtraTreesRegressor(3, max_depth=3, random_state=0)},
}
WINDOWS = {
    "template": {},
    "series": {"model": "template", "features": "series"},
    "activity": {"model": "ridge"},
    "fc": {"model": "ridge", "features": "fc"},
    "isfc": {"model": "ridge", "features": "isfc"},
    "statistics": {"model": "ridge", "features": "statistics"},
    "lstm": {"model": f"lstm:units=4:dropout=0.1:{FAST}"},
    "knn": {"model": "knn"},
}


def scans(cohort):
    return np.array([run.values[:100] for (run,) in cohort.parcellations[0].runs], np.float32)


def people(n_people, seed):
    """Besides the planted edges: strong site effects, a slow region, and a mirrored target."""
    cohort = mindprint.simulate_cohort(n_people, 12, effect=0.4, site_effect=0.6, seed=seed)
    series = scans(cohort)
    is_slow = np.arange(n_people) % 2 == 0
    series[is_slow, :, 5] += np.roll(series[is_slow, :, 5], 1, axis=1)
    table = cohort.participants.assign(
        calm=-cohort.participants["severity"], rhythm=np.where(is_slow, "slow", "fast")
    )
    return series, table, cohort.parcellations[0].regions


def split(series, table, n_train, name):
    """The training cohort's arrays. The new people are written, with a few who were trained on."""
    np.save(HERE / "data" / f"{name}.npy", series[n_train - N_TRAINED_ON :])
    table = table.reset_index(drop="participant_id" in table)
    table[n_train - N_TRAINED_ON :].to_csv(HERE / "data" / f"{name}.tsv", sep="\t", index=False)
    return list(series[:n_train]), table[:n_train]


def load(*names):
    paths = [HERE / "data" / f"{name}.npy" for name in names]
    return mindprint.load(paths, HERE / "data" / f"{names[0]}.tsv")


def keep(name, model, cohort, new_events=None):
    folder = HERE / "models" / name
    write_model(model, folder)
    files = {"expected.tsv": None}
    if new_events is not None:
        files["expected-new-events.tsv"] = new_events
    for file, events in files.items():
        applied = mindprint.apply(
            mindprint.load_model(folder), cohort, events, tr=2, explain="none"
        )
        applied.predictions.to_csv(folder / file, sep="\t", index=False, float_format="%.8g")
        print(name, applied.scores.iloc[0][["metric", "value"]].tolist(), flush=True)


def then_tiny(branch, step, then=feature_table._then, **changes):
    """The encoders behind the latent features have no options, so they are shrunk from within."""
    if isinstance(step, Autoencoding):
        step.set_params(**TINY)
    return then(branch, step, **changes)


def main():
    feature_table._then = then_tiny
    (HERE / "data").mkdir()
    (HERE / "models").mkdir()
    quick = {"explain": "none", "cv": "kfold:2"}

    series, table, regions = people(73, seed=0)
    rest = mindprint.Cohort.from_arrays(*split(series, table, 60, "rest"), regions=regions, tr_s=2)
    for name, settings in PEOPLE.items():
        keep(name, mindprint.predict(rest, permutations=0, **quick, **settings).model, load("rest"))

    coarse = mindprint.Cohort.from_arrays(
        *split(series[..., :6] + series[..., 6:], table, 60, "coarse"), tr_s=2, name="coarse"
    )
    (HERE / "data" / "coarse.tsv").unlink()
    both = replace(rest, parcellations=rest.parcellations + coarse.parcellations)
    result = mindprint.predict(both, permutations=0, features="root,fc", **quick, **SEVERITY)
    keep("two-parcellations", result.model, load("rest", "coarse"))

    cohort, events = mindprint.simulate_film(23, 6, effect=0.6, n_events=6)
    series = scans(cohort)
    is_child = (cohort.participants["stage"] == "child").to_numpy()
    rng = np.random.default_rng(0)
    # Children alone follow the film in one region, and social events couple two others.
    series[is_child, :, 3] += rng.normal(0, 2, series.shape[1])
    for onset in events.query("trial_type == 'social'")["onset"]:
        first = int(onset + 4) // 2
        series[:, first : first + 5, 4:] += rng.normal(0, 2, (len(series), 5, 1))
    film = mindprint.Cohort.from_arrays(*split(series, cohort.participants, 18, "film"), tr_s=2)
    new_events = events.assign(onset=events["onset"] + 2)
    new_events.to_csv(HERE / "data" / "new-events.tsv", sep="\t", index=False)
    for name, settings in WINDOWS.items():
        result = mindprint.decode(
            film, events, relabellings=0, new_events=False, **quick, **settings
        )
        keep(f"film-{name}", result.model, load("film"), new_events if name == "template" else None)
    result = mindprint.predict(film, target="stage", features="isfc", permutations=0, **quick)
    keep("film-whole-isfc", result.model, load("film"))
    shutil.make_archive(Path(__file__).with_name("planted"), "zip", HERE)
    shutil.rmtree(HERE)


if __name__ == "__main__":
    main()
