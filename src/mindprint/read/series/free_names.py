"""Finding the id in paths that follow no convention, by comparing them with each other."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from mindprint.errors import InputError
from mindprint.read.ids import match_ids, unpadded

_END = r"(?=$|[_\-. ])"
_RUN_WORDS = {
    "ses": re.compile(rf"(?:^|[_\-. ])(?:ses|sess|session|visit)[-_]?(\d+){_END}", re.I),
    "run": re.compile(rf"(?:^|[_\-. ])(?:run[-_]?|rest(?=[1-4]{_END}))(\d+){_END}", re.I),
    "dir": re.compile(rf"[_\-. ](?:dir-)?(LR|RL|AP|PA){_END}"),
}
# After an id, these are runs too; alone, they could be the id.
_LATE_RUN = re.compile(rf"(?:^|_)(?:rest|scan|bold)[-_]?0?(\d){_END}|^0?(\d){_END}|_(\d)$", re.I)
_CONTENT = (
    r"time_?series|time_?courses?|series|ts|tc|bold|rest|rois?|signals?|fc|conn\w*|corr\w*|"
    r"matrix|mat|data|(?:aal|cc|schaefer|power|basc)\d*|ho"
)
_CONTENT_WORDS = re.compile(rf"^(?:(?:{_CONTENT})[_\-. ])+|(?:[_\-. ](?:{_CONTENT}))+$", re.I)
_MOST_WORDS = 6

Parts = tuple[Sequence[str], str]


def without_runs(folders: Sequence[str], stem: str) -> tuple[dict[str, str], list[str], str]:
    """The session, run and direction that a path names, and its folders and stem without them."""
    found = {}
    texts = [*folders, stem]
    for key, pattern in _RUN_WORDS.items():
        for position, text in enumerate(texts):
            if match := pattern.search(text):
                found[key] = match[1]
                texts[position] = pattern.sub("", text).strip("_-. ")
    # ADHD-200, ABIDE and CoRR keep a person's runs in folders called rest_1, rest_2...
    for position, folder in enumerate(texts[1:-1], 1):
        if match := re.fullmatch(r"rest_(\d)", folder):
            found["run"] = match[1]
            texts[position] = ""
    return found, texts[:-1], texts[-1]


def find_ids(paths: Sequence[Parts], listed: Collection[str]) -> list[tuple[str, dict[str, str]]]:
    """The person and entities of each path, given as its folders and its stem."""
    if not paths:
        return []
    runs, folders, stems = zip(*(without_runs(*path) for path in paths), strict=True)
    names = [_CONTENT_WORDS.sub("", stem) for stem in stems]
    people = _leading_ids(names)
    levels = _by_folder(folders, names)
    if len({stem for _, stem in paths}) < len(paths):
        people = _rather_a_folder(people, levels)
    others = [list(stems), *levels, *_spans(stems)]
    people = _unrivalled(_as_listed(people, others, listed), others, listed)
    # The 1 in schaefer100_1 is found as a word; and run 1 in the folder of person 1 is no id.
    cuts = [_around(person, stem) for person, stem in zip(people, stems, strict=True)]
    if cuts.count(None) >= len(cuts) / 2:
        cuts = [None] * len(cuts)
    described = []
    for person, own, stem, cut in zip(people, runs, stems, cuts, strict=True):
        before, after = cut or ("", stem)
        after = after.strip("_-. ")
        if late := _LATE_RUN.search(after):
            own = {"run": next(filter(None, late.groups()))} | own
            after = _LATE_RUN.sub("", after, count=1).strip("_-. ")
        kind = f"{before.strip('_-. ')}_{after}".strip("_")
        described.append((person or stem, own | {"suffix": kind}))
    return described


def _around(person: str, stem: str) -> tuple[str, str] | None:
    start = f"_{re.sub('[-. ]', '_', stem)}_".find(f"_{re.sub('[-. ]', '_', person)}_")
    return (stem[:start], stem[start + len(person) :]) if start >= 0 else None


def _unrivalled(people: list[str], others: list[list[str]], listed: Collection[str]) -> list[str]:
    """A name such as 3_7 may hold a scan's number beside the id, and both match small ids."""
    if not listed or len(set(people)) < 3 or not all(map(str.isdecimal, people)):
        return people
    keys = list(map(unpadded, people))
    for other in (own for own in others if unpadded(own[0]) in keys and own != people):
        theirs = list(map(unpadded, other))
        if theirs == keys or set(theirs) != set(keys):
            continue
        if other[0].casefold().startswith("sub"):
            return other
        raise InputError(
            f"Two numbers in the files' names match the table's ids, such as {people[0]} and "
            f'{other[0]}. Say which is the id, as in --names "{{participant}}_*" or '
            '"*_{participant}".'
        )
    return people


def _distinct(texts: Sequence[str]) -> int:
    """Stray files, such as notes.txt, have no digit and do not count."""
    return len({text for text in texts if re.search(r"\d", text)})


def _leading_ids(names: list[str]) -> list[str]:
    """Each name up to the id's end, where the rest is one of a few words, as in P01_nback."""
    for count in (1, 2, 3):
        cuts = [
            re.fullmatch(rf"((?:\D*\d[^_]*_){{{count - 1}}}\D*?\d[^_]*?)[-_.]([A-Za-z].*)", n)
            for n in names
        ]
        heads = [cut[1] if cut else name for cut, name in zip(cuts, names, strict=True)]
        tails = [cut[2] for cut in cuts if cut]
        # A word that differs only from person to person, as in 01_ASD, is part of the id.
        recurs = _distinct(heads) < _distinct(names) or len(set(tails)) == 1
        if tails and recurs and _distinct(tails) <= _distinct(heads):
            return heads
    return names


def _by_folder(folders: Sequence[Sequence[str]], names: list[str]) -> list[list[str]]:
    """For each depth, from the top and then from the bottom, the folder there."""
    deepest = max(map(len, folders))
    return [
        [
            own[depth] if -len(own) <= depth < len(own) else name
            for own, name in zip(folders, names, strict=True)
        ]
        for depth in (*range(deepest), *range(-1, -deepest - 1, -1))
    ]


def _rather_a_folder(people: list[str], levels: list[list[str]]) -> list[str]:
    """The highest folders that are about as many as any. Those below them are visits or runs."""
    numbered = [level for level in levels if _distinct(level)]
    most = max((len(set(level)) for level in numbered or levels), default=0)
    for level in numbered or levels[::-1]:
        if len(set(level)) > most / 4 and len(set(level)) >= max(2, _distinct(people)):
            return level
    return people


def _spans(stems: Sequence[str]) -> list[list[str]]:
    """Each run of up to three words, at each place in the names."""
    words = [re.split(r"([_\-. ])", stem) for stem in stems]
    return [
        ["".join(own[2 * start : 2 * (start + length) - 1]) for own in words]
        for start in range(_MOST_WORDS)
        for length in (3, 2, 1)
    ]


def _as_listed(usual: list[str], others: list[list[str]], listed: Collection[str]) -> list[str]:
    """The usual reading, unless another finds clearly more of the tables' ids."""
    matched = 0
    with suppress(InputError):
        matched = len(match_ids(usual, listed, ""))
    if not listed or matched == _distinct(usual):
        return usual
    keys = set(map(unpadded, listed))

    def found(people: list[str]) -> int:
        return len(keys.intersection(map(unpadded, set(people))))

    best = max(others, key=found)
    is_most = found(best) > min(len(set(best)), len(keys)) / 2 and found(best) >= len(usual) / 20
    return best if found(best) > matched and is_most else usual
