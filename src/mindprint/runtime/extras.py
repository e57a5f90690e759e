"""The libraries that are installed only on request."""

from importlib import import_module
from typing import Literal

from mindprint.errors import InputError

Extra = Literal["networks", "boosting", "cluster"]
_LIBRARIES: dict[Extra, str] = {
    "networks": "torch",
    "boosting": "xgboost",
    "cluster": "distributed",
}


def has_extra(extra: Extra) -> bool:
    try:
        import_module(_LIBRARIES[extra])
    except ModuleNotFoundError:
        return False
    return True


def require_extra(extra: Extra, needed_by: str) -> None:
    """`needed_by` starts the message, as in "The model mlp"."""
    if not has_extra(extra):
        raise InputError(
            f"{needed_by} needs {_LIBRARIES[extra]}, which is not installed. In your clone of "
            f'mindprint, run: pip install ".[{extra}]"'
        )
