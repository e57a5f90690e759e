"""Users' text as the names of folders."""

import re
from collections.abc import Iterable

_LONGEST = 50
# Windows keeps these for devices.
_RESERVED = (
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{k}" for port in ("com", "lpt") for k in range(10)),
)


def folder_names(texts: Iterable[str]) -> dict[str, str]:
    """A name for each that any file system takes, even one that ignores case."""
    names = {}
    taken = set(_RESERVED)
    for text in texts:
        name = stem = re.sub(r"[^\w-]+", "_", text)[:_LONGEST] or "_"
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names[text] = name
    return names
