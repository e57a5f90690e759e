"""A result as files."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.analyses.result import Result
from mindprint.report.folder import result_folder
from mindprint.report.page import Page, write_page
from mindprint.report.records import write_record, write_tables
from mindprint.saving.model_files import UnsafeModelError, write_model


def save(result: Result, out: str | Path) -> Path:
    """Write the result's files and report into the folder `out`, and return the report's path.

    An earlier result there is replaced only once the new one is complete.
    """
    with result_folder(Path(out), [Path(path) for path in result.cohort.sources]) as folder:
        write_result(result, folder)
    return Path(out) / "report.html"


def write_result(result: Result, folder: Path, **recorded: Any) -> Page:
    """Write into a folder that is not yet in place. `recorded` goes into run.json."""
    folder.mkdir(exist_ok=True)
    parts = vars(result)
    if parts.get("model") is not None:
        try:
            write_model(parts["model"], folder / "model")
        except UnsafeModelError as error:
            result.cohort.ledger.add("left out", f"the saved model: {error}")
    for one in parts.get("explanations", [])[:1]:
        if one.edges is not None:
            rows = result.fingerprints.iloc[: len(one.rows)].filter(
                ["participant_id", "event", "run"]
            )
            columns = one.edge_table[["region_a", "region_b", "parcellation"]]
            names: dict[str, Any] = {
                str(k): v.to_numpy(str) for k, v in (*rows.items(), *columns.items())
            }
            np.savez(folder / "edge_fingerprints.npz", values=one.edges, **names)
    page: Page = import_module(f"mindprint.report.pages.{result.analysis}").page(result)
    write_tables({**result.tables, "ledger": result.ledger}, folder)
    (folder / "methods.md").write_text(page.methods.replace("<", "\\<"), encoding="utf-8")
    write_page(page, folder)
    figures = {one.name: {"caption": one.caption, "is_wide": one.is_wide} for one in page.figures()}
    recorded |= {"summary": page.headline, "figures": figures}
    write_record(folder, result.analysis, vars(result.settings), result.cohort.sources, **recorded)
    return page
