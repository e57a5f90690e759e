"""Study files: what they may say, checked in full before any work starts."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveFloat

from mindprint.analyses.registry import ANALYSES, Analysis
from mindprint.analyses.settings import DecodeSettings, ModelSettings, PredictSettings, ReadSettings
from mindprint.catalogue.recipes import Recipe, recipes_for
from mindprint.cohort.roles import NONE, Roles
from mindprint.errors import InputError, choose
from mindprint.runtime.settings import Settings, Several

BUILT_IN = ("movie", "autism")
FORMAT = 1
MAX_BYTES = 1_000_000
MAX_ANALYSES = 1000
_KINDS = [kind for kind, analysis in ANALYSES.items() if not analysis.takes_model]


class Data(ReadSettings):
    series: Several[str] = ()
    tables: Several[str] = ()
    participants: Several[str] = ()

    def reading(self) -> dict[str, Any]:
        return self.model_dump(include=set(ReadSettings.model_fields))


class Heading(Settings):
    """What an [analysis.NAME] table holds besides its analysis's settings."""

    kind: str
    title: str = ""
    series: Several[str] | None = None
    tables: Several[str] | None = None
    """Like `series`, these replace those of [data]. An empty list is none."""
    events: str | None = None
    full: bool = False
    figures: Several[str] = ()
    instead_of: str | None = None
    planted: PositiveFloat | None = None


class Claim(Settings):
    """A published statement, and where to find the measurement that it is judged by."""

    claim: str
    analysis: str
    published: float | None = None
    expect: Literal["yes", "no"] = "yes"
    model: str | None = None
    metric: str | None = None
    question: str | None = None
    regions: Several[str] = ()
    table: str | None = None
    row: dict[str, str] | None = None
    column: str | None = None
    sign: Literal[1, -1] = 1


class _File(Settings):
    format: int = FORMAT
    title: str = "Study"
    notes: tuple[str, ...] = ()
    data: dict[str, Any]
    defaults: dict[str, Any] | None = None
    analysis: dict[str, dict[str, Any]]
    claim: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class StudyAnalysis:
    """`is_planted` marks the rerun of another analysis, on scans with an effect added."""

    name: str
    heading: Heading
    settings: dict[str, Any]
    is_planted: bool = False

    @property
    def kind(self) -> Analysis:
        return ANALYSES[self.heading.kind]

    @property
    def title(self) -> str:
        return self.heading.title or self.name

    @property
    def place(self) -> str:
        """Its folder, within the study's."""
        return f"analyses/{self.name}"

    @property
    def planted_name(self) -> str:
        return f"{self.name}-planted"

    def checked_settings(self) -> Settings:
        return self.kind.settings(**self.settings)

    def recipes(self) -> list[Recipe]:
        """Its models, the main one first; none if its kind has none."""
        settings = self.checked_settings()
        if not isinstance(settings, ModelSettings):
            return []
        return recipes_for(
            settings.model, settings.features, windows=self.kind.events == "required"
        )

    def network_of(self, claim: Claim) -> Recipe | None:
        """The network whose score the claim is about, if it is about one."""
        recipes = self.recipes()
        if not recipes or claim.question or claim.regions or claim.table:
            return None
        named = [recipe for recipe in recipes if recipe.name == (claim.model or recipes[0].name)]
        return next(filter(is_network, named), None)


def is_network(recipe: Recipe) -> bool:
    return "networks" in recipe.model.extras


@dataclass(frozen=True, eq=False)
class Study:
    """`folder` is where relative paths start, unless --data says otherwise."""

    title: str
    notes: tuple[str, ...]
    data: Data
    analyses: list[StudyAnalysis]
    claims: list[Claim]
    folder: Path | None


def built_in_text(name: str) -> str:
    return (
        files("mindprint.studies") / f"{choose('built-in study', name, BUILT_IN)}.toml"
    ).read_text("utf-8")


def read_study(study: str | Path) -> Study:
    """From a file, or a built-in study's name."""
    path = Path(study)
    is_built_in = not path.is_file() and not path.suffix and len(path.parts) == 1
    with _within(str(study)):
        if not is_built_in and (not path.is_file() or path.stat().st_size > MAX_BYTES):
            raise InputError(f"This must be a study file of at most {MAX_BYTES:,} bytes.")
        try:
            content = tomllib.loads(
                built_in_text(str(study)) if is_built_in else path.read_text("utf-8-sig")
            )
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"This is not valid TOML in UTF-8: {error}.") from None
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise InputError(
                f"It is in study format {content['format']}; this release reads up to {FORMAT}. "
                "Upgrade mindprint."
            )
        return _study(_File(**content), None if is_built_in else path.parent)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _study(file: _File, folder: Path | None) -> Study:
    with _within("[data]"):
        data = Data(**file.data)
    defaults = file.defaults or {}
    with _within("[defaults]"):
        for key in defaults:
            _require_key(
                key,
                [name for kind in _KINDS for name in ANALYSES[kind].settings.model_fields]
                + ["events"],
            )
    analyses = []
    for name, table in file.analysis.items():
        with _within(f"[analysis.{name}]"):
            analyses += [_analysis(*variant, defaults) for variant in _variants(name, table)]
    names = [analysis.name for analysis in analyses]
    if not 0 < len({name.casefold() for name in names}) == len(names) <= MAX_ANALYSES:
        raise InputError(
            f"It needs from 1 to {MAX_ANALYSES} analyses, each with a name of its own."
        )
    for analysis in analyses:
        if analysis.heading.instead_of is not None:
            _require_key(analysis.heading.instead_of, names, "analysis")
    claims = []
    for number, table in enumerate(file.claim, 1):
        with _within(f"claim {number}"):
            claims.append(claim := Claim(**table))
            _require_key(claim.analysis, names, "analysis")
            if analyses[names.index(claim.analysis)].settings.get("leak"):
                raise InputError(f"{claim.analysis} leaks on purpose, so it cannot judge a claim.")
            if (claim.table is None) != (claim.column is None):
                raise InputError("table and column go together.")
    reruns = [_planted_rerun(one, claims) for one in analyses if one.heading.planted]
    for rerun in reruns:
        if rerun.name in names:
            raise InputError(f"{rerun.name} names a rerun on a planted effect; choose another.")
    return Study(file.title, file.notes, data, analyses + reruns, claims, folder)


def _planted_rerun(analysis: StudyAnalysis, claims: list[Claim]) -> StudyAnalysis:
    """Of the networks that claims are about, each beside ridge on its features."""
    if not _can_be_planted(analysis.checked_settings()):
        raise InputError(
            f"[analysis.{analysis.name}]: planted needs one target, of classes, and pooled visits."
        )
    own = [analysis.network_of(claim) for claim in claims if claim.analysis == analysis.name]
    networks = [recipe for recipe in own if recipe]
    if not networks:
        raise InputError(f"[analysis.{analysis.name}]: planted needs a claim on a network's score.")
    models = [recipe.name for recipe in networks]
    models += [f"ridge:features={'+'.join(recipe.features)}" for recipe in networks]
    settings = analysis.settings | {"model": list(dict.fromkeys(models))}
    return replace(analysis, name=analysis.planted_name, settings=settings, is_planted=True)


def _can_be_planted(settings: Settings) -> bool:
    if isinstance(settings, PredictSettings):
        return isinstance(settings.target, str) and settings.sessions == "pool"
    return isinstance(settings, DecodeSettings) and settings.target is None


def _variants(name: str, table: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """One analysis or, with an `each` table, one for each of its entries."""
    common = {key: value for key, value in table.items() if key != "each"}
    each = table.get("each")
    if each is None:
        return [(name, common)]
    if not isinstance(each, dict) or not all(
        isinstance(changes, dict) for changes in each.values()
    ):
        raise InputError(
            'Each variant is a table of settings, as in each.adults = { where = "age >= 18" }.'
        )
    title = common.get("title", name)
    return [
        (f"{name}-{label}", common | {"title": f"{title}: {label}"} | changes)
        for label, changes in each.items()
    ]


def _analysis(name: str, table: dict[str, Any], defaults: dict[str, Any]) -> StudyAnalysis:
    if not re.fullmatch(r"\w[\w-]{0,80}", name):
        raise InputError("A name becomes a folder, so use only letters, digits, - and _.")
    if "kind" not in table:
        raise InputError(f"Say which kind of analysis it is: kind = one of {', '.join(_KINDS)}.")
    kind = choose("kind of analysis", str(table["kind"]), _KINDS)
    declared = ANALYSES[kind].settings.model_fields
    for key in table:
        _require_key(key, [*Heading.model_fields, *declared])
    takes_events = ANALYSES[kind].events
    given = {key: table[key] for key in Heading.model_fields if key in table} | {"kind": kind}
    if takes_events == "required":
        given.setdefault("events", defaults.get("events"))
    heading = Heading(**given)
    if takes_events == "required" and not heading.events:
        raise InputError(f"{kind} needs events.")
    if takes_events == "none" and heading.events:
        raise InputError(f"{kind} takes no events.")
    # An empty text switches a default off, since TOML has no null.
    settings = {key: value for key, value in (defaults | table).items() if key in declared}
    settings |= {key: NONE for key in vars(Roles()) if settings.get(key) in ("", [])}
    settings = {key: value for key, value in settings.items() if value != ""}
    analysis = StudyAnalysis(name, heading, settings)
    analysis.recipes()  # refuses bad settings and models
    return analysis


def _require_key(key: str, known: list[str], what: str = "key") -> None:
    if key not in known:
        raise InputError(f"Write '{key}' as '{choose(what, key, dict.fromkeys(known))}'.")
