"""Which regions and connections a model relied on, and how far to trust that."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.evaluate.verdicts import LEVEL
from mindprint.explain.fingerprints import DOMINANT_SHARE, Explanation
from mindprint.report.figures import charts
from mindprint.report.figures.glass_brain import glass_brain
from mindprint.report.figures.matrices import matrices
from mindprint.report.page import Item, Section, Table, Text, section
from mindprint.report.pages.wording import joined, pick

METHOD_NAMES = {"shap": "SHAP", "lime": "LIME", "ig": "integrated gradients"}
_CITATIONS = {
    "shap": "Lundberg and Lee 2017",
    "lime": "Ribeiro et al. 2016",
    "ig": "Sundararajan et al. 2017",
}
_TOP_REGIONS, _TOP_EDGES, _MOST_PEOPLE = 16, 30, 20_000
_LARGE_ERROR = 0.1


def explanation_sections(
    result: Result, explanations: Sequence[Explanation], classes: np.ndarray | None
) -> list[Section]:
    """`classes` names each sample's true class."""
    if not explanations:
        return []
    if result.answer("above_chance") == "no":
        words = (
            "The model does no better than chance, so no region or connection is presented: a "
            "ranking would rank noise. attributions.tsv holds the values all the same."
        )
        return section("Regions and connections", Text(words))
    main = explanations[0]
    return [
        *section(
            "Regions and connections",
            _cautions(result, main),
            _regions(main, classes),
            _edges(result, main),
        ),
        *section(
            "How far to trust the ranking", _evidence(result, main), _others(explanations[1:])
        ),
    ]


def people_section(result: Result, explanations: Sequence[Explanation]) -> list[Section]:
    """A searchable row for each of the main model's predictions."""
    rows = result.predictions
    if "model" in rows:
        rows = pick(rows, model=rows["model"].iloc[0], scheme=rows["scheme"].iloc[0])
    keys = [name for name in ("participant_id", "event", "run") if name in rows]
    rows = rows[[*keys, *(name for name in ("truth", "prediction", "score") if name in rows)]]
    rows = rows.drop(columns="score") if rows["score"].equals(rows["prediction"]) else rows
    if explanations and result.answer("above_chance") != "no":
        main = explanations[0]
        names, top = (
            np.array(main.feature_index.region_titles()),
            np.argsort(-np.abs(main.regions), axis=1)[:, :3],
        )
        leading = [
            ", ".join(f"{names[r]} {values[r]:+.2g}" for r in own)
            for own, values in zip(top, main.regions, strict=True)
        ]
        explained = result.fingerprints.iloc[: len(leading)][keys].assign(
            **{"leading regions": leading}
        )
        rows = rows.merge(explained.drop_duplicates(keys), how="left", on=keys)
    return section(
        "People",
        Table(
            rows.sort_values(keys, kind="stable"),
            "",
            "predictions.tsv",
            _MOST_PEOPLE,
            searchable=True,
        ),
    )


def explanation_sentence(explanations: Sequence[Explanation]) -> str:
    if not explanations:
        return ""
    methods = dict.fromkeys(
        f"{METHOD_NAMES[one.method]} ({_CITATIONS[one.method]}; {one.route})"
        for one in explanations
    )
    return (
        f"Held-out predictions were attributed by {joined(methods)}, against the training fold's "
        "mean; importance is the median absolute attribution."
    )


def _cautions(result: Result, main: Explanation) -> list[Item]:
    items: list[Item] = [
        Text(
            f"By {METHOD_NAMES[main.method]} ({main.route}) of {main.model}, for held-out people "
            "against the training mean. This shows what the model relies on, which need not be "
            "where the biology is."
        )
    ]
    if result.answer("above_chance") == "untested":
        items.append(
            Text("The model was not tested against chance, so this ranking may be noise.", True)
        )
    if result.answer("beyond_covariates") == "no":
        items.append(
            Text(
                "The brain data add nothing to the covariates, so this ranking may reflect only "
                "those.",
                True,
            )
        )
    if result.answer("new_events") == "no":
        items.append(
            Text(
                "The decoding does not hold for new events, so this ranking is about these "
                "events, not the states.",
                True,
            )
        )
    if (
        max(main.checks.get("additivity_error", 0), main.checks.get("sampling_error", 0))
        > _LARGE_ERROR
    ):
        items.append(Text("These attributions are imprecise: see the checks below.", True))
    return items


def _regions(main: Explanation, classes: np.ndarray | None) -> list[Item]:
    table = main.region_table.assign(name=main.feature_index.region_titles())
    top = table.sort_values("importance", ascending=False).head(_TOP_REGIONS)
    dominant = top["name"][top["share"] > DOMINANT_SHARE]
    above = (
        f"Above 5%: {joined(dominant)}."
        if len(dominant)
        else "No region carries over 5% of the total."
    )
    swarm = pd.DataFrame(main.regions[:, top.index], columns=top["name"])
    hidden = [
        "x",
        "y",
        "z",
        "parcellation",
        *(["p_value"] if table["p_value"].isna().all() else []),
    ]
    caption = (
        "Stability is the share of folds in which a region is among the top tenth. Medians are "
        "signed, for each true class."
    )
    items: list[Item] = [
        charts.bars(
            "region_ranking",
            top.set_index("name")["share"],
            "Share of importance",
            f"The leading regions. {above}",
            DOMINANT_SHARE,
        ),
        charts.beeswarm(
            "beeswarm",
            swarm,
            None if classes is None else classes[main.rows],
            "Each dot is one held-out prediction's attribution to a region.",
        ),
        Table(top.drop(columns=hidden, errors="ignore"), caption),
    ]
    if "network" in table and table["network"].nunique() > 1:
        shares = (
            table.groupby("network")["share"]
            .agg(regions="size", share="sum")
            .sort_values("share", ascending=False)
        )
        items.append(Table(shares.reset_index(), "Importance by network."))
    return items


def _edges(result: Result, main: Explanation) -> list[Item]:
    regions, edges = main.region_table.assign(size=main.region_table["importance"]), main.edge_table
    has_places = "x" in regions and regions["x"].notna().all()
    if edges is None:
        return (
            [glass_brain("brain", regions, None, "Regions, sized by their importance.")]
            if has_places
            else []
        )
    top = edges.sort_values("importance", ascending=False).head(_TOP_EDGES)
    shown = top.drop(
        columns=["first", "second", *(["p_value"] if top["p_value"].isna().all() else [])]
    )
    caption, signs, colours = "The leading connections.", np.ones(len(top)), ""
    if top["p_value"].notna().any():
        caption += (
            " p-values test the edge itself against shuffled labels, corrected over all "
            f"{len(edges):,} edges; {(edges['p_value'] <= LEVEL).sum()} pass at 0.05."
        )
    weights = result.tables.get("weights")
    if weights is not None and weights["output"].nunique() == 1:
        shown = shown.merge(
            weights.drop(columns="output"), on=["region_a", "region_b", "parcellation"], how="left"
        )
        signs = np.where(shown["pattern"] < 0, -1, 1)
        colours = (
            f" Orange ones are stronger with {weights['output'].iloc[0]}, and blue ones weaker."
        )
        caption += (
            " A weight says how the model uses an edge, which may be to cancel noise in others. "
            "The pattern (Haufe et al. 2014) says how the edge itself moves with the "
            "prediction: read that one for biology."
        )
    items: list[Item] = []
    if has_places:
        drawn = top.assign(value=top["importance"] * signs).head(max(6, len(edges) // 20))
        items.append(
            glass_brain(
                "brain", regions, drawn, f"The {len(drawn)} most important connections.{colours}"
            )
        )
    for count, (name, own) in enumerate(edges.groupby("parcellation", sort=False), 1):
        panel = {str(name): own.assign(value=own["importance"])}
        items.append(
            matrices(
                f"edge_matrix_{count}",
                pick(regions, parcellation=name),
                panel,
                "Importance",
                "The importance of every connection.",
            )
        )
    return [*items, Table(shown, caption)]


def _evidence(result: Result, main: Explanation) -> list[Item]:
    caption = (
        "Replacing each person's leading regions by the training mean should move the output "
        "sooner than replacing random ones."
    )
    titles = ("Share of regions deleted", "Mean change in output")
    checks = (
        "Additivity error: how far attributions miss the output that they explain, relative to "
        "it. Sampling error: the largest standard error of an importance, relative to the "
        "largest importance. Local fit: LIME's median R²."
    )
    items: list[Item] = [
        charts.lines(
            "deletion", main.deletion, "share_deleted", ["ranked", "random"], titles, caption
        ),
        Table(
            result.explanation_checks.rename(columns=lambda name: name.replace("_", " ")), checks
        ),
    ]
    if "method_agreement" in result.tables:
        items.append(
            Table(result.method_agreement, "Agreement between the methods' rankings of regions.")
        )
    return items


def _others(explanations: Sequence[Explanation]) -> list[Item]:
    items: list[Item] = []
    for count, one in enumerate(explanations, 2):
        shares = pd.Series(
            one.region_table["share"].to_numpy(),
            pd.Index(one.feature_index.region_titles(), name="name"),
            name="share",
        )
        caption = f"The leading regions by {METHOD_NAMES[one.method]} of {one.model}."
        items.append(
            charts.bars(
                f"region_ranking_{count}",
                shares.nlargest(_TOP_REGIONS),
                "Share of importance",
                caption,
                DOMINANT_SHARE,
            )
        )
    return items
