"""Finding the runs in an fMRIPrep folder, or in a plain folder of images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mindprint.cohort import Ledger
from mindprint.errors import InputError, listing
from mindprint.extract.region_shapes import DenseLabels
from mindprint.extract.region_sources import RegionSource
from mindprint.extract.settings import ExtractSettings
from mindprint.read.bids import (
    Neighbours,
    applies,
    ending_in,
    entities,
    read_json,
    same_value,
    split_name,
    walk,
)
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids
from mindprint.read.series.discovery import narrowed, one_per_run, preferring, selected
from mindprint.read.series.naming import Named, name_files
from mindprint.read.series.records import Companions

_ADULT_MNI = re.compile(r"MNI(152\w*|305|Colin27)?|ICBM\w*|IXI549Space|template", re.IGNORECASE)
_PREPROCESSED = re.compile(r"desc-preproc_bold\.|_bold_space-[^_]+_preproc\.")
_AROMA = re.compile("smoothAROMAnonaggr")
_NOT_BOLD = re.compile(
    r"mask$|(^|_)(T1w|T2w|dseg|probseg|boldref|sbref|dwi|epi|fieldmap|phasediff|magnitude\d?|mean|"
    r"atlas|components|boldmap|statmap|reho|f?alff)$|part-phase",
    re.IGNORECASE,
)
_MASK_NAMES = (
    (r"desc-[^_]+_bold$", "desc-brain_mask"),
    (r"(variant-[^_]+_)?preproc$", "brainmask"),
    (r"func_preproc$", "func_mask"),
    (r"(?<=_)bold$", "desc-brain_mask"),
    (r"(_bold)?$", "_mask"),
)
_CONFOUNDS = r"(desc-confounds_(timeseries|regressors)|bold_confounds)\.tsv"
_REDUCED_CONFOUNDS = r"desc-reducedConfounds_regressors\.tsv"


@dataclass(frozen=True)
class BoldRun:
    """An image and what lies beside it. `confounds` lists every file that could be its own."""

    scan: Named
    mask: Path | None
    confounds: tuple[Path, ...]
    companions: Companions

    @property
    def person(self) -> str:
        return "sub-" + re.sub(r"^sub-|[^\w+]|_", "", self.scan.person)

    @property
    def name(self) -> str:
        """The run's entities in BIDS order, as in "ses-1_task-rest_run-2"."""
        parts = self.scan.run.split("_")
        if task := self.scan.entities.get("task"):
            parts.insert(1 if "ses" in self.scan.entities else 0, f"task-{task}")
        return "_".join(filter(None, parts))

    @property
    def is_fmriprep(self) -> bool:
        return bool(_PREPROCESSED.search(self.scan.path.name) or _AROMA.search(self.scan.path.name))


def find_runs(
    source: Path, sources: Sequence[RegionSource], settings: ExtractSettings, ledger: Ledger
) -> list[BoldRun]:
    files = walk(source)
    dense = isinstance(sources[0].shape, DenseLabels)
    extensions = [".dtseries.nii"] if dense else [".nii.gz", ".nii"]
    own_regions = {Path(choice).name for choice in settings.regions}
    images = [
        path
        for path in files
        if (parts := split_name(path.name))[1] in extensions
        and not _NOT_BOLD.search(parts[0])
        and path.name not in own_regions
        and "anat" not in path.parts[len(source.parts) :]
        and bool(_AROMA.search(path.name)) == (settings.denoise == "aroma")
    ]
    images = [path for path in images if _PREPROCESSED.search(path.name)] or images
    if not images:
        kind = "ICA-AROMA" if settings.denoise == "aroma" else "BOLD"
        raise InputError(
            f"Found no {kind} images ({listing(extensions)}) in {source}. fMRIPrep writes them "
            "only at --level full, and CIFTI series need a dlabel as --regions."
        )
    scans = name_files(images, source)
    if settings.select:
        scans = selected(scans, source, settings.select)
    if settings.participant_label:
        scans = _of_the_people(scans, source, settings.participant_label)
    if settings.session:
        scans = _of_the_sessions(scans, source, settings.session)
    scans = narrowed(scans, source, "task", settings.task, "--task")
    scans = preferring(scans, lambda s: "echo" not in s.entities, "a single echo", ledger)
    in_space = scans if dense else _in_the_regions_space(scans, source, sources, settings, ledger)
    for person in sorted({s.person for s in scans} - {s.person for s in in_space}):
        reason = "no image in the chosen space"
        ledger.add("left out", reason, code="no_chosen_file", participant_id=person)
    near = Neighbours(files)
    known = set(files)
    runs = []
    for task in sorted({scan.entities.get("task", "") for scan in in_space}):
        own = [scan for scan in in_space if scan.entities.get("task", "") == task]
        own = one_per_run(own, source, extensions, settings.select, ledger)
        runs += [_gather(scan, near, known) for scan in own]
    if len({(run.person, run.name) for run in runs}) < len(runs):
        raise InputError(f"Ids in {source} differ only in punctuation. Name the files as in BIDS.")
    return sorted(runs, key=lambda run: (run.person, run.name))


def _of_the_people(scans: list[Named], source: Path, labels: Sequence[str]) -> list[Named]:
    people = sorted({scan.person for scan in scans})
    spelling = match_ids(labels, people, "--participant-label")
    if absent := [label for label in labels if label not in spelling]:
        raise InputError(f"{source} has no images of {listing(absent)}, only {listing(people)}.")
    wanted = set(spelling.values())
    return [scan for scan in scans if scan.person in wanted]


def _of_the_sessions(scans: list[Named], source: Path, sessions: Sequence[str]) -> list[Named]:
    """One person need not have them all, but must have one."""
    present = {scan.entities.get("ses", "") for scan in scans}
    had = [s for s in sessions if any(same_value(own, s, "ses") for own in present if own)]
    chosen = (narrowed(scans, source, "ses", session, "--session") for session in had or sessions)
    return list({scan.path: scan for own in chosen for scan in own}.values())


def _in_the_regions_space(
    scans: list[Named],
    source: Path,
    sources: Sequence[RegionSource],
    settings: ExtractSettings,
    ledger: Ledger,
) -> list[Named]:
    """Coordinates mean nothing in a child's template or in a person's own space."""
    description = source / "dataset_description.json"
    described = read_json(description, Reading()) if description.exists() else None
    raw = described is not None and described.get("DatasetType", "raw") == "raw"

    def space_of(scan: Named) -> str:
        native = raw or _PREPROCESSED.search(scan.path.name)
        return scan.entities.get("space", "native" if native else "MNI")

    def holds(space: str) -> bool:
        return all(
            space == own.space
            or (_ADULT_MNI.fullmatch(space) and _ADULT_MNI.fullmatch(own.space or "MNI"))
            for own in sources
        )

    if settings.space:
        space, *modifiers = re.split("[:_]", settings.space)
        scans = narrowed(scans, source, "space", space, "--space")
        for key, _, value in (modifier.partition("-") for modifier in modifiers):
            scans = narrowed(scans, source, key, value, f"--space {space}:{key}")
    usable = [scan for scan in scans if holds(space_of(scan))]
    if not usable:
        raise InputError(
            f"The images in {source} are in {listing(sorted(set(map(space_of, scans))))} space, "
            f"where regions drawn in {listing({own.space or 'adult MNI' for own in sources})} "
            "space do not hold. Rerun fMRIPrep with --output-spaces MNI152NLin2009cAsym, or give "
            "regions drawn in the images' space, and name it with --regions-space."
        )
    choices = {
        f"{space_of(scan)}:res-{scan.entities['res']}" if "res" in scan.entities else space_of(scan)
        for scan in usable
    }
    if len(choices) > 1:
        usable_plain = [scan for scan in usable if "res" not in scan.entities]
        if not (settings.space and usable_plain):
            raise InputError(f"{source} holds {listing(sorted(choices))}. Choose one with --space.")
        usable = usable_plain
    if any("space" not in scan.entities for scan in usable):
        reason = f"the file names give no space; taken to be {space_of(usable[0])}"
        ledger.add("noted", reason, code="space_assumed")
    return usable


def _gather(scan: Named, near: Neighbours, files: set[Path]) -> BoldRun:
    path = scan.path
    stem = split_name(path.name)[0]
    masks = [
        path.with_name(re.sub(ending, mask, stem, count=1) + extension)
        for ending, mask in _MASK_NAMES
        for extension in (".nii.gz", ".nii")
        if re.search(ending, stem) and scan.extension != ".dtseries.nii"
    ]
    others = near.companions(path)
    found = ending_in(others, _CONFOUNDS) or ending_in(others, _REDUCED_CONFOUNDS)
    own = entities(path.name)
    fitting = [c for c in found if applies(entities(c.name), own | {"desc": "confounds"})]
    mask = next((mask for mask in masks if mask in files), None)
    return BoldRun(scan, mask, tuple(fitting or found), Companions.of(path, near))
