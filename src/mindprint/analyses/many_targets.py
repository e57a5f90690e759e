"""What `predict` and `apply` do with several targets: each as it would be alone, and q-values."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
import pandas as pd

from mindprint.analyses.results import ManyTargets, Result
from mindprint.analyses.settings import ApplySettings, PredictSettings
from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.columns import plain_name
from mindprint.cohort.roles import NONE, Roles
from mindprint.errors import InputError
from mindprint.evaluate.discoveries import PREFIXES, finding, with_discoveries
from mindprint.evaluate.motion import HIGH_MOTION
from mindprint.evaluate.person_tests import DEFAULT_PERMUTATIONS, shuffled_p
from mindprint.evaluate.table_checks import GivesTargetAway
from mindprint.evaluate.verdicts import LEVEL
from mindprint.runtime.caching import caching_across_targets
from mindprint.runtime.workers import map_in_runs
from mindprint.saving.trained import ModelSet, models_in
from mindprint.stats.fdr import q_values
from mindprint.stats.sequential import Batch, Tally, refined

S = TypeVar("S", PredictSettings, ApplySettings)

MOST_IN_FULL = 5
# The first round of shuffles, for all targets together and at least for each.
_FIRST_SHUFFLES = (10_000, 200)
# Seeds lie below this, so each batch of shuffles gets a seed that no other has.
_SEEDS = 2**31


class Brevity(NamedTuple):
    """For a target that gets no explanations or figures. The audit skips the other `targets`."""

    permutations: int
    targets: tuple[str, ...]
    keeps_weights: bool


class OneTarget(Protocol):
    def run(self) -> Result[Any]: ...


@runtime_checkable
class RefitsShuffles(Protocol):
    def refitted_p(self, count: int, seed: int) -> float:
        """The p-value against chance, from this many complete refits."""


Start = Callable[[Any, Brevity | None], OneTarget]


def with_own_roles(settings: S, target: str) -> S:
    """The settings of one target, which is not its own covariate, site or family."""
    own = plain_name(target)
    changes: dict[str, object] = {"target": target}
    covariates = tuple(name for name in settings.covariates if plain_name(name) != own)
    if covariates != settings.covariates:
        changes["covariates"] = covariates or (NONE,)
    changes |= {
        role: NONE for role in ("site", "family") if plain_name(vars(settings)[role]) == own
    }
    changes["by"] = tuple(name for name in settings.by if plain_name(name) != own)
    return settings.model_copy(update=changes)


@dataclass(frozen=True, eq=False)
class TargetRuns:
    """`each` has every target's settings. The `optional` ones, a pattern's, may be left out.

    With `all_in_full`, none is run briefly. `cohort` holds everyone whom any target may take.
    """

    start: Start
    cohort: Cohort
    settings: PredictSettings | ApplySettings
    each: Mapping[str, Any]
    optional: frozenset[str] = frozenset()
    all_in_full: bool = False

    def run(self) -> ManyTargets:
        explains = "none" not in self.settings.explain
        brevity = None
        if len(self.each) > MOST_IN_FULL and not self.all_in_full:
            total, least = _FIRST_SHUFFLES
            first = int(np.clip(total // len(self.each), least, DEFAULT_PERMUTATIONS))
            brevity = Brevity(first, tuple(self.each), explains)
        with caching_across_targets():
            parts = self._run_each(self._in_order(), brevity)
            parts = {name: parts[name] for name in self.each if name in parts}
            tallies = self._tallies(parts)
            if brevity is not None and explains:
                parts |= self._run_each(_strongest(_table(parts, tallies)), None)
                for name, tally in _first_tallies(parts).items():
                    tallies[name] = max(tallies[name], tally, key=lambda one: one.shuffles)
        table = _table(parts, tallies)
        rows = table.set_index("target")
        parts = {name: _corrected(part, rows.loc[name], table) for name, part in parts.items()}
        _correct_other_questions(parts)
        return self._gathered(parts, table)

    def _in_order(self) -> list[str]:
        """The most people first, and those of the same people together, which shares the most."""
        gaps = self.cohort.participants.reindex(columns=list(self.each)).isna()
        return sorted(self.each, key=lambda name: (gaps[name].sum(), gaps[name].tolist()))

    def _run_each(self, names: Sequence[str], brevity: Brevity | None) -> dict[str, Result[Any]]:
        task = partial(_run_one, self.start, self.optional, brevity)
        outcomes = map_in_runs(task, [self.each[name] for name in names], "Targets")
        parts = {}
        refusals = []
        for name, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, Result):
                parts[name] = outcome
            else:
                refusals.append(outcome)
                note_no_target(self.cohort.ledger, name, outcome)
        if refusals and not parts:
            raise InputError(f"None of these columns can be a target. For one: {refusals[0]}")
        return parts

    def _tallies(self, parts: Mapping[str, Result[Any]]) -> dict[str, Tally]:
        tallies = _first_tallies(parts)
        is_quick = {name: parts[name].shuffles_cheaply for name in tallies}
        coarse = [one for name, one in tallies.items() if not is_quick[name]]
        needed = round(len(tallies) / LEVEL)
        if any(one.shuffles + 1 < needed for one in coarse):
            reason = (
                f"{coarse[0].shuffles} permutations are too few for one target to pass alone among "
                f"{len(tallies)}; give {needed}, or leave --permutations out"
            )
            self.cohort.ledger.add("noted", reason, code="coarse_p_values", caution=True)
        quick = {name: one for name, one in tallies.items() if is_quick[name]}
        return tallies | refined(quick, len(tallies), LEVEL, partial(self._p_values, parts))

    def _p_values(self, parts: Mapping[str, Result[Any]], batches: Sequence[Batch]) -> list[float]:
        tests = []
        for name, start, count in batches:
            part = parts[name]
            seed = self.settings.seed + _SEEDS * start
            main = part.scored[0]
            if main.held.null_outputs is None:
                units = part.cohort.units(part.roles.family)
                test = partial(shuffled_p, main.held, units, main.resamples.crossed, count, seed)
            else:
                test = partial(_refitted_p, self.start, self.each[name], count, seed)
            tests.append(test)
        return map_in_runs(call, tests, "More permutations")

    def _gathered(self, parts: dict[str, Result[Any]], table: pd.DataFrame) -> ManyTargets:
        tables = {"targets": table}
        for name in ("verdicts", "scores", "predictions", "score_differences"):
            own = {
                target: part.tables[name] for target, part in parts.items() if name in part.tables
            }
            if own:
                tables[name] = (
                    pd.concat(own, names=["target"]).reset_index(0).reset_index(drop=True)
                )
        if "score_differences" in tables:
            differences = tables["score_differences"]
            differences["q_value"] = q_values(differences["p_value"].to_numpy(float))
        _gather_ledgers(self.cohort, parts)
        models = tuple(one for part in parts.values() for one in models_in(part.model))
        first = next(iter(parts.values()))
        return ManyTargets(
            analysis=first.analysis,
            settings=self.settings,
            cohort=self.cohort,
            roles=_all_roles(self.cohort, [part.roles for part in parts.values()]),
            tables=tables,
            by_target=parts,
            model=ModelSet(models) if models else None,
        )


def note_no_target(ledger: Ledger, name: str, why: str) -> None:
    reason = f"{name} matches --target but was not predicted: {why.rstrip('.')}"
    ledger.add("left out", reason, code="not_a_target", caution=True)


def _run_one(
    start: Start, optional: frozenset[str], brevity: Brevity | None, settings: Any
) -> Result[Any] | str:
    """The result, or why an optional target has none."""
    try:
        result = start(settings, brevity).run()
    except InputError as error:
        if settings.target in optional and not isinstance(error, GivesTargetAway):
            return str(error)
        raise InputError(f"Target {settings.target}: {error}") from None
    # The bootstrap's draws have served, and would be most of what is kept for each target.
    drawn = [replace(one.resamples, weights=np.empty((0, 0))) for one in result.scored]
    scored = [replace(one, resamples=own) for one, own in zip(result.scored, drawn, strict=True)]
    return replace(result, scored=scored)


def _refitted_p(start: Start, settings: Any, count: int, seed: int) -> float:
    one = start(settings, None)
    assert isinstance(one, RefitsShuffles)
    return one.refitted_p(count, seed)


def _first_tallies(parts: Mapping[str, Result[Any]]) -> dict[str, Tally]:
    return {
        name: Tally.of(part.verdicts["p_value"].iloc[0], part.shuffles)
        for name, part in parts.items()
        if part.answer("above_chance") != "untested"
    }


def _table(parts: Mapping[str, Result[Any]], tallies: Mapping[str, Tally]) -> pd.DataFrame:
    """targets.tsv."""
    rows = []
    for name, part in parts.items():
        tested = part.scored[0].held.rows if part.scored else np.empty(0, dtype=int)
        people = part.cohort.names()["participant_id"].iloc[tested].nunique()
        row = {"target": name, "n": people, **finding(part.tables)}
        if name in tallies:
            row["p_value"] = tallies[name].p_value
        row["permutations"] = tallies.get(name, Tally(0, 0)).shuffles
        rows.append(row | {"covariates": ",".join(part.roles.confounds) or None})
    return with_discoveries(pd.DataFrame(rows))


def _strongest(table: pd.DataFrame) -> list[str]:
    """Of the discoveries, first those that add to the covariates, by their distance from chance."""
    found = table[table["answer"] == "yes"]
    ranked = found.assign(
        adds=found["added_answer"] != "no",
        distance=(found["value"] - found["chance"]) / (found["value"] - found["ci_low"]),
    ).sort_values(["adds", "distance"], ascending=False)
    return list(ranked["target"].head(MOST_IN_FULL))


def _corrected(part: Result[Any], row: Any, table: pd.DataFrame) -> Result[Any]:
    """With the p-values and answers of targets.tsv, so that no page says more than that does."""
    tables = dict(part.tables)
    if row["answer"] != "yes" and part.is_brief:
        tables.pop("weights", None)
    if not part.scored:
        return replace(part, tables=tables)
    verdicts = tables["verdicts"] = part.verdicts.copy()
    for question, prefix in PREFIXES.items():
        if row[f"{prefix}answer"] == "untested":
            continue
        place = verdicts.index[verdicts["question"] == question][0]
        test = str(verdicts.loc[place, "test"])
        if question == "above_chance":
            test = test.replace(f"{part.shuffles:,}", f"{row['permutations']:,}", 1)
        among = table[f"{prefix}q_value"].count()
        test += f" (q = {row[f'{prefix}q_value']:.2g} over {among} targets)"
        values = [row[f"{prefix}answer"], row[f"{prefix}p_value"], test]
        verdicts.loc[place, ["answer", "p_value", "test"]] = values
    scores = tables["scores"] = part.scores.copy()
    is_tested = (scores["role"] == "main") & (scores["metric"] == row["metric"])
    scores.loc[is_tested & scores["p_value"].notna(), "p_value"] = row["p_value"]
    models = (replace(one, above_chance=row["answer"]) for one in models_in(part.model))
    return replace(part, tables=tables, model=next(models, None))


def _correct_other_questions(parts: Mapping[str, Result[Any]]) -> None:
    """A yes to a question that targets.tsv does not hold must pass by its q-value too."""
    own = {name: part.verdicts for name, part in parts.items() if "verdicts" in part.tables}
    for question, rows in pd.concat(own).groupby("question") if own else ():
        if question in PREFIXES:
            continue
        q = q_values(rows["p_value"].to_numpy(float))
        for name, place in rows.index[(rows["answer"] == "yes") & (q > LEVEL)]:
            own[name].loc[place, "answer"] = "no"
            reason = f"{question} would pass alone, but not among {len(rows)} targets"
            parts[name].cohort.ledger.add("noted", reason, code="not_a_discovery", caution=True)


def _gather_ledgers(cohort: Cohort, parts: Mapping[str, Result[Any]]) -> None:
    """What holds for every target is said once, and the rest under the target's name."""
    # Motion is measured once more in the whole cohort, which speaks for all the targets.
    entries = {
        name: dict.fromkeys(one for one in part.cohort.ledger.entries if one.code != HIGH_MOTION)
        for name, part in parts.items()
    }
    counts = Counter(entry for own in entries.values() for entry in own)
    gathered = [entry for entry, count in counts.items() if count == len(parts)]
    for name, own in entries.items():
        cohort.sources.update(parts[name].cohort.sources)
        for entry in own:
            if counts[entry] < len(parts):
                is_clear = entry.code == "no_value" or (counts[entry] > 1 and not entry.caution)
                reason = entry.reason if is_clear else f"for {name}, {entry.reason}"
                gathered.append(entry._replace(reason=reason))
    cohort.ledger.entries.extend(gathered)


def _all_roles(cohort: Cohort, roles: Sequence[Roles]) -> Roles:
    """The columns that were allowed for with any of the targets."""
    single = {
        role: next(filter(None, (vars(one)[role] for one in roles)), None)
        for role in ("family", "site", "person")
    }
    names = dict.fromkeys(name for one in roles for name in one.covariates)
    return Roles(covariates=tuple(name for name in names if name in cohort.participants), **single)
