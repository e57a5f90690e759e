"""Finding the site, relatives, age, sex and motion in a table, where the user named none."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort
from mindprint.cohort.codes import holds_categories
from mindprint.cohort.column_names import (
    Topic,
    column_about,
    columns_about,
    names_a_diagnosis,
    topic_of,
)
from mindprint.cohort.columns import as_label, as_labels, stray_words
from mindprint.cohort.roles import NONE, Roles
from mindprint.features.covariates import NEAR_COPY_R2, design_matrix, explained_share
from mindprint.samples.visits import with_visit_covariates

UNKNOWN_SITE = "unknown"
_COVARIATE_TOPICS: tuple[Topic, ...] = ("age", "sex", "motion")
_LEAST_SHARE_KNOWN = 0.5
_LEAST_SHARE_COMPLETE = 0.25
_LARGEST_FAMILY = 12
_NO_ID = re.compile(r"0+|-\d+|9{2,}|\D*")
_FIXED_BY_SITE_R2 = 0.99
_COPY_OF_AMOUNTS_R2 = 0.9
_MOST_CUT_CLASSES = 8
_MOST_SHARE_OF_TWO_SEXES = 0.1
_LEAST_SHARE_OF_IDS = 0.75


def find_roles(cohort: Cohort, asked: Roles, targets: Sequence[str]) -> tuple[Cohort, Roles]:
    """The roles as the table spells them, and the cohort with those columns ready for use.

    A role that `asked` leaves empty is looked for, and "none" switches one off. People who lack a
    site or covariate that was asked for are left out; nobody is for one that was found.
    """
    site = _named(cohort, [asked.site] if asked.site else [])
    covariates = _named(cohort, asked.covariates)
    family = _named(cohort, [asked.family] if asked.family else [])
    cohort = cohort.complete([*covariates, *site])
    finder = _Finder(cohort, [str(cohort.column(name).name) for name in targets])
    sites = finder.sites()
    if not asked.site:
        site = sites[:1]
    if not asked.covariates:
        scanners = [] if _is_off(asked.site) else sites
        covariates = finder.covariates(site, scanners)
    if not asked.family:
        family = finder.repeated("family")
    person = [] if _is_off(asked.family) else finder.person(site or sites)
    roles = Roles(
        family=next(iter(family), None),
        site=next(iter(site), None),
        covariates=tuple(name for name in covariates if name not in site),
        person=next((name for name in person if name not in family), None),
    )
    cohort = finder.prepared(roles)
    if not any(map(_is_off, asked.covariates)):
        roles = with_visit_covariates(cohort, roles, targets)
    return cohort, roles


def _is_off(name: str | None) -> bool:
    return name is not None and name.casefold() == NONE


def _named(cohort: Cohort, names: Sequence[str]) -> list[str]:
    spelt = (str(cohort.column(name).name) for name in names if not _is_off(name))
    return list(dict.fromkeys(spelt))


class _Finder:
    def __init__(self, cohort: Cohort, targets: Sequence[str]) -> None:
        self.cohort = cohort
        self.targets = targets
        self.table = cohort.participants.copy()
        self.ledger = cohort.ledger.copy()

    def sites(self) -> list[str]:
        """A site that nearly gives the target away stays: it is the worst of confounds."""
        names = [name for name in self._about("site") if self._divides_into_sites(name)]
        # Where scanners divide the sites further, it is the scanner that a model could recognise.
        for name in names[1:]:
            is_finer = self.table[name].nunique() > self.table[names[0]].nunique()
            is_nested = self.table.groupby(name)[names[0]].nunique().max() == 1
            if is_finer and is_nested and self.table[name].count() >= self.table[names[0]].count():
                names.insert(0, names.pop(names.index(name)))
        return names

    def covariates(self, site: Sequence[str], scanners: Sequence[str]) -> list[str]:
        """One column on each topic, and any scanner that `site` does not already tell."""
        found: list[str] = []
        for topic in _COVARIATE_TOPICS:
            # An age that differs between visits has to be chosen, and not quietly left out.
            for name in self._about(topic)[:1]:
                self.cohort.column(name)
            usable = (name for name in self._about(topic) if self._is_measured(name))
            best = next(usable, None)
            if best and not self._is_copy(best) and self._leaves_enough([*found, best]):
                found.append(best)
        for name in scanners:
            if name not in site:
                self.table[name] = as_labels(self.table[name]).fillna(UNKNOWN_SITE)
                found.append(name)
        return [name for name in found if not self._is_fixed_by(site, name)]

    def person(self, sites: Sequence[str]) -> list[str]:
        """Where each site numbers its own people from 1, an id is one person only within a site."""
        sex = column_about(self.table, "sex")
        for name in self._about("person") if sites and sex else []:
            kinds = self.table.groupby(name)[[sites[0], sex]].nunique()
            most_at_a_site = self.table.groupby(sites[0])[name].nunique().max()
            restarts = most_at_a_site >= _LEAST_SHARE_OF_IDS * len(kinds)
            kinds = kinds[kinds[sites[0]] > 1]
            if restarts and (kinds[sex] > 1).mean() > _MOST_SHARE_OF_TWO_SEXES:
                site = as_labels(self.table[sites[0]]).fillna(UNKNOWN_SITE)
                self.table[name] = site + ": " + as_labels(self.table[name])
                reason = f"{name} is read within {sites[0]}: across it, one value has both sexes"
                self.ledger.add("noted", reason, code="ids_within_site")
        return self.repeated("person")

    def repeated(self, topic: Topic) -> list[str]:
        """The first column on the topic that puts people in many small groups."""
        for name in self._about(topic):
            sizes = self.table[name].value_counts()
            if sizes.empty or sizes.max() < 2:
                continue
            # Unrelated people may all share a code, such as 0. A large pedigree is still a family.
            is_large = sizes > max(_LARGEST_FAMILY, 5 * sizes.median())
            is_code = sizes.index.map(lambda value: bool(_NO_ID.fullmatch(as_label(value))))
            is_most = sizes > len(self.table) / 3
            is_group = ~(is_large & (is_most | is_code.to_numpy(bool)))
            if is_group.sum() >= 4 and sizes[is_group].max() > 1:
                for value in sizes.index[~is_group]:
                    reason = f"{name} is {value} for {sizes[value]} people, too many to be one unit"
                    self.ledger.add("noted", reason, code="not_a_family")
                self.table[name] = self.table[name].mask(self.table[name].map(~is_group) == 1)
                return [name]
        return []

    def prepared(self, roles: Roles) -> Cohort:
        if roles.site is not None:
            self._note_gaps(roles.site, f"no value for {roles.site}; they count as one more site")
            if self.table[roles.site].isna().any():
                self.table[roles.site] = as_labels(self.table[roles.site]).fillna(UNKNOWN_SITE)
        for name in roles.covariates:
            self._note_gaps(name, f"no value for {name}; they count as average in it")
            if self.table[name].nunique() > 2 and holds_categories(self.cohort, name):
                self.table[name] = as_labels(self.table[name])
                reason = f"the numbers in {name} are read as categories"
                self.ledger.add("noted", reason, code="category_codes")
        links = []
        if roles.person is not None:
            for first, *others in self.table.groupby(roles.person).groups.values():
                links += [(first, other) for other in others]
        duplicates = (*self.cohort.duplicates, *links)
        return replace(
            self.cohort, participants=self.table, ledger=self.ledger, duplicates=duplicates
        )

    def _about(self, topic: Topic) -> list[str]:
        """A target on a topic rules out the other columns on it, such as the age in months."""
        if any(topic_of(target) == topic for target in self.targets):
            return []
        return [name for name in columns_about(self.table, topic) if name not in self.targets]

    def _divides_into_sites(self, name: str) -> bool:
        column = self.table[name].dropna()
        is_whole = not pd.api.types.is_float_dtype(column) or (column % 1 == 0).all()
        return bool(is_whole) and 1 < column.nunique() <= len(column) / 2

    def _is_measured(self, name: str) -> bool:
        column = self.table[name]
        words = stray_words(column)
        if words or pd.api.types.is_float_dtype(column):
            # Such as the age "89+", which is a gap here because nobody asked for the column.
            column = pd.to_numeric(column, errors="coerce").replace([np.inf, -np.inf], np.nan)
        elif not pd.api.types.is_numeric_dtype(column) and column.nunique() > column.count() / 4:
            # Too many to be categories, such as the ages "034Y" or "20-25".
            column = column.astype(str).str.extract(r"^(\d+(?:\.\d+)?)")[0].astype(float)
        if column.nunique() < 2:
            return False
        if column.count() < _LEAST_SHARE_KNOWN * len(column):
            reason = f"{name} is not used as a covariate, since most people lack it"
            self.ledger.add("noted", reason, code="covariate_not_used", caution=True)
            return False
        self.table[name] = column
        return True

    def _leaves_enough(self, names: list[str]) -> bool:
        """Tests given the covariates are of the people who have them all."""
        complete = self.table[list(dict.fromkeys([*names, *self.targets]))].dropna(subset=names)
        keeps_targets = all(
            complete[target].nunique() > 1 or self.table[target].nunique() < 2
            for target in self.targets
        )
        if keeps_targets and len(complete) >= _LEAST_SHARE_COMPLETE * len(self.table):
            return True
        reason = (
            f"{names[-1]} is not used as a covariate, since its gaps would leave too few people, "
            "or only one class"
        )
        self.ledger.add("noted", reason, code="covariate_not_used", caution=True)
        return False

    def _is_copy(self, name: str) -> bool:
        """Classes may be cut from a covariate. A diagnosis or a score that follows one is not."""
        for target in self.targets:
            if names_a_diagnosis(self.table[target]):
                continue
            both = self.table[[target, name]].dropna()
            truth = design_matrix(both[[target]])
            most = (
                _COPY_OF_AMOUNTS_R2 if both[target].nunique() > _MOST_CUT_CLASSES else NEAR_COPY_R2
            )
            if len(both) and explained_share(truth, both[[name]]) > most:
                reason = (
                    f"{name} is nearly a copy of {target}, so it is not used as a covariate: a "
                    "result about one may be about the other"
                )
                self.ledger.add("noted", reason, code="covariate_not_used", caution=True)
                return True
        return False

    def _is_fixed_by(self, site: Sequence[str], name: str) -> bool:
        if not site:
            return False
        sites = as_labels(self.table[site[0]]).fillna(UNKNOWN_SITE).to_frame()
        return explained_share(design_matrix(self.table[[name]]), sites) > _FIXED_BY_SITE_R2

    def _note_gaps(self, name: str, reason: str) -> None:
        for person in self.table.index[self.table[name].isna()]:
            self.ledger.add("filled in", reason, code="missing_covariate", participant_id=person)
