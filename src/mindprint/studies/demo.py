"""A first result from simulated data, with the data left beside it to try commands on."""

from pathlib import Path

import numpy as np

from mindprint.analyses.decode import decode
from mindprint.analyses.predict import predict
from mindprint.cohort import Cohort
from mindprint.datasets.simulate import PLANTED_EDGES, simulate_cohort, simulate_film
from mindprint.report.files import write_result
from mindprint.report.folder import result_folder
from mindprint.report.records import write_tables


def demo(out: Path) -> str:
    """Returns what was found, beside what was planted."""
    cohort = simulate_cohort()
    audience, events = simulate_film()
    with result_folder(out) as folder:
        prediction = predict(cohort, target="group")
        pages = (
            write_result(prediction, folder),
            write_result(decode(audience, events, by="stage"), folder / "film"),
        )
        write_cohort(cohort, folder / "data" / "rest")
        write_cohort(audience, folder / "data" / "film")
        write_tables({"events": events}, folder / "data" / "film")
    names = cohort.parcellations[0].regions.names
    planted = ", ".join(
        f"{names[first]}–{names[second]}" for first, second in sorted(PLANTED_EDGES)
    )
    top = prediction.attributions.head(len(PLANTED_EDGES))
    found = ", ".join(top["region_a"] + "–" + top["region_b"])
    return (
        f"{pages[0].summary()}\nPlanted connections: {planted}\nRanked first:        "
        f"{found}\n\n{pages[1].summary()}\n"
    )


def write_cohort(cohort: Cohort, folder: Path) -> None:
    """A cohort of one run a person, as `series/` and participants.tsv."""
    (parcellation,) = cohort.parcellations
    (folder / "series").mkdir(parents=True)
    write_tables({"participants": cohort.participants.reset_index()}, folder)
    write_tables({"regions": parcellation.regions.table()}, folder / "series")
    for person, (run,) in zip(cohort.ids, parcellation.runs, strict=True):
        np.save(folder / "series" / f"{person}_timeseries.npy", run.values)
