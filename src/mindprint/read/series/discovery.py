"""Choosing, among a folder's files, one product of one pipeline: a file per person and run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from mindprint.cohort import Ledger
from mindprint.errors import InputError, listing
from mindprint.read.bids import same_value, split_name
from mindprint.read.series.conn import WHOLE_SERIES
from mindprint.read.series.content import MATRIX_KINDS, InputKind
from mindprint.read.series.formats import FORMATS
from mindprint.read.series.matlab import read_variables
from mindprint.read.series.naming import RUN_AFTER_ID, Named, name_by_pattern, name_files

_BY_PRODUCTS = re.compile(
    r"(^|_)(regions|participants|events|confounds|regressors|motion|outliers|design|dseg|scans|"
    r"sessions|reho|alff|qc|quality|physio|stim|mixing|xfm|ledger|coverage|runs|subjectIDs)$|"
    r"^(readme|license|changes|citation|phenotypic|ROI_OrderKey|ROI_CenterOfMass|"
    r"(DATA|COV|COND|REST)_Subject\d)|stat-(reho|alff|coverage)|desc-(covariance|confounds)_",
    re.IGNORECASE,
)
_SAYS_SERIES = re.compile("timeseries$")
_MOST_SHOWN = 12


@dataclass(frozen=True)
class Wanted:
    """The user's answers to "which files, and what is in them?": the keywords of `load`.

    Among several DATA, only some may name an atlas, unless it `atlas_is_required`.
    `region_counts` are the sizes of a saved model's parcellations.
    """

    atlas: str | None = None
    task: str | None = None
    session: str | None = None
    select: str | None = None
    names: str | None = None
    kind: InputKind = "auto"
    variable: str | None = None
    triangle: str | None = None
    atlas_is_required: bool = False
    region_counts: Sequence[int] = ()


def find_scans(
    root: Path,
    files: Sequence[Path],
    tables: Collection[Path],
    listed: Collection[str],
    wanted: Wanted,
    ledger: Ledger,
) -> list[Named]:
    """The files to read. The participants `tables` may lie among them, and have `listed` ids."""
    scans = _candidates(root, files, tables, listed, wanted.names, ledger)

    def prefer(is_better: Callable[[Named], object], others_are: str) -> None:
        nonlocal scans
        scans = preferring(scans, is_better, others_are, ledger)

    if wanted.select:
        scans = selected(scans, root, wanted.select)
    if sum(bool(scan.convention) for scan in scans) > 1 or len(scans) < 4:
        prefer(lambda scan: scan.convention, "not named like the scans")
    if sum(bool(re.search(r"\d", scan.person)) for scan in scans) > len(scans) / 2:
        prefer(lambda s: s.convention or re.search(r"\d", s.person), "not named like the scans")
    prefer(lambda scan: not scan.path.parent.name.endswith("Covs"), "DPABI's nuisance signals")
    people = {scan.person for scan in scans}
    if not (listed or wanted.names):
        _refuse_possible_runs(people, root)
    if wanted.session and any(_offers(scan, "ses", wanted.session) for scan in scans):
        scans = narrowed(scans, root, "ses", wanted.session, "--session")
    if wanted.atlas_is_required or any(_offers(scan, "atlas", wanted.atlas) for scan in scans):
        scans = narrowed(scans, root, "atlas", wanted.atlas, "--atlas", only_one=True)
    another_form = "another form of the same scans"
    prefer(lambda scan: scan.says_matrix == (wanted.kind in MATRIX_KINDS), another_form)
    if wanted.kind in MATRIX_KINDS or all(scan.says_matrix for scan in scans):
        prefer(lambda scan: scan.says_z == (wanted.kind == "z"), another_form)
    timed = {scan.person for scan in scans if _SAYS_SERIES.search(scan.entities["suffix"])}
    prefer(
        lambda s: s.convention != "BIDS" or s.person not in timed or "timeseries" in s.path.name,
        "not a series",
    )
    if wanted.task is None:
        prefer(lambda s: s.entities.get("task") == WHOLE_SERIES, "part of a whole series")
    task = wanted.task and _conn_condition(scans, root, wanted.task)
    scans = narrowed(scans, root, "task", task, "--task", only_one=True)
    prefer(lambda scan: not re.search(r"desc-\d+volumes", scan.path.name), "a shortened copy")
    scans = one_per_run(scans, root, list(FORMATS), wanted.select, ledger)
    for person in sorted(people - {scan.person for scan in scans}):
        reason = "has no file of the chosen session, task or kind"
        ledger.add("left out", reason, code="no_chosen_file", participant_id=person)
    return scans


def _candidates(
    root: Path,
    files: Sequence[Path],
    tables: Collection[Path],
    listed: Collection[str],
    pattern: str | None,
    ledger: Ledger,
) -> list[Named]:
    names = {table.name for table in tables}
    readable = [
        path
        for path in files
        if (parts := split_name(path.name))[1] in FORMATS
        and not _BY_PRODUCTS.search(parts[0])
        and not (path.name in names and any(map(path.samefile, tables)))
    ]
    if not readable:
        has_images = any(path.name.endswith((".nii", ".nii.gz")) for path in files)
        hint = " It holds images: turn them into series with `mindprint extract`."
        found = f"Found no series or matrices ({listing(FORMATS)}) in {root}."
        raise InputError(found + hint if has_images else found)
    if pattern is None:
        return name_files(readable, root, listed)
    scans = name_by_pattern(readable, root, pattern)
    if others := sorted(set(readable) - {scan.path for scan in scans}):
        reason = f"not named like {pattern}: {listing((path.name for path in others), 3)}"
        ledger.add("left out", reason, code="other_file")
    return scans


def _refuse_possible_runs(people: set[str], root: Path) -> None:
    """P01_2 may be a second run or a second twin, and only a table or the user can say."""
    cuts = [cut for person in sorted(people) if (cut := RUN_AFTER_ID.fullmatch(person))]
    uses = Counter(cut[1] for cut in cuts)
    if len(cuts) == len(people) and 1 < max(uses.values()) <= len(uses):
        separator = cuts[0].string[cuts[0].end(1)]
        raise InputError(
            f"{root} holds {listing((cut[0] for cut in cuts), 3)}, which may be people or runs. "
            "Give --participants, or spell the names out: as in --names "
            f'"{{participant}}{separator}{{run}}" for runs, or '
            '--names "{participant}" for people.'
        )


def _conn_condition(scans: Sequence[Named], root: Path, task: str) -> str:
    """CONN numbers its conditions in the files' names, and keeps their names inside."""
    files = {
        s.entities["task"]: s.path
        for s in scans
        if s.entities["suffix"] == "ROI" and "task" in s.entities
    }
    if not files or any(same_value(task, number) for number in files):
        return task
    numbers = {
        str(read_variables(path, only=["conditionname"]).get("conditionname", number)): number
        for number, path in files.items()
    }
    for name, number in numbers.items():
        if same_value(name, task):
            return number
    raise InputError(f"{root} has nothing for --task {task}. Choose from: {listing(numbers, 30)}.")


def preferring(
    scans: list[Named], is_better: Callable[[Named], object], others_are: str, ledger: Ledger
) -> list[Named]:
    """The better files, if there are any."""
    better = [scan for scan in scans if is_better(scan)]
    if better and len(better) < len(scans):
        passed = [scan.path.name for scan in scans if not is_better(scan)]
        ledger.add("left out", f"{others_are}: {listing(passed, 3)}", code="other_file")
    return better or scans


def selected(scans: Sequence[Named], root: Path, pattern: str) -> list[Named]:
    """The files whose path under `root` holds the text, or matches the wildcards.

    Conditions are joined by "+", and one that starts with "not:" must fail.
    """
    kept = [scan for scan in scans if _matches(scan, root, pattern.split("+"))]
    if not kept:
        examples = listing((scan.path.name for scan in scans), 3)
        raise InputError(f"No file in {root} matches --select {pattern}. It has {examples}.")
    return kept


def _matches(scan: Named, root: Path, conditions: Sequence[str]) -> bool:
    text = scan.path.relative_to(root).as_posix()
    return all(
        fnmatch(text, f"*{condition.removeprefix('not:')}*") != condition.startswith("not:")
        for condition in conditions
    )


def _offers(scan: Named, key: str, given: str | None) -> bool:
    return key in scan.entities or _has_word(scan, given)


def _has_word(scan: Named, word: str | None) -> bool:
    words = scan.entities["suffix"].casefold().split("_")
    return word is not None and word.casefold() in words


def narrowed(
    scans: Sequence[Named],
    root: Path,
    key: str,
    given: str | None,
    flag: str,
    only_one: bool = False,
) -> list[Named]:
    """The files whose entity `key` is `given`. With `only_one`, a choice has to be made."""
    values = sorted({scan.entities[key] for scan in scans if key in scan.entities})
    if given is None:
        if only_one and len(values) > 1:
            raise InputError(f"{root} holds {listing(values, 30)}. Choose one with {flag}.")
        return list(scans)
    chosen = [given] if given in values else [v for v in values if same_value(v, given, key)]
    if chosen:
        return [scan for scan in scans if scan.entities.get(key) in chosen]
    # A name such as P01_nback does not say that its second word is a task.
    if worded := [scan for scan in scans if key not in scan.entities and _has_word(scan, given)]:
        return [replace(scan, entities=scan.entities | {key: given}) for scan in worded]
    choices = f"Choose from: {listing(values, 30)}" if values else "Its file names give none"
    raise InputError(f"{root} has nothing for {flag} {given}. {choices}.")


def one_per_run(
    scans: list[Named], root: Path, extensions: list[str], select: str | None, ledger: Ledger
) -> list[Named]:
    """Refuse a mix of products. Prefer runs to their concatenation, and the first `extensions`."""
    scans = _rather_split(_rather_split(scans, "run", ledger), "dir", ledger)
    copies = defaultdict(list)
    for scan in sorted(scans, key=lambda scan: extensions.index(scan.extension)):
        copies[scan.person, re.sub(r"(?<=run-)0+(?=\d)", "", scan.run)].append(scan)
    # The rest of a free name, such as a date, is a kind only if someone has two of them.
    if len(copies) < len(scans) or any(scan.convention not in ("", "--names") for scan in scans):
        _refuse_mixture(scans, root, select)
    for first, *others in copies.values():
        for other in others:
            if other.extension == first.extension or other.path.parent != first.path.parent:
                raise InputError(
                    f"{root} has two files for one run of {first.person}: "
                    f"{first.path.relative_to(root)} and {other.path.relative_to(root)}. Choose "
                    "with --select, or name them as runs (_run-1, _run-2)." + _names_hint(first)
                )
            reason = f"a {other.extension} copy of the {first.extension} file"
            run = first.run or None
            ledger.add("left out", reason, code="other_file", participant_id=first.person, run=run)
    order = sorted(copies, key=lambda key: (key[0], _padded(key[1])))
    return [copies[key][0] for key in order]


def _padded(run: str) -> str:
    """So that run-2 sorts before run-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), run)


def _rather_split(scans: list[Named], key: str, ledger: Ledger) -> list[Named]:
    split = {_visit(scan) for scan in scans if key in scan.entities}

    def is_single(scan: Named) -> bool:
        return key in scan.entities or _visit(scan) not in split

    return preferring(scans, is_single, "runs joined end to end", ledger)


def _visit(scan: Named) -> tuple[object, ...]:
    return scan.person, scan.entities.get("ses"), scan.entities.get("acq"), scan.product


def _refuse_mixture(scans: Sequence[Named], root: Path, select: str | None) -> None:
    products = defaultdict(list)
    for scan in scans:
        products[scan.product].append(scan)
    if len(products) == 1:
        return
    shared = set.intersection(*map(set, products))
    choices = []
    for product in sorted(products)[:_MOST_SHOWN]:
        own = products[product]
        conditions = [select] if select else []
        conditions += [
            p for p in product if p not in shared and all(_matches(s, root, [p]) for s in own)
        ]
        for other, theirs in products.items():
            # giga_connectome's Simple+gsr has the sign that joins conditions.
            parts = "+".join(conditions).split("+")
            if len(parts) > _MOST_SHOWN:
                break
            if other != product and any(_matches(scan, root, parts) for scan in theirs):
                words = "+".join(other).split("+")
                absent = [p for p in words if not any(_matches(s, root, [p]) for s in own)]
                conditions += [f"not:{part}" for part in absent[:1]]
        choices.append("+".join(conditions))
    unshown = len(products) - len(choices)
    more = f" and {unshown} more" if unshown else ""
    raise InputError(
        f"{root} holds several kinds of file: {', '.join(choices)}{more}. Choose one with --select."
        + _names_hint(scans[0])
    )


def _names_hint(scan: Named) -> str:
    if scan.convention:
        return ""
    return ' If the names are misread, spell them out, as in --names "{participant}_{session}".'
