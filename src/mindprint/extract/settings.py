"""The settings of `extract`."""

from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from mindprint.runtime.limits import MAX_TR_S
from mindprint.runtime.settings import Band, Settings, Several

Preset = Literal["auto", "simple", "scrubbing", "compcor", "aroma", "basic", "none"]


class ExtractSettings(Settings):
    """Which images to read, which regions to average, and how to clean the series."""

    model_config = ConfigDict(allow_inf_nan=False)

    regions: tuple[str, ...] = Field(min_length=1)
    """Built-in sets, atlas names, tables of sphere centres, label or map images, or dlabels."""
    participant_label: tuple[str, ...] = ()
    """Only these people."""
    task: str | None = None
    """Only this task."""
    session: tuple[str, ...] = ()
    """Only these sessions; also --session-label."""
    space: str | None = None
    """The template to use where there are several, as in MNI152NLin6Asym:res-2."""
    select: str | None = None
    """Text or wildcards that the images' paths must match."""
    regions_space: str | None = None
    """The template that your own regions are drawn in, if not adult MNI."""
    radius: float = Field(10.0, gt=0, le=100)
    """The radius of spheres, in mm."""
    min_coverage: float = Field(0.5, ge=0, le=1)
    """A region with signal in less than this share of its voxels is missing."""
    denoise: Preset = "auto"
    """The confounds to regress out; auto is simple, or none for images without confound files."""
    global_signal: bool = False
    """Regress out the global signal too."""
    confounds: Several[str] = ()
    """Further columns of the confounds file to regress out."""
    fd_threshold: float | None = Field(None, gt=0)
    """Censor volumes that moved more than this many mm (0.5 with scrubbing)."""
    detrend: bool = False
    """Remove each series' mean and linear trend."""
    band: Band = ()
    """Band-pass the series: LOW,HIGH in Hz. A LOW of 0 makes it a low-pass."""
    smooth: float | None = Field(None, ge=0, le=50)
    """Smooth the images first: full width at half maximum, in mm."""
    standardise: bool = False
    """Scale each series to mean 0 and standard deviation 1."""
    tr: float | None = Field(None, gt=0, le=MAX_TR_S)
    """The repetition time in seconds, for runs whose sidecar gives none."""

    @field_validator("regions", "participant_label", "session", mode="before")
    @classmethod
    def _as_texts(cls, given: object) -> tuple[str, ...]:
        items = given if isinstance(given, list | tuple) else [given]
        return tuple(
            part
            for item in items
            if item is not None
            for part in (item.split(",") if isinstance(item, str) else [str(item)])
        )

    def processing(self) -> dict[str, object]:
        """The settings that change a series, as opposed to those that choose files."""
        choosing = {"regions", "participant_label", "task", "session", "space", "select", "tr"}
        return self.model_dump(mode="json", exclude=choosing | {"regions_space"})
