"""The sections that every analysis has: who was in it, what was left out, and the methods."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint import plots
from mindprint.analyses.flow import LEFT_OUT, NOT_SCORED
from mindprint.analyses.results import Result
from mindprint.analyses.settings import ConfoundSettings, InspectSettings
from mindprint.analyses.subtype import PROTOCOL_COLUMNS
from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.column_names import column_about
from mindprint.report.drawing import drawn
from mindprint.report.headings import MISSING
from mindprint.report.manuscript.text import Manuscript, Paragraphs
from mindprint.report.page import Figure, Page, Table, Text, section
from mindprint.report.pages.ledger import ledger_lines, ledger_section, repeat_counts
from mindprint.report.pages.wording import caution_words, joined

_MOST_LEVELS = 4
_MOST_CAUTIONS = 4


def finish_page(page: Page, result: Result, groups: pd.Series | None, methods: Paragraphs) -> Page:
    """The page with its cohort, ledger and methods. `groups` splits the demographics."""
    manuscript = Manuscript.of(result, page, methods)
    ledger = result.cohort.ledger
    cautions, more = _cautions(page, ledger)
    sections = [
        *section("More cautions", (Text(one, is_warning=True) for one in more)),
        *page.sections,
        *section(
            "Cohort",
            _flow(result),
            _demographics(result, groups),
            _motion(result),
            _regions(result),
        ),
        *ledger_section(ledger),
        *manuscript.sections(),
    ]
    return replace(
        page,
        basis=" ".join(filter(None, [page.basis, _roles_sentences(result), _repeats(ledger)])),
        cautions=cautions,
        sections=sections,
        methods=manuscript.markdown(),
        notes=ledger_lines(ledger),
    )


def _cautions(page: Page, ledger: Ledger) -> tuple[list[str], list[str]]:
    """Those for the first screen, where no kind may crowd out another, and the rest."""
    notes = {entry.reason: entry.code for entry in ledger.entries if entry.caution}
    first_of_kind: dict[str, str] = {}
    for reason, code in notes.items():
        first_of_kind.setdefault(code, caution_words(reason))
    shown = [*page.cautions, *first_of_kind.values()][:_MOST_CAUTIONS]
    every = [*page.cautions, *map(caution_words, notes)]
    more = [one for one in every if one not in shown]
    if more:
        shown[-1] += f" The report has {len(more)} more under More cautions."
    return shown, more


def _roles_sentences(result: Result) -> str:
    roles = result.roles
    sentences = []
    if roles.site is not None:
        count = result.cohort.column(roles.site).nunique()
        sites = f"Sites: the {count} values of {roles.site}."
        sentences.append(sites if count > 1 else "Everyone is from one site.")
    if roles.covariates:
        sentences.append(f"Covariates: {joined(roles.covariates)}.")
    entries = result.cohort.ledger.entries
    sentences += [entry.reason for entry in entries if entry.code == PROTOCOL_COLUMNS]
    if isinstance(result.settings, ConfoundSettings) and not sentences:
        sentences.append("No site or covariate was allowed for.")
    if together := [name for name in (roles.family, roles.person) if name]:
        sentences.append(f"People with the same {' or '.join(together)} count as one unit.")
    return " ".join(sentences)


def _repeats(ledger: Ledger) -> str:
    found = joined(f"{count} {kind}" for kind, count in repeat_counts(ledger).items())
    if not found:
        return ""
    return (
        f"Scans of one person under different ids: {found}. Each person counts as one unit; "
        "ledger.tsv names them."
    )


def _flow(result: Result) -> Figure | None:
    """Only if somebody left."""
    if result.is_brief or not result.flow["step"].isin([LEFT_OUT, NOT_SCORED]).any():
        return None
    caption = "The flow of participants. Each is counted under the first reason that applied."
    return drawn(plots.participants, result, caption)


def _demographics(result: Result, groups: pd.Series | None) -> Table:
    cohort = result.cohort
    usual = (column_about(cohort.participants, topic) for topic in ("age", "sex", "motion"))
    names = [*(name for name in usual if name not in cohort.doubts), *result.roles.confounds]
    parts = {"Everyone": np.ones(len(cohort), dtype=bool)}
    is_scored = cohort.names()["participant_id"].isin(result.scored_people() or ()).to_numpy()
    if 0 < is_scored.sum() < len(cohort):
        parts["Scored"] = is_scored
    if groups is not None and groups.nunique() <= 2 * _MOST_LEVELS:
        parts |= {
            str(name): (groups == name).to_numpy() for name in sorted(groups.dropna().unique())
        }
    scans = cohort.parcellations[0].runs if cohort.parcellations else [()] * len(cohort)
    volumes = pd.Series(
        [
            sum(run.kept_volumes.sum() for run in runs if not run.is_matrix) or np.nan
            for runs in scans
        ]
    )
    counted = "People" if cohort.visits is None else "Visits"
    rows = {counted: [str(mask.sum()) for mask in parts.values()]}
    for name in dict.fromkeys(str(cohort.column(name).name) for name in names if name):
        column = _as_shown(cohort, name, result.roles.site)
        rows[name] = [_describe(column[mask]) for mask in parts.values()]
    if volumes.count():
        rows["Volumes"] = [_describe(volumes[mask]) for mask in parts.values()]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(parts)).reset_index(names="")
    return Table(table, "Numbers are mean ± standard deviation, with the range.")


def _as_shown(cohort: Cohort, name: str, site: str | None) -> pd.Series:
    column = cohort.column(name)
    is_coded = column.nunique() <= 2 or (site is not None and cohort.column(site).name == name)
    return cohort.labels(name) if is_coded else column


def _describe(values: pd.Series) -> str:
    if not values.count():
        return MISSING
    if pd.api.types.is_numeric_dtype(values):
        if values.nunique() == 1:
            return f"{values.max():g}"
        return (
            f"{values.mean():.3g} ± {np.nan_to_num(values.std()):.2g} ({values.min():.3g} to "
            f"{values.max():.4g})"
        )
    counts = values.value_counts().sort_index()
    if len(counts) > _MOST_LEVELS:
        return f"{len(counts)} values, with {counts.min()} to {counts.max()} people each"
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def _motion(result: Result) -> Table | None:
    if "motion" not in result.tables:
        return None
    titles = {
        "edges_tested": "edges tested",
        "median_abs_r": "median |r|",
        "share_significant": "share with q ≤ 0.05",
    }
    return Table(
        result.motion.rename(columns=titles),
        "How much edges follow mean head motion across people (QC-FC), before any adjustment.",
    )


def _regions(result: Result) -> Table | None:
    if not isinstance(result.settings, InspectSettings) or result.settings.regions is None:
        return None
    if not result.cohort.parcellations:
        return None
    tables = [p.regions.table().assign(parcellation=p.name) for p in result.cohort.parcellations]
    return Table(
        pd.concat(tables),
        "The regions used, with the label and centre of each one's parcel.",
        most=200,
    )
