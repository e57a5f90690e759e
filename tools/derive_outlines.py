"""Draw the glass brain's outlines from the ICBM152 template that nilearn ships.

python tools/derive_outlines.py src/mindprint/datasets/data/outlines.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from contourpy import contour_generator
from nilearn import datasets
from scipy import ndimage

# The axis along which each view looks, and whether it looks from that axis's high end.
VIEWS = {"side": (0, False), "back": (1, False), "top": (2, True)}
SULCUS_DEPTH_MM = 1.6
SHORTEST_LINE = 24


def main(out: Path) -> None:
    grey = datasets.load_mni152_gm_template(resolution=1)
    white = datasets.load_mni152_wm_template(resolution=1)
    # The margin closes the brainstem's outline, which the template cuts off.
    margin = 6
    tissue = np.pad(grey.get_fdata() + white.get_fdata(), margin) > 0.8
    origin_mm = grey.affine[:3, 3] - margin
    outlines = {}
    for view, (axis, from_high_end) in VIEWS.items():
        seen = np.flip(tissue, axis) if from_high_end else tissue
        corner_mm = np.delete(origin_mm, axis)
        shadow = ndimage.binary_fill_holes(seen.any(axis=axis))
        edge = contours(ndimage.gaussian_filter(shadow.astype(float), 2), 0.5, corner_mm)
        outlines[view] = {
            "edge": max(edge, key=len),
            "sulci": contours(sulcal_depth(seen.argmax(axis), shadow), SULCUS_DEPTH_MM, corner_mm),
        }
    out.write_text(json.dumps(outlines, separators=(",", ":")) + "\n")


def sulcal_depth(distance: np.ndarray, shadow: np.ndarray) -> np.ndarray:
    """How far the visible surface lies below the gyri around it."""
    distance = np.where(shadow, distance, distance.max()).astype(float)
    disc = np.hypot(*np.mgrid[-5:6, -5:6]) <= 5
    depth = np.minimum(distance - ndimage.grey_opening(distance, footprint=disc), 5)
    return ndimage.gaussian_filter(depth * ndimage.binary_erosion(shadow, iterations=2), 1.1)


def contours(image: np.ndarray, level: float, corner_mm: np.ndarray) -> list[list[list[float]]]:
    lines = contour_generator(z=image.T).lines(level)
    return [
        (line[::3] + corner_mm).round(1).tolist() for line in lines if len(line) >= SHORTEST_LINE
    ]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
