"""Each command's arguments. Flags and their help come from the settings' declarations."""

import argparse
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from mindprint.analyses import settings
from mindprint.analyses.registry import ANALYSES, Analysis
from mindprint.runtime.settings import (
    Meaning,
    Purpose,
    Settings,
    is_list,
    meaning_of,
    offered_fields,
    purpose_of,
)

_EXTRACT_SETTINGS = "mindprint.extract.settings:ExtractSettings"
_BIDS_APP_FLAGS = {
    "participant_label": ["--participant_label"],
    "session": ["--session-label", "--session_label"],
}
EXAMPLES = {
    "demo": "--out mindprint-demo",
    "inspect": "series/ --participants people.tsv",
    **{name: f"{analysis.example} --out results" for name, analysis in ANALYSES.items()},
    "export": "results --out manuscript --format pdf",
    "extract": "fmriprep/ series/ --regions tom-dmn-16",
    "fetch": "abide data/abide",
    "run": "study.toml --out results",
    "study": "movie",
}


def add_arguments(command: str, parser: argparse.ArgumentParser) -> None:
    # Argparse's own usage would put a screen of flags before the example.
    parser.usage = f"%(prog)s {EXAMPLES[command]} [flags]"
    if command in ANALYSES:
        _add_analysis(ANALYSES[command], parser)
    else:
        _OTHERS[command](parser)


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("mindprint-demo"),
        metavar="DIR",
        help="default: mindprint-demo",
    )


def _add_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="movie or autism")


def _add_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help="a TOML file, or movie or autism")
    add("--data", type=Path, metavar="DIR", help="the folder that the study's paths start from")
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    add("--full", action="store_true", help="also run the analyses marked full")
    add(
        "--only",
        action=_Joined,
        metavar="A,B",
        help="run only the analyses whose names match these patterns",
    )
    _add_settings(parser, settings.StudySettings)
    _add_settings(parser, settings.DeviceSettings)


def _add_export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT_DIR", help="the --out folder of an analysis")
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the files")
    _add_settings(parser, settings.ExportSettings)


def _add_fetch(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=["abide", "pixar"])
    add("out", type=Path, metavar="DIR")
    add("--people", type=int, metavar="N", help="only this many people")
    add(
        "--images",
        action="store_true",
        help="also fetch ABIDE's images, and extract the 16 spheres",
    )
    add("--mirror", metavar="URL", help="download from this address instead")
    _add_settings(parser, settings.WorkerSettings)


def _add_extract(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FMRIPREP_DIR")
    add("out", type=Path, metavar="OUT_DIR")
    add("level", choices=["participant"], nargs="?")
    spaced = ("regions", "participant_label", "session")
    _add_settings(parser, resolve_name(_EXTRACT_SETTINGS), spaced)
    # BIDS apps spell these in several ways.
    for name, flags in _BIDS_APP_FLAGS.items():
        hidden = argparse.SUPPRESS
        add(*flags, dest=name, nargs="+", action="extend", default=hidden, help=hidden)
    _add_settings(parser, settings.WorkerSettings)


def _add_inspect(parser: argparse.ArgumentParser) -> None:
    _add_data(parser, takes_tables=True)
    _add_by_purpose(parser, settings.InspectSettings)


_OTHERS = {
    "demo": _add_demo,
    "study": _add_study,
    "run": _add_run,
    "export": _add_export,
    "fetch": _add_fetch,
    "extract": _add_extract,
    "inspect": _add_inspect,
}


def _add_data(parser: argparse.ArgumentParser, takes_tables: bool) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="*" if takes_tables else "+",
        metavar="DATA",
        help="a folder of time series or matrices, or one file of them; one for each atlas",
    )
    parser.add_argument(
        "--participants",
        type=Path,
        action="append",
        default=[],
        metavar="TABLE",
        help="a table with a row per person; repeat it to join tables",
    )
    if takes_tables:
        parser.add_argument(
            "--table",
            type=Path,
            action="append",
            default=[],
            metavar="PATH",
            help="other measures per person, in a file or a folder; repeat it for more sources",
        )


def _add_analysis(analysis: Analysis, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    if analysis.takes_model:
        add("saved", type=Path, metavar="MODEL", help="the output folder of predict or decode")
    _add_data(parser, analysis.takes_tables)
    if analysis.events != "none":
        add(
            "--events",
            type=Path,
            action=_Once,
            required=analysis.events == "required",
            metavar="TABLE",
            help="a BIDS events table, a folder of them, or a folder of FSL's three-column files",
        )
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    _add_by_purpose(parser, analysis.settings)


def _add_by_purpose(parser: argparse.ArgumentParser, declared: type[Settings]) -> None:
    """What is required stays at the top, with the data and --out."""
    groups = {purpose: parser.add_argument_group(purpose.value) for purpose in Purpose}
    for one in (declared, settings.ReadSettings):
        for name, field in offered_fields(one).items():
            _add_setting(
                parser if field.is_required() else groups[purpose_of(one, name)], name, field
            )


def _add_settings(group: Any, declared: type[Settings], spaced: tuple[str, ...] = ()) -> None:
    """The `spaced` lists are written with spaces, as BIDS apps take them."""
    for name, field in offered_fields(declared).items():
        _add_setting(group, name, field, name in spaced)


def _add_setting(group: Any, name: str, field: FieldInfo, is_spaced: bool = False) -> None:
    """A flag that is not given is left out, so that the settings' own default applies."""
    options: dict[str, Any] = {
        "default": argparse.SUPPRESS,
        "help": _help(field),
        "required": field.is_required(),
    }
    if field.annotation in (bool, bool | None):
        is_off = field.default is False
        options["action"] = "store_true" if is_off else argparse.BooleanOptionalAction
    elif get_origin(field.annotation) is Literal:
        options |= {"choices": get_args(field.annotation), "type": str.lower, "action": _Once}
    elif is_spaced:
        options |= {"nargs": "+", "action": "extend"}
    else:
        options |= {"metavar": _metavar(field), "action": _Joined if is_list(field) else _Once}
    group.add_argument(f"--{name.replace('_', '-')}", **options)


class _Joined(argparse.Action):
    """A repeated list flag adds to the list, where argparse would keep only the last."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, f"{earlier},{values}" if earlier else values)


class _Once(argparse.Action):
    """A flag of one value refuses a second, where argparse would drop the first."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier not in (None, values):
            parser.error(f"{option_string} takes one value, and got '{earlier}' and '{values}'")
        setattr(namespace, self.dest, values)


def _metavar(field: FieldInfo) -> str | None:
    meaning = meaning_of(field)
    if is_list(field) and meaning is not Meaning.BAND:
        return "A,B"
    if meaning is not None:
        return meaning.value
    return "N" if int in (field.annotation, *get_args(field.annotation)) else None


def _help(field: FieldInfo) -> str:
    words = field.description or ""
    default = field.default
    if not field.is_required() and default not in (None, (), False, True):
        words += f" Default: {','.join(default) if isinstance(default, tuple) else default}."
    return words.replace("%", "%%")
