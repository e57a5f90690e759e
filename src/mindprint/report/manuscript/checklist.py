"""What a run can say on the items of TRIPOD+AI, the reporting guideline for prediction models."""

from collections.abc import Iterator

import pandas as pd

from mindprint.analyses.results import Application, Prediction
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.scoring import main_metric
from mindprint.report.manuscript.data import people_with
from mindprint.report.pages.scores import main_score
from mindprint.report.pages.wording import capitalised, counted, joined, pick, scheme_words
from mindprint.version import __version__

CAPTION = (
    "What this run reports on the items of TRIPOD+AI (Collins et al. 2024). The other items, such "
    "as the setting, the dates, how the outcome was measured and why the sample is large enough, "
    "are for the authors."
)
Row = tuple[str, str, str]


def checklist(result: Prediction | Application) -> pd.DataFrame:
    own = _development(result) if isinstance(result, Prediction) else _evaluation(result)
    rows = sorted([*_shared(result), *own], key=lambda row: (int(row[0].rstrip("abcdefg")), row[0]))
    return pd.DataFrame(rows, columns=["Item", "Topic", "This run"])


def _shared(result: Prediction | Application) -> Iterator[Row]:
    settings = result.settings
    roles = result.roles
    held = result.scored[0].held
    metric = main_metric(held)
    people = result.flow.groupby("step")["people"].sum()
    rules = [settings.where] if settings.where else []
    if settings.max_fd is not None:
        rules.append(f"mean framewise displacement ≤ {settings.max_fd:g} mm")
    sites = "No site is known."
    if roles.site:
        sites = f"{counted(result.cohort.column(roles.site).nunique(), 'site')}."
    groups = result.tables.get("group_scores", pd.DataFrame(columns=["by"]))
    traits = [name for name in groups["by"].unique() if name != roles.site]
    yield "6a", "Centres", sites
    yield (
        "6b",
        "Who could take part",
        f"People with {joined(rules)}." if rules else "No rule was applied here.",
    )
    yield "7", "Checks of the data", "Methods, under Data. ledger.tsv names each case."
    yield (
        "11",
        "Gaps",
        f"Features were filled in for {counted(people_with(result, 'missing_features'), 'person')}"
        f", and a covariate or site for {people_with(result, 'missing_covariate'):,}.",
    )
    if held.site is not None:
        yield "12d", "Handling of centres", "The main score and its test are within site."
    measures = "; ".join(METRIC_NAMES[name] for name in result.scores["metric"].unique())
    yield "12e", "Measures of performance", f"{measures}."
    by_trait = f"Scores are given by {joined(traits)}." if traits else "No subgroup was scored."
    yield "14", "Fairness", f"{by_trait} The model was not changed to make it fairer."
    yield "18f", "Code", f"mindprint {__version__}. run.json has every setting and input's hash."
    yield (
        "20a",
        "Flow of people",
        f"{people['available']:,} in the data, {people['analysed']:,} analysed and "
        f"{people['scored']:,} scored (flow.tsv).",
    )
    yield "20b", "Who they were", "The report's Cohort table."
    yield "21", "Numbers scored", _numbers(result)
    score = f"{METRIC_NAMES[metric]} was {main_score(result.scores, metric)}"
    subgroups = ", and group_scores.tsv the subgroups" if traits else ""
    yield "23a", "Performance", f"{score}. scores.tsv has every measure{subgroups}."
    if roles.site and len(by_site := pick(groups, by=roles.site)):
        count = counted(by_site["group"].nunique(), "site")
        yield (
            "23b",
            "Performance by centre",
            f"group_scores.tsv has those that are large enough to score: {count}.",
        )


def _numbers(result: Prediction | Application) -> str:
    held = result.scored[0].held
    classes = result.target.classes if isinstance(result, Prediction) else result.applied.classes
    total = counted(len(held.rows), "prediction")
    if classes is None:
        return f"{total}."
    each = (f"{name} (n = {(held.truth == code).sum():,})" for code, name in enumerate(classes))
    return f"{total}: {joined(each)}."


def _development(result: Prediction) -> Iterator[Row]:
    main = result.recipes[0]
    target = result.target
    kind = f"in {len(target.classes)} classes" if target.classes else "a number"
    yield "8a", "Outcome", f"{target.name}, {kind}."
    inputs = [f"{len(own):,} regions" for own in result.cohort.regions.values()]
    inputs += [source.name for source in result.stacked if source.kind != "scans"]
    yield (
        "9a",
        "Candidate predictors",
        f"From {joined(inputs)}. The covariates were not among them.",
    )
    yield "12a", "Use of the data", f"{capitalised(scheme_words(result.scored[0].scheme))}."
    if result.cohort.parcellations:
        features = joined(feature.words for feature in main.features.values())
        yield "12b", "Form of the predictors", f"{capitalised(features)}."
    model = capitalised(main.model.words)
    yield "12c", "Model and tuning", f"{model}. Any tuning was within training sets."
    if target.classes:
        yield "13", "Unequal classes", "Nobody was over- or undersampled to even out the classes."
    output = "Probabilities; the likeliest class is predicted." if target.classes else "A number."
    yield "15", "Output", output
    if result.model is not None and not result.cohort.ledger.has("model_not_saved"):
        yield "22", "The model itself", "The folder model/, which mindprint apply takes."


def _evaluation(result: Application) -> Iterator[Row]:
    model = result.applied
    is_adapted = result.cohort.ledger.has("site_adapted")
    yield "8a", "Outcome", f"{model.target}."
    yield "12f", "Updating", "Each site's offset was taken out." if is_adapted else "None."
    yield (
        "12g",
        "How predictions were made",
        f"By mindprint apply, from a saved {model.name} model.",
    )
