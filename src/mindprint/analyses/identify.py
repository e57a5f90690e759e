"""Who is who across visits or runs, and how reliable is each edge?"""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import prepare, require_room_for_edges
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Result
from mindprint.analyses.settings import IdentifySettings
from mindprint.cohort import Cohort
from mindprint.cohort.roles import NONE, Roles
from mindprint.evaluate import scoring
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.tables import CHANCE_MODEL
from mindprint.evaluate.verdicts import decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.scaling import column_means
from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import parallel_map
from mindprint.samples.finding_roles import find_roles
from mindprint.samples.measures import FisherZ, SquareRoot
from mindprint.samples.occasions import Occasions
from mindprint.samples.people import measure_people
from mindprint.stats.reliability import discriminability, intraclass_correlations

MAIN_METHOD = "centred root"
FINN_METHOD = "finn"
_Z_95 = 1.96


@takes_keywords(IdentifySettings)
def identify(cohort: Cohort, *, settings: IdentifySettings) -> Result[IdentifySettings]:
    """Match each scan to a person at another visit or run: connectome fingerprinting.

    Parameters
    ----------
    cohort
        From `load`, with several visits or runs of each person; or with a row per scan, and a
        column such as `subject` that says whose it is.

    Returns
    -------
    A result with `verdicts`, `scores` (accuracy and discriminability, beside the method of Finn et
    al. 2015), `predictions` (each match) and `reliability` (each edge's ICC).

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import mindprint
    >>> rng = np.random.default_rng(0)
    >>> brains = rng.normal(size=(10, 12, 12))
    >>> scans = [rng.normal(size=(100, 12)) @ brain for brain in brains for visit in (1, 2)]
    >>> table = pd.DataFrame({"subject": np.repeat(np.arange(10), 2)})
    >>> mindprint.identify(mindprint.Cohort.from_arrays(scans, table)).answer("above_chance")
    'yes'
    """
    asked = Roles(settings.family, settings.site, (NONE,))
    cohort, roles = find_roles(prepare(cohort, settings), asked, [])
    occasions = Occasions.of(cohort, settings.across, roles.person)
    people = occasions.people
    require_room_for_edges(occasions.scans, "Comparing")
    z, layout = measure_people(occasions.scans, [FisherZ()])
    for row in np.flatnonzero(np.isnan(z.sum(axis=1))):
        reason = "missing edges take the mean when matching, and are left out of the ICC"
        person = people.ids[occasions.person[row]]
        people.ledger.add("filled in", reason, code="missing_features", participant_id=person)
    roots, _ = measure_people(occasions.scans, [SquareRoot()])
    matchings = [
        partial(_match_centred, roots, occasions),
        partial(_match_as_finn, z, occasions),
    ]
    main, finn = parallel_map(call, matchings, "Matching")
    sites = np.zeros(len(people), dtype=int)
    if roles.site is not None:
        sites = pd.factorize(people.labels(roles.site))[0]
    test = _Test(occasions, sites, people.units(roles.family, sure=True), settings)
    p_value, finn_p_value = parallel_map(test.p_value, [main, finn], "Permutations")
    chance = test.chance(main)
    accuracy = test.accuracy(main.trials)
    scores = [
        *test.scores(main, "main", p_value),
        *test.scores(finn, "comparison", finn_p_value),
        (CHANCE_MODEL, "baseline", occasions.across, "accuracy", chance, chance, chance, np.nan),
        *test.scores_by_pair(main, "main"),
        *test.scores_by_pair(finn, "comparison"),
    ]
    how = f"{settings.permutations:,} permutations of identities"
    if roles.site is not None:
        how += f" within {roles.site}"
    effect = Estimate(*(value - chance for value in accuracy))
    index = FeatureIndex(layout, people.regions)
    iccs = np.array(intraclass_correlations(z, occasions.person, occasions.occasion))
    agreement, consistency = index.by_item(iccs)
    columns = ["model", "role", "scheme", "metric", *Estimate._fields, "p_value"]
    tables = {
        "verdicts": verdict_table([decide("above_chance", effect, p_value, "accuracy", how)]),
        "scores": pd.DataFrame(scores, columns=columns),
        "predictions": pd.concat(
            [_named(one, occasions) for one in (main, finn)], ignore_index=True
        ),
        "reliability": index.item_names().assign(icc=agreement, icc_consistency=consistency),
    }
    return Result(analysis="identify", settings=settings, cohort=people, roles=roles, tables=tables)


@dataclass(frozen=True, eq=False)
class _Matches:
    """`trials` has each `scan`'s best `match` at each other occasion, and their `similarity`.

    `is_right` is missing where the person has no scan there. `shares` are of discriminability,
    indexed by person.
    """

    method: str
    trials: pd.DataFrame
    shares: pd.Series


def _match_centred(roots: np.ndarray, occasions: Occasions) -> _Matches:
    """What everyone shares at a visit, such as its scanner or task, tells nobody apart."""
    centred = np.array(roots)
    for rows in pd.Series(occasions.occasion).groupby(occasions.occasion).indices.values():
        centred[rows] -= column_means(roots[rows])
    return _match(MAIN_METHOD, np.nan_to_num(centred, copy=False), occasions)


def _match_as_finn(z: np.ndarray, occasions: Occasions) -> _Matches:
    """By the Pearson correlation of two scans' edges, which is the cosine of centred rows."""
    r = np.tanh(z)
    filled = np.where(np.isnan(r), column_means(r), r)
    filled -= filled.mean(axis=1, keepdims=True)
    return _match(FINN_METHOD, filled, occasions)


def _match(method: str, points: np.ndarray, occasions: Occasions) -> _Matches:
    """By the cosine between rows of `points` (scan, edge), which is overwritten."""
    person = occasions.person
    occasion = occasions.occasion
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    galleries = pd.Series(occasion).groupby(occasion).indices
    trials = []
    shares = []
    for rows in pieces(len(points), len(points)):
        for row, similarity in enumerate(points[rows] @ points.T, rows.start):
            is_own = person == person[row]
            shares += [(person[row], one) for one in discriminability(similarity, is_own, row)]
            for other, gallery in galleries.items():
                if other != occasion[row]:
                    best = gallery[similarity[gallery].argmax()]
                    is_right = float(is_own[best]) if is_own[gallery].any() else np.nan
                    trials.append((row, best, similarity[best], is_right))
    return _Matches(
        method,
        pd.DataFrame(trials, columns=["scan", "match", "similarity", "is_right"]),
        pd.DataFrame(shares).set_index(0)[1],
    )


def _named(matches: _Matches, occasions: Occasions) -> pd.DataFrame:
    trials = matches.trials.dropna()
    ids = occasions.people.ids[occasions.person]
    labels = np.array(occasions.labels, dtype=object)[occasions.occasion]
    return pd.DataFrame(
        {
            "participant_id": ids[trials["scan"]],
            "session": labels[trials["scan"]],
            "model": matches.method,
            "scheme": occasions.across,
            "fold": labels[trials["match"]],
            "truth": ids[trials["scan"]],
            "prediction": ids[trials["match"]],
            "score": trials["similarity"],
        }
    )


@dataclass(frozen=True, eq=False)
class _Test:
    """`sites` and `units` are each person's. Under the null, a site's scans are anyone's there."""

    occasions: Occasions
    sites: np.ndarray
    units: np.ndarray
    settings: IdentifySettings

    def scores(self, matches: _Matches, role: str, p_value: float) -> list[tuple[object, ...]]:
        start = (matches.method, role, self.occasions.across)
        return [
            (*start, "accuracy", *self.accuracy(matches.trials), p_value),
            (*start, "discriminability", *self._discriminability(matches.shares), np.nan),
        ]

    def scores_by_pair(self, matches: _Matches, role: str) -> list[tuple[object, ...]]:
        trials = matches.trials.dropna()
        occasion = self.occasions.occasion
        labels = self.occasions.labels
        pairs = trials.groupby([occasion[trials["scan"]], occasion[trials["match"]]])
        named = {f"{labels[first]} to {labels[second]}": own for (first, second), own in pairs}
        return [
            (matches.method, role, scheme, "accuracy", *self.accuracy(own), np.nan)
            for scheme, own in named.items()
        ]

    def accuracy(self, trials: pd.DataFrame) -> Estimate:
        """With Wilson's interval, which stays open at 100%. A unit's trials count as one."""
        trials = trials.dropna()
        share = float(trials["is_right"].mean())
        n = len(np.unique(self.units[self.occasions.person[trials["scan"]]]))
        pull = _Z_95**2 / n
        half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
        return Estimate(share, min(max(low, 0), share), max(min(high, 1), share))

    def chance(self, matches: _Matches) -> float:
        """The mean accuracy of these matches over all the permutations."""
        person = self.occasions.person
        occasion = self.occasions.occasion
        has = np.zeros((len(self.sites), occasion.max() + 1))
        has[person, occasion] = 1
        both = np.zeros((self.sites.max() + 1, has.shape[1], has.shape[1]))
        np.add.at(both, self.sites, has[:, :, None] * has[:, None, :])
        scan, match = matches.trials[["scan", "match"]].to_numpy().T
        is_local = self.sites[person[scan]] == self.sites[person[match]]
        site = self.sites[person[scan[is_local]]]
        one = occasion[scan[is_local]]
        other = occasion[match[is_local]]
        right = both[site, one, other] / (both[site, one, one] * both[site, other, other])
        return float(right.sum() / matches.trials["is_right"].count())

    def p_value(self, matches: _Matches) -> float:
        count = self.settings.permutations
        if not count:
            return np.nan
        rng = generator(self.settings.seed, Stream.SHUFFLES)
        person = self.occasions.person
        cells = self.sites[person] * len(self.occasions.labels) + self.occasions.occasion
        places = np.argsort(cells, kind="stable")
        scan, match = matches.trials[["scan", "match"]].to_numpy().T
        right = matches.trials["is_right"].sum()
        shuffled = np.empty_like(person)
        as_good = 1
        for _ in range(count):
            shuffled[places] = person[np.argsort(cells + rng.random(len(cells)))]
            as_good += np.sum(shuffled[scan] == shuffled[match]) >= right
        return as_good / (count + 1)

    def _discriminability(self, shares: pd.Series) -> Estimate:
        units = shares.groupby(self.units[shares.index]).agg(["sum", "count"])
        rng = generator(self.settings.seed, Stream.BOOTSTRAP)
        sums, counts = (scoring.unit_weights(units.index.to_numpy(), rng) @ units.to_numpy()).T
        return Estimate(shares.mean(), *np.quantile(sums / counts, [0.025, 0.975]))
