"""Weighing several models' held-out logits by non-negative least squares (Breiman 1996)."""

from dataclasses import dataclass, replace

import numpy as np

from mindprint.models.calibration import given_positive
from mindprint.models.link import Link

_MOST_SWEEPS = 2000
_SETTLED = 1e-7
_DOUBT = 0.5


@dataclass(frozen=True, eq=False)
class Combiner:
    """Every array leads with a problem axis: the real target, and then any shuffles of it.

    Logits are (problem, row, source, output), with NaN where a person lacks a source. A source is
    centred on the people who have it and adds nothing for the others, so having it says nothing.
    Each set of sources that people have gets its own weights, from `gram` and `moments`.
    `expected` is the mean on the `link`'s scale or, for classes, which have no link, their shares.
    `spread` is the standard deviation of what was regressed.
    """

    centres: np.ndarray
    gram: np.ndarray
    moments: np.ndarray
    expected: np.ndarray
    link: Link | None
    spread: np.ndarray
    n_samples: int

    @classmethod
    def of_classes(cls, held_out: np.ndarray, labels: np.ndarray) -> "Combiner":
        """`labels` are (problem, row) class numbers."""
        one_hot = np.eye(held_out.shape[-1])[labels]
        shares = np.maximum(one_hot.mean(axis=1), 0.1 / labels.shape[1])
        return cls._fit(held_out, one_hot - shares[:, None], shares, None)

    @classmethod
    def of_numbers(cls, held_out: np.ndarray, y: np.ndarray) -> "Combiner":
        """`y` is (problem, row). A skewed one is linked, where that lowers the error."""
        y = y[..., None].astype(float)

        def fit(link: Link) -> "Combiner":
            linked = link.forward(y)
            mean = linked.mean(axis=1)
            return cls._fit(held_out, linked - mean[:, None], mean, link)

        plain = fit(Link.identity(len(y)))
        link = Link.for_targets(y)
        if not link.bend.any():
            return plain
        is_better = link.lowers_error(y, plain.logits(held_out), fit(link).logits(held_out))
        return fit(link.only_for(is_better))

    @classmethod
    def _fit(
        cls, held_out: np.ndarray, truth: np.ndarray, expected: np.ndarray, link: Link | None
    ) -> "Combiner":
        n_problems, n, n_sources, _ = held_out.shape
        counts = np.maximum(has_source(held_out[0]).sum(axis=0), 1)
        centres = np.nansum(held_out, axis=1) / counts[:, None]
        spread = np.ones((n_problems, 1)) if link is None else truth.std(axis=1)
        blank = cls(centres, np.empty(0), np.empty(0), expected, link, spread, n)
        scores = blank._scores(held_out).swapaxes(1, 2)
        weighted = scores * expected[:, None, None] if link is None else scores
        flat = scores.reshape(n_problems, n_sources, -1)
        gram = weighted.reshape(flat.shape) @ flat.swapaxes(1, 2) / n
        moments = (flat @ truth.reshape(n_problems, -1, 1))[..., 0] / n
        # A weak model's held-out logits often lean the wrong way, which would hand all the weight
        # to a useless source. The first source is therefore presumed to be of some use.
        moments[:, 0] = given_positive(moments[:, 0], blank._errors(gram)[:, 0])
        return replace(blank, gram=gram, moments=moments)

    def doubting(self, sources: np.ndarray) -> "Combiner":
        """These sources may well be useless, so what they show is cut by half a standard error."""
        return replace(self, moments=self.moments - _DOUBT * sources * self._errors(self.gram))

    def _errors(self, gram: np.ndarray) -> np.ndarray:
        """The standard errors of useless sources' `moments`."""
        return np.asarray(self.spread * np.sqrt(np.einsum("pss->ps", gram) / self.n_samples))

    def first(self) -> "Combiner":
        """For the real target alone."""
        names = ("centres", "gram", "moments", "expected", "spread")
        arrays = {name: getattr(self, name)[:1].copy() for name in names}
        return replace(self, link=self.link and self.link.first(), **arrays)

    def terms(self, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights (problem, row, source) and offsets (problem, row, output), by what rows have."""
        patterns, pattern_of = np.unique(present, axis=0, return_inverse=True)
        weights, offsets = zip(*map(self._terms, patterns), strict=True)
        rows = pattern_of.ravel()
        return np.stack(weights, axis=1)[:, rows], np.stack(offsets, axis=1)[:, rows]

    def logits(self, sources: np.ndarray) -> np.ndarray:
        """(problem, row, output)."""
        weights, offsets = self.terms(has_source(sources[0]))
        return np.asarray(np.einsum("prs,prso->pro", weights, self._scores(sources)) + offsets)

    def _scores(self, sources: np.ndarray) -> np.ndarray:
        scores = sources - self.centres[:, None]
        scores[:, ~has_source(sources[0])] = 0
        if self.link is None:
            # What is common to a row's logits means nothing.
            scores -= np.einsum("prso,po->prs", scores, self.expected)[..., None]
        return np.asarray(scores)

    def _terms(self, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = non_negative_solution(self.gram, self.moments * present)
        # Useless sources all get zero, and constant predictions would rank people by their fold.
        # They then share the weight that one standard error amounts to.
        is_idle = ~weights.any(axis=1, keepdims=True)
        sizes = np.sqrt(self.n_samples * np.einsum("pss->ps", self.gram)) * present.sum()
        even = np.divide(self.spread * present, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        if self.link is not None:
            return np.where(is_idle, even, weights), self.expected
        # Least squares on class indicators is discriminant analysis, but for this scale.
        explained = (weights * self.moments).sum(axis=1, keepdims=True) / (
            self.expected.shape[1] - 1
        )
        # A perfect split of n samples is evidence of odds near n to 1, not of certainty.
        left = np.maximum(1 - explained, explained / (2 * np.log(self.n_samples + 1)))
        offsets = np.log(self.expected) - explained / left * (1 / self.expected - 1) / 2
        return np.where(is_idle, even, weights / left), offsets


def has_source(sources: np.ndarray) -> np.ndarray:
    """(row, source, output) logits -> (row, source)."""
    return np.asarray(~np.isnan(sources[..., 0]))


def non_negative_solution(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Per problem, the w >= 0 that minimises w'Gw - 2w'm, by coordinate descent.

    A source whose moment is exactly zero, as an absent one's is, stays out.
    """
    weights = np.zeros_like(moments)
    sizes = np.einsum("pss->ps", gram)
    steps = np.divide(1, sizes, out=np.zeros_like(sizes), where=(sizes > 0) & (moments != 0))
    for _ in range(_MOST_SWEEPS):
        before = weights.copy()
        for source in range(weights.shape[1]):
            slope = moments[:, source] - np.einsum("ps,ps->p", gram[:, source], weights)
            weights[:, source] = np.maximum(weights[:, source] + steps[:, source] * slope, 0)
        moved = np.abs(weights - before).max(axis=1)
        if (moved <= _SETTLED * weights.max(axis=1)).all():
            break
    return weights
