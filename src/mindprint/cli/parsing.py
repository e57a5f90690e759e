"""From the words of a command line to a command and what it was given."""

import argparse
import re
from typing import Any, NoReturn

from mindprint.analyses.registry import ANALYSES
from mindprint.errors import InputError, choose
from mindprint.version import __version__

COMMANDS = {
    "demo": "Analyse simulated cohorts with planted effects; nothing is downloaded.",
    "inspect": "Show what is found, matched and left out.",
    **{name: analysis.purpose for name, analysis in ANALYSES.items()},
    "export": "Write a result's figures as PDF or SVG, and its maps for brain viewers.",
    "extract": "Turn fMRIPrep or other MNI images into region series.",
    "fetch": "Download the public ABIDE or Partly Cloudy data.",
    "run": "Run a study file, or the built-in study movie or autism.",
    "study": "Print a built-in study file, to edit.",
}

_HINTS = {
    ("extract", "--out"): "extract takes no --out. Name the folder second, as BIDS apps do: "
    "mindprint extract FMRIPREP_DIR OUT_DIR --regions SET",
    ("fetch", "--out"): "fetch takes no --out. Name the folder last: mindprint fetch abide DIR",
}


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    parser = argparse.ArgumentParser(
        prog="mindprint",
        description="Can the brain data predict this, is that result real, and what carries it?",
        epilog="Start with: mindprint demo",
    )
    parser.add_argument("--version", action="version", version=f"mindprint {__version__}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = choices.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if words[:1] == [name]:
            from mindprint.cli.arguments import add_arguments

            add_arguments(name, command)
    for word in words[1:]:
        if hint := _HINTS.get((words[0], word.partition("=")[0])):
            raise InputError(hint)
    known, strays = parser.parse_known_args(words or ["--help"])
    command = choices.choices[known.command]
    if strays and "table" in known:
        # An optional DATA is otherwise looked for only right after MODEL.
        start = argparse.Namespace(command=known.command)
        known, strays = command.parse_known_intermixed_args(words[1:], start)
    if strays:
        _refuse(strays[0], command)
    given = vars(known)
    return given.pop("command"), given


def _refuse(word: str, command: argparse.ArgumentParser) -> NoReturn:
    if not word.startswith("--"):
        raise InputError(
            f"'{word}' belongs to no flag. Write lists with commas and no spaces, and quote "
            "expressions."
        )
    flags = re.findall(r"(?:^  |, )(--[a-z-]+)", command.format_help(), re.MULTILINE)
    raise InputError(f"Write {word} as {choose('flag', word.partition('=')[0], flags)}.")
