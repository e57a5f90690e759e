"""Every analysis's settings, declared once for the function, the command and the study file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mindprint.runtime.limits import MAX_PERMUTATIONS
from mindprint.runtime.settings import (
    Band,
    Column,
    Expression,
    Meaning,
    Purpose,
    Settings,
    Several,
    Targets,
)

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Permutations = Annotated[int, Field(ge=0, le=MAX_PERMUTATIONS)]
Seconds = Annotated[float, Field(allow_inf_nan=False), Meaning.SECONDS]

_MOST_JOBS = 1024
_SCHEMES = r"auto|loo|kfold:([2-9]|[1-9]\d{1,4})(:[1-9]\d?)?|shuffle:[1-9]\d{0,2}:0?\.\d+"
Sessions = Literal["pool", "each", "change"]


class ReadSettings(Settings):
    purpose = Purpose.READING

    atlas: str | None = None
    """Which atlas to read, where a folder holds several."""
    task: str | None = None
    """Which task to read, where a folder holds several. predict stacks a list: rest,movie."""
    session: str | None = None
    """Read this session only."""
    select: str | None = None
    """Read only files whose names contain this text or match this glob."""
    names: str | None = None
    """How the files are named, where that is misread: "{participant}_{task}_*"."""
    input: Literal["auto", "series", "region-by-time", "r", "z", "z-statistic"] = "auto"
    """What the files hold, where that cannot be told from them."""
    variable: str | None = None
    """The array to read from MAT or npz files that hold several."""
    triangle: Literal["upper", "lower"] | None = None
    """The order of a row of edges without a header: that triangle, row by row."""
    id_column: str | None = None
    """The participants table's id column, where that cannot be told from it."""


class ChoiceSettings(Settings):
    purpose = Purpose.PEOPLE

    where: Expression | None = None
    """Keep matching participants: "diagnosis == 'autism' and age < 13"."""
    max_fd: Positive | None = None
    """Leave out people whose mean framewise displacement is above this, in mm."""


class SeriesSettings(Settings):
    purpose = Purpose.REGIONS

    tr: Annotated[Positive | str | dict[str, Positive] | None, Meaning.SECONDS] = Field(
        None, union_mode="left_to_right"
    )
    """Repetition time in seconds, or the column that holds it; by default from sidecars."""
    anatomy: Several[str] = ()
    """The atlas that the regions are from, one for each DATA: cc200, schaefer200, aal116, ..."""
    networks: Literal["yeo7", "yeo17", "given"] | None = None
    """How regions are grouped; by default by regions.tsv's own networks, or else yeo7."""


class PeopleSettings(SeriesSettings, ChoiceSettings):
    purpose = Purpose.RUNNING

    seed: int = Field(0, ge=0, lt=2**31)
    """Seed of every random choice."""


class WorkerSettings(Settings):
    purpose = Purpose.RUNNING

    jobs: int = Field(1, ge=1, le=_MOST_JOBS)
    """Processes to use for runs, folds, permutations or targets."""
    cluster: str | None = None
    """Address of a Dask scheduler to use in place of local processes."""


class StudySettings(WorkerSettings):
    jobs: int | None = Field(None, ge=1, le=_MOST_JOBS)  # type: ignore[assignment]
    """How many analyses run at once; by default one for each core, as far as memory allows."""


class InspectSettings(PeopleSettings):
    purpose = Purpose.REGIONS

    regions: Annotated[str | Path | None, Meaning.PATH] = None
    """Use these regions: tom-pain-12, tom-dmn-16, tom-6, or a table of labels or centres."""
    band: Band = ()
    """Band-pass the series first: LOW,HIGH in Hz."""


class CohortSettings(WorkerSettings, InspectSettings):
    purpose = Purpose.CONFOUNDS

    family: Column | None = None
    """Column naming relatives, who stay together in every split. Found by default; or none."""


class ConfoundSettings(Settings):
    purpose = Purpose.CONFOUNDS

    site: Column | None = None
    """Column naming the site or scanner. Found by default; or none."""
    covariates: Several[Column] = ()
    """Columns to allow for, never as features. By default age, sex and motion; or none."""
    harmonise: Literal["combat", "none"] = "none"
    """Remove site effects with ComBat, keeping the covariates' effects."""
    adjust: bool = False
    """Regress the site and covariates out of the features."""


class SessionSettings(Settings):
    purpose = Purpose.PEOPLE

    sessions: Sessions = "pool"
    """One sample per person (pool), per visit (each), or the later visit minus the earlier."""


class ReferenceSettings(CohortSettings):
    purpose = Purpose.MODEL

    isfc_group: Expression | None = None
    """People who serve only as the reference for ISC and ISFC; by default the others do."""


class DeviceSettings(Settings):
    purpose = Purpose.RUNNING

    device: Literal["cpu", "cuda", "auto"] = "cpu"
    """Where networks and the large linear algebra run."""


class EncoderSettings(DeviceSettings):
    purpose = Purpose.MODEL

    encode: Literal["matrices", "eigenvectors"] = "matrices"
    """Whether autoencoders take the connectivity matrices, or their two leading eigenvectors."""


class SplitSettings(Settings):
    purpose = Purpose.SPLITS

    cv: str = "auto"
    """kfold:K, kfold:K:REPEATS, shuffle:REPEATS:TEST_SHARE or loo. auto is five folds."""
    hold_out: Column | None = None
    """Leave out each value of this column in turn."""
    train: Expression | None = None
    """Train on the people who match this expression."""
    test: Expression | None = None
    """Test on the people who match this expression."""

    @field_validator("cv")
    @classmethod
    def _known_scheme(cls, cv: str) -> str:
        cv = {"kfold": "kfold:5", "shuffle": "shuffle:10:0.2"}.get(cv.lower(), cv.lower())
        if not re.fullmatch(_SCHEMES, cv):
            raise ValueError(
                "give kfold:K (K at least 2), kfold:K:REPEATS, shuffle:REPEATS:TEST_SHARE or loo"
            )
        return cv

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if (self.train is None) != (self.test is None):
            raise ValueError("--train and --test go together")
        ways = [
            self.cv not in ("auto", "kfold:5"),
            self.hold_out is not None,
            self.train is not None,
        ]
        if sum(ways) > 1:
            raise ValueError("choose one of --cv, --hold-out and --train with --test")
        return self


class ReportSettings(Settings):
    purpose = Purpose.REPORT

    by: Several[Column] = ()
    """Also give scores for each value of these columns."""
    explain: Several[Literal["shap", "lime", "ig", "none"]] = ()
    """Explanations for every model; by default the cheapest sound one, for the main model."""
    players: Literal["auto", "edges", "regions"] = "auto"
    """Whether sampled SHAP and LIME share a prediction among connections or among regions."""
    learning_curve: bool = False
    """Also score the main model with a part of each training set."""

    @model_validator(mode="after")
    def _explained_or_not(self) -> Self:
        if "none" in self.explain and len(self.explain) > 1:
            raise ValueError("--explain none stands alone")
        return self


class ModelSettings(ReportSettings, SplitSettings, DeviceSettings):
    purpose = Purpose.MODEL

    model: Several[Any] = ()
    """Models, the main one first. Options follow colons: svm:features=fc."""
    features: Several[str] = ()
    """Features, used side by side; by default each model's own."""
    dominant: int | None = Field(None, ge=2)
    """Keep only this many regions, the most important ones in each training set."""


class WindowSettings(Settings):
    purpose = Purpose.EVENTS

    states: Several[str] = ()
    """The states to use; by default all in the events table."""
    state_column: str | None = None
    """The events table's column of states, where it is not trial_type."""
    lag: Seconds = 4.0
    """Haemodynamic lag in seconds."""
    window: Seconds | None = Field(None, gt=0)
    """Window length in seconds; by default the median event's, and 8 more for decode --target."""


class SupervisedSettings(CohortSettings, WindowSettings, ModelSettings):
    purpose = Purpose.QUESTION

    positive: str | None = None
    """The positive one of two classes."""


class PredictSettings(
    SessionSettings, ReferenceSettings, ConfoundSettings, EncoderSettings, SupervisedSettings
):
    purpose = Purpose.QUESTION

    target: Targets
    """The column to predict, or several, or a pattern such as 'ados_*'."""
    classes: bool | None = None
    """Whether a target's numbers are codes for classes, where that cannot be told."""
    bins: Several[str] = ()
    """Cut a numeric target: 2, 3 or 4 classes at training quantiles, or at cut points (7,10,13)."""
    permutations: Permutations | None = None
    """Shuffles for the test against chance; 1,000 by default. 0 skips the test."""
    borrow: Several[Annotated[Any, Meaning.PATH]] = ()
    """Saved models of other people, whose outputs become one more source each."""
    unsigned_lenders: bool = False
    """Vouch that a borrowed model without signatures was not trained on these people."""
    dominant_events: Annotated[Any, Meaning.PATH] = None
    """Rank the --dominant regions by decoding these events, not by predicting the target."""
    leak: Annotated[str | None, Meaning.STUDY_ONLY] = Field(
        None, pattern="^(combat-target|selection|column:.+)$"
    )
    """Break a rule of evidence on purpose, for teaching."""


class DecodeSettings(SupervisedSettings):
    purpose = Purpose.QUESTION

    target: str | None = None
    """A column of the events table: decode its numbers, within person, instead of the states."""
    isfc_reference: Literal["blind", "time-locked"] = "blind"
    """time-locked tells the model which event a window is from, as the movie paper did."""
    gap: Seconds = Field(6.0, ge=0)
    """Seconds between a held-out event and the nearest event trained on."""
    new_events: bool = True
    """Also test on events that the model has not seen."""
    relabellings: int | None = Field(None, ge=0, le=1000)
    """Arbitrary relabellings of the events to score: 20 where fits are quick, else 2."""
    leak: Annotated[
        Literal["time-locked", "time-locked-noise", "windows"] | None, Meaning.STUDY_ONLY
    ] = None
    """Break a rule of evidence on purpose, for teaching."""

    @model_validator(mode="after")
    def _numbers_have_no_classes(self) -> Self:
        if self.target is not None and self.positive is not None:
            raise ValueError("--positive names a state, and --target decodes a number instead")
        return self


class ApplySettings(PeopleSettings):
    purpose = Purpose.QUESTION

    target: Targets | None = None
    """The column of true values; by default as in training. Of many models, those to use."""
    relabel: Several[str] | dict[str, str] = Field((), union_mode="left_to_right")
    """Labels that are other names for the model's classes: ASD=autism,TD=control."""
    by: Several[Column] = ()
    """Give scores for these columns' groups, and test whether the gap or score differs by them."""
    adapt: Expression | None = None
    """Set aside people who match this, to take each site's offset out of the others' scores."""
    state_column: str | None = None
    """The events table's column of states, where it is not trial_type."""
    site: Column | None = None
    """Column naming the site or scanner. As in training, or else found; or none."""
    family: Column | None = None
    """Column naming relatives, who count as one unit. Found by default; or none."""
    covariates: Several[Column] = ()
    """Columns that the model should add to. By default age, sex and motion; or none."""
    permutations: Permutations = 1000
    """Shuffles of the true values, for the test against chance. 0 skips the test."""
    sessions: Sessions | None = None
    """One sample per person (pool), per visit (each), or their change; by default as trained."""
    person: str | None = None
    """Whose fingerprint the report draws; by default the first person's."""
    explain: Literal["auto", "none"] = "auto"
    """Whether to compute fingerprints."""


class ContrastSettings(CohortSettings, ConfoundSettings, EncoderSettings):
    purpose = Purpose.QUESTION

    target: Column
    """The column that tells the two groups apart."""
    positive: str
    """The group whose specific variation is sought."""
    traits: Several[Column] = ()
    """Columns to relate to the latent spaces; by default all that vary within the group."""
    folds: int = Field(5, ge=2, le=50)
    """Cross-validation folds."""
    runs: int = Field(1, ge=1, le=100)
    """Fits from different seeds; the first is tested, and all show the spread."""
    permutations: Permutations = 1000
    """Shuffles of people for each test."""


class CompareSettings(SessionSettings, ReferenceSettings, ConfoundSettings, WindowSettings):
    purpose = Purpose.QUESTION

    by: Column
    """The column whose groups are compared, or whose amounts edges are tested against."""
    classes: bool | None = None
    """Whether its numbers are codes for groups; by default, if they are few or named as such."""
    positive: str | None = None
    """Of two groups, the one called hyper- or hypo-connected against the other."""
    features: Several[Literal["fc", "isfc", "isc"]] = ("fc",)
    """What to compare: connectivity, its inter-subject form, or inter-subject correlation."""
    age_bands: Several[str] = ()
    """Also compare within these bands of whole years: 6-12,13-18,19-25."""
    age: str = "age"
    """The column of ages, for --age-bands."""
    fdr: float = Field(0.05, gt=0, lt=1)
    """False discovery rate of the edge tests."""
    threshold: float = Field(0.01, gt=0, lt=1)
    """The p-value below which an edge enters the network-based statistic."""
    permutations: Permutations = 1000
    """Sign flips of people's residuals, for the network-based statistic and the overall test."""


class SubtypeSettings(CohortSettings, ConfoundSettings, EncoderSettings):
    purpose = Purpose.QUESTION

    controls: Expression | None = None
    """People who match this are the controls: compared with, never clustered."""
    features: Literal["fc", "vae"] = "fc"
    """Cluster connectivity, or a VAE's latents of it."""
    method: Literal["auto", "kmeans"] = "auto"
    """auto looks past gradients, sites and covariates; kmeans goes by plain distance alone."""
    k: int | None = Field(None, ge=1, le=20)
    """Force this many clusters; by default as many as the evidence supports."""
    max_k: int = Field(6, ge=2, le=20)
    """The most clusters to consider."""
    traits: Several[Column] = ()
    """Columns to relate to the subtypes; by default all that vary."""
    permutations: Permutations = 200
    """Simulated single clouds for the test that subtypes exist."""


class ExportSettings(Settings):
    figures: Several[str] = ()
    """The figures to write, as named in the result's figures/ folder; by default all."""
    format: Several[Literal["pdf", "svg", "png", "tiff"]] = ("pdf", "svg")
    """File formats. Text stays editable in PDF and SVG; the others have 300 dots an inch."""
    width: Literal["single", "one-and-a-half", "double"] | None = None
    """Columns of a journal: 89, 120 or 183 mm; by default single or double, as each needs."""
    atlas_image: Annotated[Path | None, Meaning.PATH] = None
    """The parcellation's label image (NIfTI, or CIFTI .dlabel.nii), to write maps of regions."""


class IdentifySettings(CohortSettings):
    purpose = Purpose.QUESTION

    across: Literal["visits", "runs"] | None = None
    """Which of a person's scans to match; by default visits, or runs where there is one visit."""
    site: Column | None = None
    """Column naming the site, within which identities are shuffled. Found by default; or none."""
    permutations: Permutations = 1000
    """Shuffles of identities, for the test against chance."""
