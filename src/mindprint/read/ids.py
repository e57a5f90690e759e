"""Recognising one person under two spellings of their id."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from unicodedata import normalize

from mindprint.errors import InputError, listing

# The plain names (see `columns.plain_name`) that an id column goes by.
PERSON_HEADING = r"(src)?(participant|subject|subj|sub|patient|person)(id|key|code|no|nr|number)?"
ID_HEADING = PERSON_HEADING + "|(file|record|scan|scandir|bids|[eps])?id"


def _bare(name: str) -> str:
    """Without case, a `sub-` prefix, or the ".0" of an id that was stored as a float."""
    name = re.sub(r"^'|(?<=\d)[.,]0+$", "", normalize("NFKC", name).strip().casefold())
    return re.sub(r"^sub(ject|j)?([-_ ]|(?=\d))", "", name)


def unpadded(name: str) -> str:
    """Without punctuation or leading zeros either."""
    return "".join(
        (part.lstrip("0") or "0") + " " if part[0].isdigit() else part
        for part in re.findall(r"\d+|[^\W\d_]+", _bare(name))
    )


def only_number(name: str) -> str:
    groups = re.findall(r"\d+", _bare(name))
    return (groups[0].lstrip("0") or "0") if len(groups) == 1 else ""


def match_ids(wanted: Iterable[str], offered: Iterable[str], where: object) -> dict[str, str]:
    """Map each wanted id to the offered id of the same person, where there is one.

    Exact spellings are paired first. A looser match counts only if it is one to one.
    """
    left = list(dict.fromkeys(wanted))
    right = list(dict.fromkeys(offered))
    spellings: list[Callable[[str], str]] = [str, _bare, unpadded]
    # Pitt_0050003 is 50003, but patient01 is not control01.
    if any(all(_bare(name).isdigit() for name in side) for side in (left, right)):
        spellings.append(only_number)
    pairs: dict[str, str] = {}
    for spelling in spellings:
        if len(pairs) == len(left) or (spelling is only_number and pairs):
            break
        groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((left, right)):
            for name in names:
                groups[spelling(name)][side].append(name)
        taken = set(pairs.values())
        for key, (ours, theirs) in groups.items():
            if not key or set(ours) <= pairs.keys() or set(theirs) <= taken:
                continue
            if len(ours) > 1 or len(theirs) > 1:
                raise InputError(
                    f"{where}: cannot tell which of {listing(theirs)} is which of "
                    f"{listing(ours)}. Spell each id as in the scans' file names."
                )
            pairs[ours[0]] = theirs[0]
    return pairs
