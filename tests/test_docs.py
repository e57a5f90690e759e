"""The manual's examples, run as a reader would run them: in the folder where the demo was run."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from mindprint.catalogue.features import OF_PEOPLE, OF_WINDOWS
from mindprint.catalogue.models import MODELS
from mindprint.cli.main import main
from mindprint.cli.parsing import COMMANDS
from tools.write_manual import WRITERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page):
    return re.findall(
        rf"^```{language}\n(.*?)^```",
        (ROOT / "docs" / page).read_text("utf-8"),
        re.DOTALL | re.MULTILINE,
    )


def run(command):
    assert main(shlex.split(command.replace("\\\n", " "))[1:]) == 0, command


def run_notebook(path):
    """As a kernel would. Returns the cells' last values, which a notebook shows."""
    names = {}
    values = []
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and source.startswith("!"):
            run(source[1:])
        elif cell["cell_type"] == "code":
            statements, _, last = source.rpartition("\n")
            exec(statements, names)
            values.append(eval(last, names))
    return values


def test_the_tutorial_and_every_example_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result, figure = run_notebook(ROOT / "docs" / "tutorial.ipynb")
    assert "Predicting severity" in result._repr_html_()
    assert figure._repr_png_().startswith(b"\x89PNG")
    printed = capsys.readouterr().out
    planted, found = re.findall(r"^(?:Planted connections|Ranked first): +(.*)", printed, re.M)
    assert set(planted.split(", ")) == set(found.split(", "))
    check_what_the_tutorial_says()

    Path("study.toml").write_text(*blocks("toml", "studies.md"))
    pages = ("commands.md", "studies.md", "targets.md", "figures.md")
    for page in pages:
        assert blocks("sh", page)
        for command in blocks("sh", page):
            run(command)
    exec("\n".join(blocks("python", "figures.md")), {})
    names = {}
    exec("\n".join(blocks("python", "python.md")), names)
    assert names["result"].answer("above_chance") == "yes"


def check_what_the_tutorial_says():
    tutorial = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    scores = pd.read_csv("results/group/scores.tsv", sep="\t").query("metric == 'auc_within_site'")
    by_role = scores.query("model != 'chance'").set_index("role")["value"]
    quoted = re.search(r"alone reach (\d\.\d+).*?the score is (\d\.\d+)", tutorial, re.DOTALL)
    assert [float(figure) for figure in quoted.groups()] == pytest.approx(
        [by_role["baseline"], by_role["combined"]], abs=0.01
    )
    text = Path("results/group/methods.md").read_text("utf-8")
    assert "The brain data added to the covariates" in text
    assert "Of 276 single connections, 5 passed" in text
    assert Path("results/manuscript/participants.pdf").is_file()


@pytest.mark.parametrize("file", WRITERS)
def test_what_is_generated_is_up_to_date(file):
    written = (ROOT / "docs" / file).read_text("utf-8")
    assert written == WRITERS[file](), "run: python tools/write_manual.py"


def test_the_readme_lists_every_command_and_page():
    rows = "\n".join(re.findall(r"^\|.*?\|", PAGES[0].read_text("utf-8"), re.MULTILINE))
    assert not [name for name in COMMANDS if f"`{name}`" not in rows]
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in rows]


def test_the_manual_names_every_feature_and_model():
    manual = "".join(
        (ROOT / "docs" / page).read_text("utf-8") for page in ("choosing.md", "commands.md")
    )
    assert not [name for name in (*OF_PEOPLE, *OF_WINDOWS, *MODELS) if f"`{name}`" not in manual]


def test_links_lead_somewhere():
    for page in PAGES:
        for file, _, anchor in (
            link.partition("#")
            for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text("utf-8"))
        ):
            target = page.parent / file if file else page
            assert target.is_file(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
                ], (
                    page.name,
                    anchor,
                )
