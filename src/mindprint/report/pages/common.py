"""The sections that every analysis has: who was in it, what was left out, and the methods."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.analyses.settings import ConfoundSettings, InspectSettings
from mindprint.analyses.subtype import PROTOCOL_COLUMNS
from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.column_names import column_about
from mindprint.cohort.roles import Roles
from mindprint.report.page import Page, Table, Text, section
from mindprint.report.pages.ledger import ledger_lines, ledger_section
from mindprint.report.pages.wording import joined, people_words
from mindprint.samples.recognition import LOOKALIKE, SAME_PERSON
from mindprint.version import __version__

_MOST_LEVELS = 4
_MOST_CAUTIONS = 4
REFERENCES = {
    "Abid and Zou 2019": (
        "Abid A, Zou J (2019). Contrastive variational autoencoder enhances salient features."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. J R Stat Soc B 57:289-300."
    ),
    "Besag and Clifford 1991": (
        "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika 78:301-304."
    ),
    "Bell and McCaffrey 2002": (
        "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
        "with multi-stage samples. Surv Methodol 28:169-181."
    ),
    "Bhavna et al. 2024": (
        "Bhavna K, Akhter A, Banerjee R, Roy D (2024). Front Neuroinform 18:1392661."
    ),
    "Bridgeford et al. 2021": (
        "Bridgeford EW et al. (2021). Eliminating accidental deviations to minimize generalization "
        "error and maximize replicability. PLoS Comput Biol 17:e1009279."
    ),
    "Finn et al. 2015": (
        "Finn ES et al. (2015). Functional connectome fingerprinting: identifying individuals "
        "using patterns of brain connectivity. Nat Neurosci 18:1664-1671."
    ),
    "Breiman 1996": "Breiman L (1996). Stacked regressions. Mach Learn 24:49-64.",
    "Fortin et al. 2018": (
        "Fortin JP et al. (2018). Harmonization of cortical thickness measurements across "
        "scanners and sites. NeuroImage 167:104-120."
    ),
    "Haufe et al. 2014": (
        "Haufe S et al. (2014). On the interpretation of weight vectors of linear models in "
        "multivariate neuroimaging. NeuroImage 87:96-110."
    ),
    "Lundberg and Lee 2017": (
        "Lundberg SM, Lee SI (2017). A unified approach to interpreting model predictions. "
        "NeurIPS 30."
    ),
    "Ribeiro et al. 2016": (
        "Ribeiro MT, Singh S, Guestrin C (2016). Why should I trust you? Explaining the "
        "predictions of any classifier. KDD."
    ),
    "Shah and Peters 2020": (
        "Shah RD, Peters J (2020). The hardness of conditional independence testing and the "
        "generalised covariance measure. Ann Stat 48:1514-1538."
    ),
    "Shen et al. 2017": (
        "Shen X et al. (2017). Using connectome-based predictive modeling to predict individual "
        "behavior from brain connectivity. Nat Protoc 12:506-518."
    ),
    "Shrout and Fleiss 1979": (
        "Shrout PE, Fleiss JL (1979). Intraclass correlations: uses in assessing rater "
        "reliability. Psychol Bull 86:420-428."
    ),
    "Simony et al. 2016": (
        "Simony E et al. (2016). Dynamic reconfiguration of the default mode network during "
        "narrative comprehension. Nat Commun 7:12141."
    ),
    "Sundararajan et al. 2017": (
        "Sundararajan M, Taly A, Yan Q (2017). Axiomatic attribution for deep networks. ICML."
    ),
    "Zou and Hastie 2005": (
        "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. J R "
        "Stat Soc B 67:301-320."
    ),
    "Varoquaux et al. 2010": (
        "Varoquaux G et al. (2010). Detection of brain functional-connectivity difference in "
        "post-stroke patients using group-level covariance modeling. MICCAI."
    ),
    "Zalesky et al. 2010": (
        "Zalesky A, Fornito A, Bullmore ET (2010). Network-based statistic: identifying "
        "differences in brain networks. NeuroImage 53:1197-1207."
    ),
}


def finish_page(page: Page, result: Result, groups: pd.Series | None, methods: list[str]) -> Page:
    """The page with its cohort, ledger and methods. `groups` splits the demographics."""
    paragraph = " ".join([_data_sentences(result), *filter(None, methods)])
    cited = [reference for key, reference in REFERENCES.items() if key in paragraph]
    ledger = result.cohort.ledger
    cautions, more = _cautions(page, ledger)
    sections = [
        *section("More cautions", (Text(one, is_warning=True) for one in more)),
        *page.sections,
        *section("Cohort", demographics(result, groups), _motion(result), _regions(result)),
        *ledger_section(result.cohort.ledger),
        *section("Methods", Text(paragraph), Text("\n".join(cited)) if cited else None),
    ]
    markdown = f"# Methods\n\n{paragraph}\n"
    if cited:
        markdown += "\n## References\n\n" + "".join(f"- {line}\n" for line in cited)
    return replace(
        page,
        basis=" ".join(filter(None, [page.basis, _roles_sentences(result), _repeats(ledger)])),
        cautions=cautions,
        sections=sections,
        methods=markdown,
        notes=ledger_lines(ledger),
    )


def _cautions(page: Page, ledger: Ledger) -> tuple[list[str], list[str]]:
    """Those for the first screen, where no kind may crowd out another, and the rest."""
    notes = {entry.reason: entry.code for entry in ledger.entries if entry.caution}
    first_of_kind: dict[str, str] = {}
    for reason, code in notes.items():
        first_of_kind.setdefault(code, f"Note that {reason}.")
    shown = [*page.cautions, *first_of_kind.values()][:_MOST_CAUTIONS]
    every = [*page.cautions, *(f"Note that {reason}." for reason in notes)]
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
    counts = Counter(entry.code for entry in set(ledger.entries))
    kinds = {"sure": counts[SAME_PERSON], "possible": counts[LOOKALIKE]}
    if not any(kinds.values()):
        return ""
    found = joined(f"{count} {kind}" for kind, count in kinds.items() if count)
    return (
        f"Scans of one person under different ids: {found}. Each person counts as one unit; "
        "ledger.tsv names them."
    )


def demographics(result: Result, groups: pd.Series | None) -> Table:
    cohort = result.cohort
    usual = (column_about(cohort.participants, topic) for topic in ("age", "sex", "motion"))
    names = [*(name for name in usual if name not in cohort.doubts), *result.roles.confounds]
    parts = {"Everyone": np.ones(len(cohort), dtype=bool)}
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


def cleaning_sentences(settings: ConfoundSettings, roles: Roles, fitted: str) -> str:
    """`fitted` says on whom."""
    sentences = []
    if settings.harmonise == "combat":
        kept = f", keeping the effects of {joined(roles.covariates)}" if roles.covariates else ""
        sentences.append(f"Sites were harmonised by ComBat (Fortin et al. 2018){kept}, {fitted}.")
    if settings.adjust:
        removed = joined(roles.confounds)
        sentences.append(
            f"The features were adjusted for {removed} by linear regression, {fitted}."
        )
    return " ".join(sentences)


def _as_shown(cohort: Cohort, name: str, site: str | None) -> pd.Series:
    column = cohort.column(name)
    is_coded = column.nunique() <= 2 or (site is not None and cohort.column(site).name == name)
    return cohort.labels(name) if is_coded else column


def _describe(values: pd.Series) -> str:
    if not values.count():
        return "–"
    if pd.api.types.is_numeric_dtype(values):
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


def _data_sentences(result: Result) -> str:
    settings = result.settings
    regions = [f"{len(own)} regions of {name}" for name, own in result.cohort.regions.items()]
    parts = joined([*regions, *result.cohort.tables])
    chosen = f" (those matching {settings.where})" if settings.where else ""
    sentences = [
        f"Data from {people_words(result)}{chosen}, on {parts}, were analysed with mindprint "
        f"{__version__}."
    ]
    if isinstance(settings, InspectSettings) and settings.band:
        low_hz, high_hz = settings.band
        sentences.append(f"Series were band-passed from {low_hz:g} to {high_hz:g} Hz.")
    if result.cohort.visits is not None:
        sentences.append("Each visit was a sample, and a person's visits were one unit.")
    if result.cohort.is_change:
        sentences.append("Features were those of the second visit minus those of the first.")
    if result.roles.family:
        sentences.append(f"People of one {result.roles.family} were treated as one unit.")
    return " ".join(sentences)
