"""A chain for a very large table: it finds its way on a sample of the rows, then takes them all.

Only burn-in sees the sample. Every kept draw comes from sweeps over the whole table.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..bart.chain import REFRESH
from ..bart.running import Draws
from .chain import CausalChain, CausalPrior
from .inputs import Inputs
from .sweep import Model

SAMPLE = 100_000  # rows


def sample_rows(z: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """A mask of up to `count` random rows, shared as evenly between the arms as they allow."""
    chosen = np.zeros(z.size, bool)
    for arm in range(2):
        rows = np.flatnonzero(z == arm)
        chosen[rng.permutation(rows)[: max(count // 2, count - (z.size - rows.size))]] = True
    return chosen


def unknowns(model: Model) -> list[np.ndarray]:
    """The arrays that say where a chain is. `refresh` works out the rest from them."""
    arrays = [model.state, model.precision, model.walk.weights]
    arrays += [model.terms.terms, model.terms.in_use]
    for part in model.forests:
        forest = part.forest
        arrays += [part.multiplier, forest.trees, forest.column_share, forest.column_ends]
    return arrays


class LargeChain:
    """A `CausalChain` that spends up to four fifths of its burn-in on the sample."""

    def __init__(
        self,
        inputs: Inputs,
        y: np.ndarray,
        prior: CausalPrior,
        rng: Generator,
        *,
        offset: float | None,
        burn: int,
    ) -> None:
        rows = sample_rows(inputs.z, SAMPLE, rng)
        self.scout = CausalChain(inputs.part(rows), y[rows], prior, rng, offset=offset, burn=burn)
        self.left = 4 * burn // 5 // REFRESH * REFRESH  # so that a refresh follows the handover
        if prior.terms:  # each proposal now reads every term from main memory
            fewer = round(prior.terms.proposals * (SAMPLE / y.size) ** 0.5)
            prior = replace(prior, terms=prior.terms._replace(proposals=max(fewer, 1)))
        self.whole = CausalChain(inputs, y, prior, rng, offset=offset, burn=burn)
        self.work = self.whole.work

    def advance(self, keep: np.ndarray) -> Draws:
        """Make one sweep for each element of `keep`, and return those that it marks."""
        early = min(keep.size, self.left)
        if early:
            self.scout.advance(keep[:early])
            self.left -= early
            found, wanted = unknowns(self.scout.model), unknowns(self.whole.model)
            for old, new in zip(found, wanted, strict=True):
                new[:] = old
        return self.whole.advance(keep[early:])
