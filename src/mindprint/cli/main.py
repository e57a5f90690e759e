"""The `mindprint` command. Nothing heavy is imported until a command needs it."""

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence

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
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def program() -> None:
    """The process's entry point, which may tune the whole process."""
    # numpy and scipy each bring an OpenBLAS, whose idle threads otherwise spin against the other's.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Importing the libraries, and leaving, would spend a second searching their objects for cycles.
    gc.set_threshold(200_000)
    code = main()
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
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
    known, strays = parser.parse_known_args(words or ["--help"])
    if strays and "table" in known:
        # An optional DATA is otherwise looked for only right after MODEL.
        command = choices.choices[known.command]
        start = argparse.Namespace(command=known.command)
        known, strays = command.parse_known_intermixed_args(words[1:], start)
    given = vars(known)
    try:
        if strays:
            _refuse(strays[0], choices.choices[given["command"]])
        from mindprint.cli.commands import run_command

        return run_command(given.pop("command"), given)
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        return _fail(
            f"{error.filename or 'The output'}: {error.strerror or error}. Earlier results are "
            "untouched.",
            FAILED,
        )
    except MemoryError:
        return _fail("Out of memory. Use fewer people, regions or permutations.", FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted. Earlier results are untouched.", INTERRUPTED)


def _refuse(word: str, command: argparse.ArgumentParser) -> None:
    if not word.startswith("--"):
        raise InputError(
            f"'{word}' belongs to no flag. Write lists with commas and no spaces, and quote "
            "expressions."
        )
    flags = re.findall(r"(?:^  |, )(--[a-z-]+)", command.format_help(), re.MULTILINE)
    raise InputError(f"Write {word} as {choose('flag', word.partition('=')[0], flags)}.")


def _fail(message: str, code: int) -> int:
    print(f"mindprint: {message}", file=sys.stderr)
    return code
