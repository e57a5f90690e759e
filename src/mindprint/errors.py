"""The one error that users are meant to see, and the wording of its commonest case."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can fix. The message says where, what was found, and the fix.

    Examples
    --------
    >>> import mindprint
    >>> try:
    ...     mindprint.predict(mindprint.simulate_cohort(20, 12), target="grop")
    ... except mindprint.InputError as error:
    ...     print(str(error).partition(" Choose")[0])
    There is no participants column 'grop'. Did you mean 'group'?
    """


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def choose(what: str, given: str, choices: Iterable[str]) -> str:
    """Return the choice that `given` names, whatever its case and spacing, or say what is
    allowed."""
    options = list(choices)
    if given in options:
        return given
    alike = [option for option in options if _plain(option) == _plain(given)]
    if len(alike) == 1:
        return alike[0]
    folded = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(given.casefold(), folded, n=1)
    hint = f" Did you mean '{folded[close[0]]}'?" if close else ""
    raise InputError(f"There is no {what} '{given}'.{hint} Choose from: {listing(options, 30)}.")


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "").replace("_", "")
