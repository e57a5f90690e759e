"""The quality report of an extraction."""

from collections.abc import Iterator

import pandas as pd

from mindprint.extract.summary import Extraction
from mindprint.report.page import Item, Page, Table, Text, section
from mindprint.report.pages.ledger import ledger_section
from mindprint.report.pages.wording import caution_words, joined, pick
from mindprint.report.region_map import region_map

_MOST_RUNS = 20_000
_WORST_REGIONS = 15
_LEAST_RUNS_CHARTED = 5


def page(extraction: Extraction) -> Page:
    runs = extraction.runs
    headline = f"{(runs['status'] != 'failed').sum():,} of {len(runs):,} runs were extracted."
    if extraction.failures:
        headline += f" {len(extraction.failures)} could not be, and are named below."
    problems = [*map(caution_words, extraction.ledger.cautions()), *extraction.failures]
    listed = Table(runs.drop(columns="file"), "", "runs.tsv", _MOST_RUNS, searchable=True)
    sections = [
        *section("Failures", (Text(problem, is_warning=True) for problem in problems)),
        *section("Motion", _motion(runs)),
        *section("Regions", _coverage(extraction)),
        *section("Runs", listed),
        *ledger_section(extraction.ledger),
    ]
    subtitle = (
        f"{runs['participant_id'].nunique():,} people · {joined(extraction.regions)} · "
        f"denoising: {extraction.settings.denoise}"
    )
    return Page("Extraction quality", subtitle, headline, (), sections)


def _coverage(extraction: Extraction) -> Iterator[Item]:
    for count, (name, regions) in enumerate(extraction.regions.items(), 1):
        own = pick(extraction.coverage, parcellation=name).groupby("region")
        table = own.agg(
            mean_coverage=("coverage", "mean"),
            least_coverage=("coverage", "min"),
            voxels=("voxels", "median"),
            runs_missing=("missing", "sum"),
        )
        if regions.xyz_mm is not None and len(table):
            sizes = table["mean_coverage"].reindex(regions.names).fillna(0).to_numpy()
            caption = f"The regions of {name}, sized by their mean coverage."
            yield region_map(f"regions_{count}", regions.table().assign(size=sizes), caption)
        rows = table.sort_values("mean_coverage").reset_index()
        yield Table(rows, f"Coverage of {name}, the worst first.", "coverage.tsv", _WORST_REGIONS)


def _motion(runs: pd.DataFrame) -> Item | None:
    values = runs["mean_fd"].astype(float).rename("Mean framewise displacement (mm)")
    if values.count() < _LEAST_RUNS_CHARTED:
        return None
    # Imported here, so that a job of one run does not wait for matplotlib.
    from mindprint.plots.charts import histogram
    from mindprint.report.drawing import on_page

    return on_page(histogram(None, values), "motion", "Head motion, one value a run.")
