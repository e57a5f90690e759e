import html
import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

import mindprint
from tests.cohorts import small

HOSTILE = ["<script>document.title='ran'</script>", "=1+1", "$\\frac$"]
# Runs before the page's own script, and leaves its findings in the page once all has loaded.
PROBE = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message || "not loaded"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
addEventListener("load", () => {
  const search = document.querySelector("input[type=search]");
  const table = (search ? search.parentNode : document).querySelector("table");
  const column = (index) => [...table.tBodies[0].rows]
    .filter((row) => !row.hidden).map((row) => row.cells[index].textContent);
  const titles = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const index = Math.max(titles.indexOf("Score"), 0);
  const found = { problems, title: document.title, names: column(0) };
  found.requests = performance.getEntriesByType("resource").map((entry) => entry.name);
  found.broken = [...document.images].filter((image) => !image.naturalWidth).length;
  table.tHead.rows[0].cells[index].click();
  found.up = column(index);
  table.tHead.rows[0].cells[index].click();
  found.down = column(index);
  if (search) {
    search.value = "=1+";
    search.dispatchEvent(new Event("input"));
    found.lookedUp = column(0);
  }
  document.body.textContent = "FOUND" + JSON.stringify(found) + "END";
});
</script>"""


def open_in_chromium(report, scratch):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    page = scratch / "probed.html"
    page.write_text(report.read_text("utf-8").replace("<title>", PROBE + "<title>", 1), "utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        browser,
        *flags.split(),
        *sandbox,
        f"--user-data-dir={scratch / 'profile'}",
        "--enable-logging=stderr",
        "--dump-dom",
        page.as_uri(),
    ]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert ":CONSOLE" not in ran.stderr
    found = json.loads(html.unescape(re.search(r"<body>FOUND(.*)END", ran.stdout, re.DOTALL)[1]))
    assert (found["problems"], found["requests"], found["broken"]) == ([], [], 0)
    assert found["title"].endswith("mindprint")
    return found


def hostile_cohort():
    cohort = small(60, effect=0.3)
    table = cohort.participants.set_axis([*HOSTILE, *cohort.ids[3:]]).replace(
        {"patient": HOSTILE[0], "site1": HOSTILE[1], "site2": HOSTILE[2]}
    )
    regions = cohort.parcellations[0].regions
    regions = mindprint.Regions(
        regions.labels, (*HOSTILE, *regions.names[3:]), regions.xyz_mm, regions.networks
    )
    return mindprint.Cohort.from_arrays(
        [run.values for (run,) in cohort.parcellations[0].runs], table, regions=regions
    )


def test_tables_sort_and_users_text_stays_text_in_the_page_and_in_a_spreadsheet(tmp_path):
    report = mindprint.save(
        mindprint.predict(hostile_cohort(), target="group", site="site"), tmp_path / "out"
    )
    found = open_in_chromium(report, tmp_path)
    assert set(HOSTILE) < set(found["names"])
    scores = list(map(float, found["up"]))
    assert (scores, found["down"]) == (sorted(scores), found["up"][::-1])
    assert found["lookedUp"] == ["=1+1"]
    for path in report.parent.rglob("*.tsv"):
        cells = pd.read_csv(path, sep="\t", dtype=str, header=None, keep_default_na=False).stack()
        assert not cells.str.startswith("=").any(), path
    assert "'=1+1" in (report.parent / "predictions.tsv").read_text()


ANALYSES = {
    "number": lambda cohort: mindprint.predict(
        cohort, target="severity", model="cpm", learning_curve=True
    ),
    "classes": lambda cohort: mindprint.predict(
        cohort, target="severity", bins=3, model="ridge,svm", explain="shap,lime,ig"
    ),
    "apply": lambda cohort: mindprint.apply(
        mindprint.predict(small(60, effect=0.3, seed=1), target="severity").model,
        cohort,
        person="=1+1",
    ),
    "compare": lambda cohort: mindprint.compare(
        cohort, by="group", age_bands="10-30", permutations=19
    ),
    "subtype": lambda cohort: mindprint.subtype(cohort, controls="age > 36", k=2, permutations=19),
    "contrast": lambda cohort: mindprint.contrast(
        cohort,
        target="group",
        positive="control",
        folds=2,
        permutations=19,
        runs=2,
        encode="eigenvectors",
    ),
    "decode": lambda _: mindprint.decode(*mindprint.simulate_film(15, 12), relabellings=3),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_every_kind_of_report_opens_cleanly(name, tmp_path):
    report = mindprint.save(ANALYSES[name](hostile_cohort()), tmp_path / "out")
    assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]*', "", report.read_text("utf-8")))
    assert open_in_chromium(report, tmp_path)["names"]
    headings = re.findall(r"<th [^>]*>(.*?)</th>", report.read_text("utf-8"))
    assert not [one for one in headings if re.fullmatch(r"[a-z0-9]+(_\w+)+", one)]
    assert "0.000999<" not in report.read_text("utf-8")


def test_a_model_at_chance_presents_no_biomarker(tmp_path):
    result = mindprint.predict(small(60, effect=0, age_gap=0), target="group")
    page = mindprint.save(result, tmp_path).read_text("utf-8")
    assert result.answer("above_chance") == "no"
    assert not any(name in page for name in result.cohort.parcellations[0].regions.names)
