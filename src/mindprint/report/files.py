"""A result as files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.analyses.results import ManyTargets, Result
from mindprint.evaluate.target_lists import target_places
from mindprint.plots.values import SAMPLE_KEYS
from mindprint.report.folder import result_folder
from mindprint.report.page import Page, write_page
from mindprint.report.pages.choice import page_of
from mindprint.report.records import write_record, write_tables
from mindprint.saving.model_files import UnsafeModelError, write_model


def save(result: Result[Any], out: str | Path) -> Path:
    """Write a result's tables, figures, report and model, and return the report's path.

    Parameters
    ----------
    result
        What an analysis returned.
    out
        A folder. An earlier result there is replaced only once the new one is complete.

    Examples
    --------
    >>> import tempfile
    >>> import mindprint
    >>> result = mindprint.predict(mindprint.simulate_cohort(40, 12), target="age", explain="none")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mindprint.save(result, folder).name
    'report.html'
    """
    with result_folder(Path(out), [Path(path) for path in result.cohort.sources]) as folder:
        write_result(result, folder)
    return Path(out) / "report.html"


def write_result(result: Result[Any], folder: Path, **recorded: Any) -> Page:
    """Write into a folder that is not yet in place. `recorded` goes into run.json."""
    folder.mkdir(parents=True, exist_ok=True)
    if result.model is not None:
        try:
            write_model(result.model, folder / "model")
        except UnsafeModelError as error:
            cohort = result.cohort.with_own_ledger()
            reason = f"the model was not saved: {error}"
            cohort.ledger.add("left out", reason, code="model_not_saved", caution=True)
            result = replace(result, cohort=cohort)
    if isinstance(result, ManyTargets):
        for target, place in target_places(result.by_target).items():
            write_result(replace(result.by_target[target], model=None), folder / place)
    with ThreadPoolExecutor(1) as beside:
        # By far the largest file, and writing it leaves the interpreter free to draw.
        written = beside.submit(_write_edge_fingerprints, result, folder / "edge_fingerprints.npz")
        page = page_of(result)
    written.result()
    write_tables({**result.tables, "ledger": result.ledger}, folder)
    (folder / "methods.md").write_text(page.methods, encoding="utf-8")
    write_page(page, folder)
    recorded |= {"summary": page.headline, "figures": page.figure_records()}
    write_record(folder, result.analysis, dict(result.settings), result.cohort.sources, **recorded)
    return page


def _write_edge_fingerprints(result: Result[Any], path: Path) -> None:
    if not result.explanations:
        return
    main = result.explanations[0]
    if main.edges is None or main.edge_table is None:
        return
    rows = result.fingerprints.iloc[: len(main.rows)].filter(SAMPLE_KEYS)
    columns = main.edge_table[["region_a", "region_b", "parcellation"]]
    labels: dict[str, Any] = {
        str(name): values.to_numpy(str) for name, values in (*rows.items(), *columns.items())
    }
    np.savez(path, values=main.edges, **labels)
