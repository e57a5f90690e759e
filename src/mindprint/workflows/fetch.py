"""`fetch`: the two public data sets, as folders that every command reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Regions
from mindprint.datasets import abide, partly_cloudy
from mindprint.datasets.downloads import download, downloading
from mindprint.errors import InputError, choose
from mindprint.extract.derivative import own_record, write_record, write_table
from mindprint.extract.pipeline import extract
from mindprint.extract.region_sources import from_image
from mindprint.extract.settings import ExtractSettings
from mindprint.extract.summary import Extraction
from mindprint.read.cohort import load
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids
from mindprint.read.tables.values import read_table
from mindprint.runtime.atomic import replacing

ABIDE_URL = "https://s3.amazonaws.com/fcp-indi/data/Projects/ABIDE_Initiative"
PIXAR_URL = "https://s3.amazonaws.com/openneuro.org/ds000228"
_CREDIT = {
    "abide": "CC BY-NC-SA. Cite Di Martino et al. (2014) and Craddock et al. (2013).",
    "pixar": "PDDL. Cite Richardson et al. (2018).",
}
_PIXAR_REGIONS = ("aal116", "basc064", "tom-pain-12")
_OUTPUTS = {
    "abide": ("participants.tsv", "cc200", "ho", "tom-dmn-16"),
    "pixar": ("participants.tsv", "motion.tsv", *partly_cloudy.event_tables(), *_PIXAR_REGIONS),
}


@dataclass
class Fetched:
    """`folders` maps each folder of series to its number of people; `notes` say who is missing."""

    credit: str
    folders: dict[Path, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def fetch(
    name: Literal["abide", "pixar"],
    out: Path,
    *,
    people: int | None = None,
    images: bool = False,
    mirror: str | None = None,
) -> Fetched:
    """Download a data set into nilearn's data folder, and lay it out in `out`.

    `people` takes only that many. `images` adds ABIDE's images, for the 16 spheres; Partly Cloudy
    always comes as images. `mirror` stands in for ABIDE_URL or PIXAR_URL.
    """
    dataset = choose("data set", name, _OUTPUTS)
    out = Path(out)
    if people is not None and people < 1:
        raise InputError(f"Cannot fetch {people} people. Give a number from 1, or none for all.")
    record = out / f"{dataset}.json"
    own_record(record, *(out / output for output in _OUTPUTS[dataset]))
    write_record({"Name": dataset, "License": _CREDIT[dataset]}, record)
    fetched = Fetched(_CREDIT[dataset])
    if dataset == "abide":
        _fetch_abide(out, people, images, mirror or ABIDE_URL, fetched)
    else:
        _fetch_pixar(out, people, mirror or PIXAR_URL, fetched)
    return fetched


def _fetch_abide(out: Path, people: int | None, images: bool, url: str, fetched: Fetched) -> None:
    from nilearn.datasets import fetch_abide_pcp, get_data_dirs

    with downloading("ABIDE"):
        phenotypes = fetch_abide_pcp(derivatives=[], url=url, verbose=0).phenotypic
        # The table is in order of site and diagnosis, so its first rows would be all alike.
        spaced = np.linspace(0, len(phenotypes) - 1, people or len(phenotypes))
        phenotypes = phenotypes.iloc[np.unique(spaced.astype(int))]
        table = abide.tidy_participants(phenotypes)
        wanted = ["rois_cc200", "rois_ho"]
        if images:
            wanted.append("func_preproc")
        fetch_abide_pcp(derivatives=wanted, url=url, SUB_ID=phenotypes["SUB_ID"].tolist())
    cache = next(path for top in get_data_dirs() if (path := Path(top, "ABIDE_pcp")).is_dir())
    scans = cache / "cpac" / "nofilt_noglobal"
    ids = dict(zip(phenotypes["FILE_ID"], table["participant_id"], strict=True))
    for atlas in ("cc200", "ho"):
        # nilearn's arrays have lost their region labels, so its files are read again.
        cohort = load([scans], atlas=atlas)
        regions = _abide_regions(atlas, cohort.parcellations[0].regions, url, cache)
        _write_cohort(cohort, regions, ids, out / atlas, fetched)
    if images:
        settings = ExtractSettings(
            regions=("tom-dmn-16",), participant_label=(*ids,), denoise="none"
        )
        _extract_into(out, scans, settings, ids, fetched)
    write_table(table, out / "participants.tsv")


def _abide_regions(atlas: str, found: Regions, url: str, cache: Path) -> Regions:
    """The series' own labels, with centres from the atlas image."""

    def resource(name: str) -> Path:
        return download(f"{url}/Resources/{name}", cache / name)

    drawn = from_image(atlas, resource(f"{atlas}_roi_atlas.nii.gz"), None, Reading())
    names = {}
    if atlas == "ho":
        text = resource("ho_labels.csv").read_text(encoding="utf-8")
        names = dict(re.findall(r'^(\d+),\s*"?([^"\n]*[^"\s])', text, re.MULTILINE))
    with downloading(f"the regions of {atlas}"):
        regions = drawn.regions.take([drawn.regions.labels.index(label) for label in found.labels])
    shown = [names.get(label, f"{atlas.upper()}_{label:0>3}") for label in found.labels]
    return Regions(found.labels, tuple(shown), regions.xyz_mm)


def _fetch_pixar(out: Path, people: int | None, url: str, fetched: Fetched) -> None:
    from nilearn.datasets import fetch_development_fmri

    with downloading("the Partly Cloudy images"):
        data = fetch_development_fmri(people, reduce_confounds=False)
    scans = Path(data.func[0]).parent
    # nilearn's copy of the table lacks the false-belief scores.
    table = read_table(download(f"{url}/participants.tsv", scans / "ds000228_participants.tsv"))
    ids = {person: person for person in data.phenotypic["participant_id"]}
    settings = ExtractSettings(
        regions=_PIXAR_REGIONS,
        participant_label=(*ids,),
        denoise="basic",
        standardise=True,
        tr=partly_cloudy.TR_S,
    )
    runs = _extract_into(out, scans, settings, ids, fetched).runs
    for folder in fetched.folders:
        write_record({"RepetitionTime": partly_cloudy.TR_S}, folder / "timeseries.json")
    tables: dict[str, pd.DataFrame] = {
        "participants.tsv": table[table["participant_id"].isin(ids)],
        "motion.tsv": runs[["participant_id", "mean_fd"]],
    }
    for file, content in (tables | partly_cloudy.event_tables()).items():
        write_table(content, out / file)


def _extract_into(
    out: Path, scans: Path, settings: ExtractSettings, ids: Mapping[str, str], fetched: Fetched
) -> Extraction:
    extracted = out / ".extracted"
    extraction = extract(scans, extracted, settings)
    fetched.failures += extraction.failures
    if len(extraction.failures) < len(extraction.runs):
        for choice, (name, regions) in zip(
            settings.regions, extraction.regions.items(), strict=True
        ):
            _write_cohort(load([extracted], atlas=name), regions, ids, out / choice, fetched)
    return extraction


def _write_cohort(
    cohort: Cohort, regions: Regions, ids: Mapping[str, str], folder: Path, fetched: Fetched
) -> None:
    """An array per person, under the id that `ids` gives them, and the regions."""
    runs = dict(zip(cohort.ids, cohort.parcellations[0].runs, strict=True))
    spelling = match_ids(ids, runs, folder)
    write_table(regions.table(), folder / "regions.tsv")
    for person, renamed in ids.items():
        if person not in spelling:
            fetched.notes.append(f"{renamed} has no usable run, and is left out of {folder}.")
            continue
        with replacing(folder / f"{renamed}_timeseries.npy") as partial:
            np.save(partial, runs[spelling[person]][0].values)
    fetched.folders[folder] = len(spelling)
