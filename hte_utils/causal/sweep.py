"""The whole model's state, and one turn of its Gibbs sampler."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ..bart.backfitting import draw_latents, draw_noise, squared_residuals
from ..bart.compiled import routine, step
from ..bart.forest import Rows
from ..bart.leaves import route
from ..bart.rows import blend
from ..bart.sparse import draw_column_shares
from .forests import Scaled, backfit_scaled, draw_multipliers, recompute_fit
from .index import Index, recompute_index, update_index
from .selection import TermSum, add_terms, evaluate, relate, update_terms
from .terms import Covariates, TermPrior

STATE = np.dtype(
    [
        ("sweeps", np.int64),
        ("forests_from", np.int64),
        ("sparse_from", np.float64, 2),
        ("theta", np.float64, 2),
        ("nu", np.float64),
        ("noise_scale", np.float64),
        ("offset", np.float64),
        ("binary", np.bool_),
        ("noise_by_arm", np.bool_),
    ],
    align=True,
)


class Model(NamedTuple):
    """Everything that a sweep reads or changes."""

    y: np.ndarray
    sign: np.ndarray
    rows: Rows
    precision: np.ndarray  # of each arm's noise
    forests: tuple[Scaled, Scaled]  # mu and tau
    terms: TermSum
    term_prior: TermPrior
    walk: Index
    data: Covariates
    state: np.ndarray


@routine
def refresh(model: Model) -> None:
    """Recompute all that is kept up to date by small changes."""
    rows, terms = model.rows, model.terms
    recompute_index(model.walk.weights, model.data)
    for k in range(terms.in_use[0]):
        evaluate(terms, k, model.data, rows)
        relate(terms, k, k + 1, rows)
    blend(rows.residual, 0.0, model.y, 1.0, 0, model.y.size)
    add_terms(rows.residual, -1.0, terms)
    for part in model.forests:
        for j in range(part.forest.trees.size):
            route(part.forest.trees[j], part.forest, rows, part.forest.leaf_of[j])
        recompute_fit(part, rows)
        for arm in range(2):
            start, stop = rows.edges[arm], rows.edges[arm + 1]
            blend(rows.residual, 1.0, part.fit, -part.multiplier[arm], start, stop)


@routine
def draw_precisions(rows: Rows, precision: np.ndarray, state: Any, rng: Generator) -> None:
    squares = squared_residuals(rows, 0), squared_residuals(rows, 1)
    if state.noise_by_arm:
        for arm in range(2):
            count = rows.sizes[arm]
            precision[arm] = 1 / draw_noise(squares[arm], count, state.nu, state.noise_scale, rng)
    else:
        both, count = squares[0] + squares[1], rows.sizes[0] + rows.sizes[1]
        precision[0] = precision[1] = 1 / draw_noise(both, count, state.nu, state.noise_scale, rng)


@step
def sweep(model: Model, rng: Generator) -> None:
    """In turn: any latent outcomes, the terms, the index, each forest, and the noise."""
    rows, precision, state = model.rows, model.precision, model.state[0]
    if state.binary:
        draw_latents(model.y, model.sign, state.offset, rows, rng)
    if model.term_prior.capacity:
        update_terms(model.terms, model.data, model.term_prior, rows, precision, rng)
        update_index(model.walk, model.terms, model.data, model.term_prior, rows, precision, rng)
    for f in range(2 if state.sweeps >= state.forests_from else 0):
        part = model.forests[f]
        backfit_scaled(part, rows, precision, rng)
        draw_multipliers(part, rows, precision, rng)
        if state.sweeps >= state.sparse_from[f]:
            state.theta[f] = draw_column_shares(part.forest, state.theta[f], rng)
    if not state.binary:
        draw_precisions(rows, precision, state, rng)
