import argparse
import re
import shlex

import pytest

from mindprint.analyses.registry import ANALYSES
from mindprint.cli.arguments import EXAMPLES, add_arguments
from mindprint.cli.main import main
from mindprint.cli.parsing import COMMANDS
from mindprint.runtime.settings import offered_fields


def parser_of(command):
    parser = argparse.ArgumentParser(prog=f"mindprint {command}")
    add_arguments(command, parser)
    return parser


def flags_by_heading(command):
    parts = re.split(r"^([a-z ]+):$", parser_of(command).format_help(), flags=re.MULTILINE)
    flags = (re.findall(r"^  --([a-z-]+)", part, re.MULTILINE) for part in parts[2::2])
    return dict(zip(parts[1::2], flags, strict=True))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_an_example_that_is_accepted(command):
    parser = parser_of(command)
    parser.parse_args(shlex.split(EXAMPLES[command]))
    assert EXAMPLES[command] in parser.format_help().splitlines()[0]


def test_flags_are_grouped_by_purpose_after_the_common_ones():
    groups = flags_by_heading("predict")
    assert groups["options"] == ["participants", "table", "out", "target"]
    assert groups["training and test sets"] == ["cv", "hold-out", "train", "test"]
    assert {"site", "family", "covariates"} <= set(groups["what is allowed for"])
    assert list(groups)[-1] == "running"


@pytest.mark.parametrize("command", ANALYSES)
def test_every_setting_has_its_flag(command):
    shown = {flag for flags in flags_by_heading(command).values() for flag in flags}
    assert {name.replace("_", "-") for name in offered_fields(ANALYSES[command].settings)} <= shown


def test_a_mistyped_flag_is_still_put_right(capsys):
    assert main(["predict", "x", "--target", "a", "--out", "y", "--max_fd", "1"]) == 2
    assert "--max-fd" in capsys.readouterr().err


@pytest.mark.parametrize("flag", [["--out", "series"], ["--out=series"]])
def test_extract_says_where_its_output_is_named(flag, capsys):
    assert main(["extract", "fmriprep", *flag, "--regions", "tom-6"]) == 2
    assert "mindprint extract FMRIPREP_DIR OUT_DIR" in capsys.readouterr().err
