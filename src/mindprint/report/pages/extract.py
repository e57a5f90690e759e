"""The quality report of an extraction."""

import pandas as pd

from mindprint.extract.summary import Extraction
from mindprint.report.page import Item, Page, Table, Text, section
from mindprint.report.pages.ledger import ledger_section
from mindprint.report.pages.wording import joined, pick
from mindprint.report.region_map import region_map

_MOST_RUNS = 20_000
_WORST_REGIONS = 15
_LEAST_RUNS_CHARTED = 5


def page(extraction: Extraction) -> Page:
    runs = extraction.runs
    headline = f"{(runs['status'] != 'failed').sum():,} of {len(runs):,} runs were extracted."
    if extraction.failures:
        headline += f" {len(extraction.failures)} could not be, and are named below."
    motion = runs["mean_fd"].astype(float).rename("Mean framewise displacement (mm)")
    coverage: list[Item] = []
    for count, (name, regions) in enumerate(extraction.regions.items(), 1):
        own = pick(extraction.coverage, parcellation=name).groupby("region")
        table = own.agg(
            **{
                "mean coverage": ("coverage", "mean"),
                "least coverage": ("coverage", "min"),
                "voxels": ("voxels", "median"),
                "runs missing": ("missing", "sum"),
            }
        )
        if regions.xyz_mm is not None and len(table):
            places = regions.table().assign(
                size=table["mean coverage"].reindex(regions.names).fillna(0).to_numpy()
            )
            coverage.append(
                region_map(
                    f"regions_{count}",
                    places,
                    f"The regions of {name}, sized by their mean coverage.",
                )
            )
        coverage.append(
            Table(
                table.sort_values("mean coverage").reset_index(),
                f"Coverage of {name}, the worst first.",
                "coverage.tsv",
                _WORST_REGIONS,
            )
        )
    problems = [*(f"Note that {c}." for c in extraction.ledger.cautions()), *extraction.failures]
    sections = [
        *section("Failures", [Text(problem, True) for problem in problems]),
        *section(
            "Motion",
            _motion(motion) if motion.count() >= _LEAST_RUNS_CHARTED else None,
        ),
        *section("Regions", coverage),
        *section(
            "Runs", Table(runs.drop(columns="file"), "", "runs.tsv", _MOST_RUNS, searchable=True)
        ),
        *ledger_section(extraction.ledger),
    ]
    subtitle = (
        f"{runs['participant_id'].nunique():,} people · {joined(extraction.regions)} · "
        f"denoising: {extraction.settings.denoise}"
    )
    return Page("Extraction quality", subtitle, headline, (), sections)


def _motion(values: pd.Series) -> Item:
    # Imported here, so that a job of one run does not wait for matplotlib.
    from mindprint.plots.charts import histogram
    from mindprint.report.drawing import on_page

    return on_page(histogram(None, values), "motion", "Head motion, one value a run.")
