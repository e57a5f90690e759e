"""Run by test_extras.py, in a process of its own, as if torch and xgboost were not installed."""

import json
import pydoc
import sys
from importlib.machinery import PathFinder
from pathlib import Path


class WithoutExtras(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ("torch", "xgboost") else super().find_spec(name, path, target)


def main(out, released):
    import mindprint

    cohort = mindprint.simulate_cohort(40, 12)
    film, events = mindprint.simulate_film(12, 6, n_events=6)

    def predict(**settings):
        return mindprint.predict(cohort, target="group", cv="kfold:2", permutations=9, **settings)

    def save_and_apply():
        mindprint.save(predict(), out / "result")
        mindprint.apply(mindprint.load_model(out / "result"), cohort)

    jobs = {
        "help": lambda: pydoc.render_doc(mindprint),
        "predict, save and apply": save_and_apply,
        "decode": lambda: mindprint.decode(film, events, relabellings=0),
        "compare": lambda: mindprint.compare(cohort, by="group", permutations=9),
        "subtype": lambda: mindprint.subtype(cohort, permutations=9),
        "classic models": lambda: predict(model="logistic,tree", explain="shap,ig"),
        "tangent": lambda: predict(features="tangent", device="auto"),
        "xgboost": lambda: predict(model="ridge,xgboost"),
        "saved xgboost": lambda: mindprint.load_model(released / "xgboost"),
        "mlp": lambda: predict(model="ridge,mlp"),
        "saved mlp": lambda: mindprint.load_model(released / "mlp"),
        "MLPClassifier": lambda: mindprint.MLPClassifier,
        "lstm": lambda: mindprint.decode(film, events, model="lstm"),
        "latents": lambda: predict(features="latents"),
        "cuda": lambda: predict(device="cuda"),
        "ig": lambda: predict(features="tangent", explain="ig"),
        "contrast": lambda: mindprint.contrast(cohort, target="group", positive="patient"),
        "subtype of latents": lambda: mindprint.subtype(cohort, features="vae"),
    }
    outcomes = {}
    for name, job in jobs.items():
        try:
            job()
            outcomes[name] = "ran"
        except mindprint.InputError as error:
            outcomes[name] = str(error)
    (out / "outcomes.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutExtras
    main(*map(Path, sys.argv[1:]))
