"""One Markov chain of the causal forest, with or without the sum of terms."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..bart.chain import REFRESH
from ..bart.compiled import entry
from ..bart.forest import new_forest, new_rows
from ..bart.lanes import aligned
from ..bart.prior import Prior
from ..bart.running import Draws
from ..bart.stored import room_for, store_forest
from .forests import Scaled
from .index import Index
from .inputs import Inputs
from .selection import new_sum
from .sweep import STATE, Model, refresh, sweep
from .terms import TERM, TermPrior, fixed_terms


@dataclass(frozen=True)
class CausalPrior:
    """All the priors, on the scale of an outcome with sd 1, or the probit scale."""

    mu: Prior  # also holds the prior on the noise
    tau: Prior
    terms: TermPrior | None = None
    noise_by_arm: bool = False
    #: Keeps tau's scale off zero: its half-normal prior is multiplied by this power of it.
    repulsion: float = 0.0


_DRAW = np.dtype(
    [
        ("precision", np.float64, 2),  # by arm
        ("multiplier", np.float64, (2, 2)),  # by forest and arm
        ("base", np.float64, 2),  # by forest
        ("size", np.int64, 2),
        ("term_count", np.int64),
    ]
)


@entry
def _advance(
    model: Model,
    rng: Generator,
    keep: np.ndarray,
    draws: np.ndarray,
    branches: tuple[np.ndarray, np.ndarray],
    terms: np.ndarray,
    weights: np.ndarray,
) -> None:
    state, kept = model.state[0], 0
    for wanted in keep:
        if state.sweeps % REFRESH == 0:
            refresh(model)
        sweep(model, rng)
        state.sweeps += 1
        if wanted:
            draw = draws[kept]
            for f in range(2):  # "size" is a running total here
                used = draws[kept - 1]["size"][f] if kept else 0
                part = model.forests[f]
                draw["size"][f], draw.base[f] = store_forest(part.forest, branches[f], used)
            for arm in range(2):
                draw.precision[arm] = model.precision[arm]
                for f in range(2):
                    draw.multiplier[f, arm] = model.forests[f].multiplier[arm]
            draw.term_count = model.terms.in_use[0]
            for k in range(draw.term_count):
                terms[kept, k] = model.terms.terms[k]
            for column in range(weights.shape[1]):
                weights[kept, column] = model.walk.weights[column]
            kept += 1


class CausalChain:
    """The sampler behind `bcf` and `estimate`.

    ``y`` is on the prior's scale, or zeros and ones if a probit ``offset`` is given. The first
    fifth of ``burn`` fits the terms alone, so that the forests take only what the terms cannot.
    """

    def __init__(
        self,
        inputs: Inputs,
        y: np.ndarray,
        prior: CausalPrior,
        rng: Generator,
        *,
        offset: float | None = None,
        burn: int = 0,
    ) -> None:
        rows, binary = new_rows(inputs.sizes, inputs.weight), offset is not None
        size, term_prior = rows.residual.size, prior.terms or TermPrior(capacity=0)
        sign, target = np.zeros(size, np.int8), aligned(size, np.float32)
        sign[inputs.place] = 2 * y - 1 if binary else 0
        target[inputs.place] = 2 * y - 1 if binary else y
        effect_cuts = inputs.cuts.copy()
        effect_cuts[-1] = 0  # tau does not see the score
        start = 0.1 if prior.terms else 1.0
        mu = Scaled(
            new_forest(rows, inputs.bins, inputs.cuts, prior.mu),
            fit=aligned(size, np.float32),
            multiplier=start * np.array([0.5, 0.5]),
            shared=True,
            repulsion=0.0,
        )
        tau = Scaled(
            new_forest(rows, inputs.bins, effect_cuts, prior.tau),
            fit=aligned(size, np.float32),
            multiplier=start * np.array([-0.5, 0.5]),
            shared=False,
            repulsion=float(prior.repulsion),
        )
        state = np.zeros(1, STATE)
        state[0] = (
            0,
            burn // 5 if prior.terms else 0,
            [burn // 2 if p.sparse else np.inf for p in (prior.mu, prior.tau)],
            [part.forest.usable_columns for part in (mu, tau)],
            prior.mu.nu,
            prior.mu.noise_scale,
            offset or 0.0,
            binary,
            prior.noise_by_arm,
        )
        data = inputs.covariates()
        terms = new_sum(term_prior.capacity, size)
        weights, before = np.zeros((2, max(len(data.x) - 1, 0)))
        index = Index(weights, aligned(size, np.float32), before)
        if prior.terms:
            terms.in_use[0] = term_prior.fixed
            terms.terms[: term_prior.fixed] = fixed_terms(len(data.x), term_prior)
            index.weights[:] = inputs.least_squares_index(target)
        self.rng, self.work = rng, (prior.mu.trees + 10 * term_prior.capacity) * (size + 500)
        self.model = Model(
            target, sign, rows, np.ones(2), (mu, tau), terms, term_prior, index, data, state
        )

    def advance(self, keep: np.ndarray) -> Draws:
        """Make one sweep for each element of `keep`, and return those that it marks."""
        keep, model = np.ascontiguousarray(keep, bool), self.model
        draws = np.zeros(keep.sum(), _DRAW)
        mu, tau = (room_for(draws.size, part.forest) for part in model.forests)
        terms = np.zeros((draws.size, model.term_prior.capacity), TERM)
        weights = np.zeros((draws.size, model.walk.weights.size))
        _advance(model, self.rng, keep, draws, (mu, tau), terms, weights)
        used = draws["size"].max(axis=0, initial=0)
        draws["size"] = np.diff(draws["size"], axis=0, prepend=0)
        return {
            **{name: draws[name] for name in _DRAW.fields or ()},
            "mu": mu[: used[0]].copy(),
            "tau": tau[: used[1]].copy(),
            "terms": terms[np.arange(terms.shape[1]) < draws["term_count"][:, None]],
            "weights": weights,
        }
