"""Fit the causal forest, and turn its stored draws into effects for any rows."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from ..bart.compiled import entry
from ..bart.lanes import padded
from ..bart.model import to_outcome
from ..bart.prior import noise_scale, rough_sigma
from ..bart.regression import Columns
from ..bart.running import Schedule, Seed, run_chains
from ..bart.stored import StoredForest
from . import large
from .chain import CausalChain, CausalPrior
from .index import recompute_index
from .inputs import Inputs
from .terms import IN_ARM, Covariates, add_term

UNTREATED, EFFECT = IN_ARM[:, 0].copy(), IN_ARM[:, 1] - IN_ARM[:, 0]  # what a term counts for


@entry
def _add_terms(
    terms: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    by_arm: np.ndarray,
    data: Covariates,
    out: np.ndarray,
) -> None:
    first = 0
    for draw in range(counts.size):
        recompute_index(weights[draw], data)
        for k in range(first, first + counts[draw]):
            times = by_arm[terms[k].arm] * terms[k].coefficient
            if times != 0:
                add_term(out[draw], times, terms[k], data, 0, out.shape[1])
        first += counts[draw]


class CausalModel:
    """Posterior draws of f(x, z). The last of ``columns`` is always the propensity score."""

    def __init__(
        self,
        columns: Columns,
        z: np.ndarray,
        y: np.ndarray,
        binary: bool,
        prior: CausalPrior,
        schedule: Schedule,
        seed: Seed,
        progress: bool,
        weight: np.ndarray | None = None,
    ) -> None:
        self.binary, self.shape = binary, (schedule.chains, schedule.draws)
        if binary:
            self._centre, self._scale = float(ndtri(y.mean())), 1.0
        else:
            self._centre = float(y.mean())
            self._scale = float(np.ptp(y) * np.std((y - self._centre) / np.ptp(y)))
            y = (y - self._centre) / self._scale
            noise = noise_scale(rough_sigma([*columns, z], y), prior.mu.nu, 0.9)
            prior = replace(prior, mu=replace(prior.mu, noise_scale=noise))
        inputs = Inputs(columns, z, prior.terms is not None, weight)
        offset = self._centre if binary else None
        self.prior, self._grid, self._standardiser = prior, inputs.grid, inputs.standardiser

        chain = large.LargeChain if y.size > large.SAMPLE else CausalChain
        start = partial(chain, inputs, y, prior, offset=offset, burn=schedule.burn)
        self._draws = draws = run_chains(start, schedule, seed, progress)
        self.mu, self.tau = (
            StoredForest.from_sizes(draws.pop(name), draws["size"][:, f], draws["base"][:, f])
            for f, name in enumerate(("mu", "tau"))
        )
        b = draws["multiplier"].astype(np.float32)[..., None]
        self._a, self._b0, self._b1 = b[:, 0, 0], b[:, 1, 0], b[:, 1, 1]

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        """Draws of the noise sd, as (chain, draw): one, or one for each arm."""
        sigma = self._scale * self._draws["precision"].T.reshape(2, *self.shape) ** -0.5
        if self.binary:
            return {}
        if self.prior.noise_by_arm:
            return {"sigma_control": sigma[0], "sigma_treated": sigma[1]}
        return {"sigma": sigma[0]}

    def effect_terms(self) -> list[set[tuple[int, ...]]]:
        """For each draw, the columns of each term that differs between the arms."""
        terms, counts = self._draws["terms"], self._draws["term_count"]
        found: list[set[tuple[int, ...]]] = [set() for _ in counts]
        chosen = (EFFECT[terms["arm"]] != 0) & (terms["factors"] > 0)
        draws = np.repeat(np.arange(counts.size), counts)[chosen]
        for draw, term in zip(draws, terms[chosen], strict=True):
            found[draw].add(tuple(sorted(term["column"][: term["factors"]].tolist())))
        return found

    def effect(self, columns: Columns) -> np.ndarray:
        """Draws of f(x, 1) - f(x, 0), as (chain, draw, row)."""
        effect, untreated = self._parts(columns, self.binary)
        if untreated is None:
            return np.multiply(effect, self._scale, dtype=float)
        untreated += self._centre
        return ndtr(untreated + effect) - ndtr(untreated)

    def outcome(self, columns: Columns, z: np.ndarray) -> np.ndarray:
        """Draws of f(x, z), as (chain, draw, row)."""
        effect, untreated = self._parts(columns, True)
        return to_outcome(untreated + effect * z, self._centre, self._scale, self.binary)

    def _parts(self, columns: Columns, both: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """On the sampler's scale: the effect and, if `both`, the untreated outcome."""
        rows, bins = columns[0].size, self._grid.bins(columns)
        tau = self.tau.predict(bins, padded(rows))
        parts = [(tau * (self._b1 - self._b0), EFFECT)]
        if both:
            parts.append(
                (self.mu.predict(bins, padded(rows)) * self._a + tau * self._b0, UNTREATED)
            )
        if self.prior.terms:
            x = self._standardiser.apply(columns, slice(rows), padded(rows))
            stored = (self._draws[name] for name in ("terms", "term_count", "weights"))
            terms, counts, weights = stored
            for out, by_arm in parts:
                _add_terms(terms, counts, weights, by_arm, self._standardiser.covariates(x), out)
        effect, *rest = (out[:, :rows].reshape(*self.shape, rows) for out, _ in parts)
        return effect, rest[0] if rest else None
