"""The manual's examples, run as a reader would run them: in the folder where the demo was run."""

import re
import shlex
from pathlib import Path

from mindprint.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page):
    return re.findall(
        rf"^```{language}\n(.*?)^```",
        (ROOT / "docs" / page).read_text("utf-8"),
        re.DOTALL | re.MULTILINE,
    )


def test_the_demo_and_every_example_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    planted, found = re.findall(
        r"^(?:Planted connections|Ranked first): +(.*)", capsys.readouterr().out, re.MULTILINE
    )
    assert set(planted.split(", ")) == set(found.split(", "))
    Path("study.toml").write_text(*blocks("toml", "studies.md"))
    commands = blocks("sh", "commands.md") + blocks("sh", "studies.md")
    assert len(commands) == 8
    for command in commands:
        assert main(shlex.split(command.replace("\\\n", " "))[1:]) == 0, command
    for command in blocks("sh", "targets.md"):
        assert main(shlex.split(command.replace("\\\n", " "))[1:]) == 0, command
    for command in blocks("sh", "figures.md"):
        assert main(shlex.split(command)[1:]) == 0, command
    exec("\n".join(blocks("python", "figures.md")), {})
    names = {}
    exec("\n".join(blocks("python", "python.md")), names)
    assert names["result"].answer("above_chance") == "yes"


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
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (
                    page.name,
                    anchor,
                )
