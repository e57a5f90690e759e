"""A saved result's figures and maps, as files for a manuscript."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mindprint import plots
from mindprint.analyses.settings import ExportSettings
from mindprint.errors import InputError, choose
from mindprint.plots.canvas import WIDTHS_MM, resize
from mindprint.plots.source import has_table, table_of
from mindprint.plots.values import Values, default_values
from mindprint.report.folder import result_folder
from mindprint.runtime.progress import track

_CAPTIONS = "captions.txt"
_FIGURES = [name for name in plots.__all__ if not name.startswith("write_")]


def export(result: Path, out: Path, settings: ExportSettings) -> list[Path]:
    """Write the files into `out`, in place of an earlier export there, and return their paths."""
    record = result / "run.json"
    figures = _recorded_figures(record)
    if (out / "run.json").exists():
        raise InputError(
            f"{out} is the folder of a result. Export to another, such as {out}/export."
        )
    kinds = _kinds_of_values(result, settings.atlas_image)
    figures |= _surfaces(kinds, settings.atlas_image)
    if settings.figures:
        names = [choose("figure", name, figures) for name in settings.figures]
        figures = {name: figures[name] for name in names}
    with result_folder(out, [record]) as folder:
        written = list(_write_maps(result, kinds, folder, settings.atlas_image))
        for name, figure in track(list(figures.items()), "Drawing"):
            written += _write_figure(result, folder / name, figure["call"], settings)
        captions = "".join(f"- {name}: {figure['caption']}\n" for name, figure in figures.items())
        (folder / _CAPTIONS).write_text(captions, encoding="utf-8")
    return [*(out / path.name for path in written), out / _CAPTIONS]


def _recorded_figures(record: Path) -> dict[str, dict[str, Any]]:
    try:
        figures = json.loads(record.read_bytes()).get("figures", {})
    except (OSError, ValueError):
        raise InputError(
            f"{record.parent} has no readable run.json. Give the --out folder of an analysis."
        ) from None
    found = {Path(name).name: figure for name, figure in figures.items() if figure.get("call")}
    if not found:
        raise InputError(
            f"{record.parent} holds no figures that can be drawn again. If an earlier version "
            "wrote it, run the analysis again."
        )
    return found


def _write_figure(
    result: Path, stem: Path, call: dict[str, Any], settings: ExportSettings
) -> list[Path]:
    plot = getattr(plots, choose("plot", call["plot"], _FIGURES))
    canvas = plot(result, **call["options"])
    if settings.width is not None:
        resize(canvas, WIDTHS_MM[settings.width])
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in settings.format]
    for path in paths:
        canvas.savefig(path)
    return paths


def _kinds_of_values(result: Path, atlas: Path | None) -> list[Values]:
    tables = ("edges", "edge_tests", "attributions", "fingerprints")
    if not any(has_table(result, name) for name in tables):
        if atlas is not None:
            raise InputError(f"{result} has no values of regions to map. Leave out --atlas-image.")
        return []
    kinds = [default_values(result)]
    if kinds == ["pattern"] and has_table(result, "attributions"):
        kinds.append("importance")
    return kinds


def _surfaces(kinds: list[Values], atlas: Path | None) -> dict[str, dict[str, Any]]:
    """The surfaces that a label image in MNI space allows."""
    if atlas is None or atlas.name.endswith(".dlabel.nii"):
        return {}
    return {
        "surface_pattern" if values == "pattern" else "surface": {
            "caption": f"Each cortical region's {values}, not thresholded.",
            "call": {"plot": "surface", "options": {"values": values, "atlas": atlas}},
        }
        for values in kinds
    }


def _write_maps(
    result: Path, kinds: list[Values], folder: Path, atlas: Path | None
) -> Iterator[Path]:
    for values in kinds:
        if table_of(result, "anatomy")["x"].notna().any():
            yield from plots.write_brainnet(result, folder / values, values=values)
        if atlas is not None:
            yield plots.write_map(result, atlas, folder / values, values=values)
