"""What a file's path says: whose scan it is, which run, and of what kind."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mindprint.errors import InputError, choose
from mindprint.read.bids import RUN_KEYS, entities, inherited, rest_of_id, run_name, split_name
from mindprint.read.ids import unpadded
from mindprint.read.series.free_names import find_ids, without_runs

# Pipelines that do not use BIDS names. `suffix` keeps a pipeline's different products apart.
_PIPELINE_NAMES = {
    "ABIDE": r"(?P<person>.+)_rois_(?P<atlas>[A-Za-z0-9]+)",
    "ABIDE images": r"(?P<person>.+_\d{7})_(?P<suffix>func_[a-z]+)",
    "Athena": r"(?P<suffix>sf?nwmrda)(?P<person>\d+)_session_(?P<ses>\d+)_rest_(?P<run>\d+)"
    r"(_(?P<atlas>[^_]+)_TCs)?",
    "CONN": r"(?P<suffix>(results)?ROI)_(?P<person>Subject\d+)_(?P<task>(Condition|Session)\d+)",
    "DPABI": r"(?P<suffix>ROISignals|ROICorrelation_FisherZ|ROICorrelation)_(?P<person>.+)",
    "HCP": r"((?P<person>.+?)[_.])?[rt]fMRI_(?P<task>[A-Z]+)(?P<run>\d)?(_(?P<acq>7T))?"
    r"(_(?P<dir>LR|RL|AP|PA))?([_.](?P<suffix>.*))?",
    "UK Biobank": r"(?P<person>\d+)_(?P<suffix>2575[0-3])_(?P<ses>\d)_\d",
}
# The multiples of Fisher z in UK Biobank's fields, from its pipeline.
_BIOBANK_SCALES = {"25750": 10.6484, "25751": 19.7177, "25752": 10.6707, "25753": 18.8310}
# FSLNets multiplies Fisher z by a factor that it does not store. One fixed divisor, near UK
# Biobank's, keeps the edges in proportion and keeps cohorts comparable.
Z_STATISTIC_SCALE = 20
_MATRIX = re.compile(
    r"relmat|conmat|matri(x|ces)|correlation|connectome|netmat|resultsROI|\.pconn", re.IGNORECASE
)
_FISHER = re.compile(r"fisher|[-_]z[_.]", re.IGNORECASE)
_NOT_FISHER = re.compile(
    r"(no[nt]?|un|pre|before|without)[-_]?fisher|fisherz?[-_]?(no|false|off)(?![a-z])",
    re.IGNORECASE,
)
_DATE = r"(?:19|20)\d\d-?(?:0[1-9]|1[0-2])-?(?:0[1-9]|[12]\d|3[01])"
RUN_AFTER_ID = re.compile(r"(.*\d[A-Za-z]*)[-_.]0?(\d)")
_FIELDS = {
    "participant": "person",
    "session": "ses",
    "run": "run",
    "task": "task",
    "atlas": "atlas",
}


@dataclass(frozen=True)
class Named:
    """A file with its person and entities. `convention` is "" where the name follows none."""

    path: Path
    person: str
    entities: dict[str, str]
    convention: str = ""

    @property
    def run(self) -> str:
        return run_name(self.entities)

    @cached_property
    def extension(self) -> str:
        return split_name(self.path.name)[1]

    @property
    def says_matrix(self) -> bool:
        is_biobank = self.convention == "UK Biobank"
        return is_biobank or bool(_MATRIX.search(self.entities["suffix"] + self.extension))

    @property
    def says_z(self) -> bool:
        return bool(_FISHER.search(self.path.name) and not _NOT_FISHER.search(self.path.name))

    @property
    def z_scale(self) -> float | None:
        """The values' ratio to Fisher z, where the name is that of z statistics."""
        if self.convention == "UK Biobank":
            return _BIOBANK_SCALES[self.entities["suffix"]]
        return Z_STATISTIC_SCALE if re.search(r"netmats\d?\.", self.path.name) else None

    @property
    def says_time_in_rows(self) -> bool:
        by_pipeline = "atlas" in self.entities and self.extension in (".tsv", ".1d")
        return (by_pipeline and self.convention != "--names") or self.convention == "DPABI"

    @property
    def product(self) -> tuple[str, ...]:
        """The parts of the name that say how the scan was processed."""
        # XCP-D's CIFTI copy of a table has a density in its name, and calls a matrix a boldmap.
        apart = {"sub", "cohort", "suffix", "den", *RUN_KEYS}
        pairs = [f"{key}-{value}" for key, value in self.entities.items() if key not in apart]
        words = self.entities["suffix"].replace("boldmap", "relmat").split("_")
        return (*pairs, *filter(None, words))


def name_files(paths: Sequence[Path], root: Path, listed: Collection[str] = ()) -> list[Named]:
    """Read each name by BIDS or a pipeline's convention, or else by comparing it with the others.

    `listed` are the ids in the participants tables, which settle where in a name the id is.
    """
    depth = len(root.parts)
    named = {path: _by_convention(path, (root.name, *path.parts[depth:-1])) for path in paths}
    free = [path for path, found in named.items() if found is None]
    parts = [(path.parts[depth:-1], split_name(path.name)[0]) for path in free]
    for path, (person, found) in zip(free, find_ids(parts, listed), strict=True):
        named[path] = Named(path, person, inherited([root.name]) | found)
    keys = set(map(unpadded, listed))
    scans = _with_dates([_with_bare_id(scan, keys) for scan in named.values() if scan], keys)
    _refuse_misfiled(scans)
    # DPABI keeps its first session in Results, and later ones in S2_Results, S3_Results...
    if any(scan.convention == "DPABI" and "ses" in scan.entities for scan in scans):
        first = {"ses": "1"}
        return [
            replace(s, entities=first | s.entities) if "Results" in s.path.parts else s
            for s in scans
        ]
    return scans


def _with_bare_id(scan: Named, listed: set[str]) -> Named:
    """Without the run or visit that a lab has put after the id, unless a table lists it so."""
    if unpadded(scan.person) in listed:
        return scan
    found, _, person = without_runs([], scan.person)
    if visit := re.fullmatch(r"(.+)_(V\d)_MR", person):
        person = visit[1]
        found["ses"] = visit[2]
    run = RUN_AFTER_ID.fullmatch(person)
    if not (run and unpadded(run[1]) in listed):
        run = re.fullmatch(r"(.+)_rest_(\d)", person)
    if run:
        person = run[1]
        found["run"] = run[2]
    if not re.search(r"\d", person):
        return scan
    return replace(scan, person=person, entities=found | scan.entities)


def _with_dates(scans: list[Named], listed: set[str]) -> list[Named]:
    """A date after the id is a session, if someone has two. An id may itself be a date."""
    dated = []
    dates: dict[str, set[str]] = {}
    for scan in scans:
        cut = re.fullmatch(rf"(.*\d.*)[-_.]{_DATE}", scan.person)
        person = cut[1] if cut and unpadded(scan.person) not in listed else scan.person
        after_id = scan.path.as_posix().partition(person)[2]
        date = re.search(rf"(?<!\d){_DATE}(?!\d)", f"{after_id} {scan.entities['suffix']}")
        if date and "ses" not in scan.entities:
            suffix = scan.entities["suffix"].replace(date[0], "").strip("_-. ")
            found = scan.entities | {"ses": date[0].replace("-", ""), "suffix": suffix}
            dates.setdefault(person, set()).add(date[0])
            scan = replace(scan, person=person, entities=found)
        dated.append(scan)
    return dated if any(len(own) > 1 for own in dates.values()) else scans


def _refuse_misfiled(scans: Sequence[Named]) -> None:
    people = {scan.person for scan in scans}
    for scan in scans:
        folder = f"sub-{inherited(scan.path.parts[-4:-1]).get('sub')}"
        if folder != scan.person and folder in people:
            raise InputError(
                f"{scan.path} is named after {scan.person}, but lies in the folder of {folder}. "
                "Rename it or move it, so that it is clear whose scan it is."
            )


def name_by_pattern(paths: Sequence[Path], root: Path, pattern: str) -> list[Named]:
    """The files whose path ends like the user's pattern, such as "{participant}_{task}_*"."""
    pieces = []
    for piece in re.split(r"(\{\w*\}|\*)", pattern):
        if piece.startswith("{"):
            key = _FIELDS[choose("field of --names", piece[1:-1], _FIELDS)]
            pieces.append(f"(?P<{key}>[^/]+?)")
        else:
            pieces.append("([^/]*?)" if piece == "*" else re.escape(piece))
    fields = [piece for piece in pieces if piece.startswith("(?P")]
    if not any("<person>" in field for field in fields) or len(set(fields)) < len(fields):
        raise InputError(f"--names {pattern} needs {{participant}}, and each field at most once.")
    expression = re.compile("(?:.*/)?" + "".join(pieces))
    scans = []
    for path in paths:
        whole = path.relative_to(root).as_posix()
        stem = whole[: len(whole) - len(split_name(path.name)[1])]
        if match := expression.fullmatch(stem) or expression.fullmatch(whole):
            # Only the id keeps its punctuation: the others become parts of a run's name.
            found = {key: re.sub(r"[\W_]", "", text) for key, text in match.groupdict().items()}
            found["person"] = match["person"]
            starred = [
                text
                for i, text in enumerate(match.groups(), 1)
                if i not in expression.groupindex.values()
            ]
            found["suffix"] = "_".join(starred)
            scans.append(Named(path, found.pop("person"), found, "--names"))
    if paths and not scans:
        example = paths[0].relative_to(root)
        raise InputError(f"No file in {root} is named like --names {pattern}. It has {example}.")
    return scans


def _by_convention(path: Path, folders: Sequence[str]) -> Named | None:
    stem = split_name(path.name)[0]
    above = inherited(folders)
    for convention, pattern in _PIPELINE_NAMES.items():
        if not (match := re.fullmatch(pattern, stem)):
            continue
        found = {"suffix": ""} | {key: text for key, text in match.groupdict().items() if text}
        person = found.pop("person", "") or _hcp_person(path)
        own = entities(f"{person}.x")
        if "sub" in (above | own) and (convention == "HCP" or "sub" in own):
            person = "sub-" + (above | own)["sub"]
        if visit := re.search(r"(?:^|/)S(\d+)_Results/", path.as_posix()):
            found["ses"] = visit[1]
        if person:
            runs = {key: own[key] for key in RUN_KEYS if key in own}
            return Named(path, person, above | runs | found, convention)
    found = above | entities(path.name)
    if "sub" not in found:
        return None
    rest = rest_of_id(stem)
    person = f"sub-{found['sub']}{rest}"
    suffix = found["suffix"].removeprefix(rest[1:])
    runs, _, suffix = without_runs(folders[1:], f"0_{suffix}")
    found = runs | found | {"suffix": suffix[1:].strip("_")}
    if "seg" in found:
        found["atlas"] = found.pop("seg")
    return Named(path, person, found, "BIDS")


def _hcp_person(path: Path) -> str:
    """HCP names a person only in the folder above MNINonLinear."""
    parts = path.absolute().parts
    return parts[parts.index("MNINonLinear") - 1] if "MNINonLinear" in parts else ""
