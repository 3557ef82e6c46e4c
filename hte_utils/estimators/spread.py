"""The spread: how widely the outcome scatters at given covariates, learned from a pilot fit.

It has two uses. Rows are weighted by 1 / spread^2, so that noisy rows count for less. And it is
one more covariate: where outcomes scatter more, as money does, effects are often larger too,
and without a line in the spread the noisy rows would be handed the effect of the quiet ones.

A row's weight comes from trees that never saw that row. Otherwise a large outcome would lower
its own weight, and the mean of a skewed outcome would be underestimated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from ..bart.model import BART
from ..bart.regression import Columns
from ..bart.running import Schedule, Seed, spawn
from ..causal.chain import CausalPrior
from ..causal.large import sample_rows
from ..causal.model import CausalModel

PILOT_ROWS = 20_000
FOLDS = 5
SIZE_MODEL: dict = dict(trees=20, k=4, sparse=True, burn=300, draws=20, thin=50, chains=1)
EVIDENCE = 3.0  # standard errors by which the trees must beat a constant, on rows they never saw


@dataclass(frozen=True)
class Spread:
    """Gives any unit its spread, relative to the average row's."""

    #: Regressions of the log size of the pilot's residuals, each fitted without one fold.
    folds: list[BART]
    #: The log of the spread is `power * (their prediction - centre)`.
    power: float
    centre: float
    #: For the fitted rows. In each arm, 1 / weight has mean 1.
    weights: np.ndarray

    def before_score(self, columns: Columns) -> Columns:
        """The same columns, with the spread put before the last."""
        logs = np.mean([model.mean_at(columns) for model in self.folds], axis=0)
        return [*columns[:-1], np.exp(self.power * (logs - self.centre)), columns[-1]]


def find_spread(
    columns: Columns,
    z: np.ndarray,
    y: np.ndarray,
    prior: CausalPrior,
    schedule: Schedule,
    seed: Seed,
    progress: bool,
) -> Spread | None:
    """The spread, or None if the noise seems to be of one size throughout each arm."""
    for_rows, for_pilot, *for_folds = spawn(seed, 2 + FOLDS)
    rng = np.random.default_rng(for_rows)
    rows = np.flatnonzero(sample_rows(z, PILOT_ROWS, rng))
    if rows.size < 10 * FOLDS or np.ptp(y[rows]) == 0:
        return None
    some, arm = [values[rows] for values in columns], z[rows]
    pilot = CausalModel(some, arm, y[rows], False, prior, schedule, for_pilot, progress)
    sizes = np.abs(y[rows] - pilot.outcome(some, arm).mean((0, 1)))
    sizes /= arm_means(sizes, arm)
    logs = np.log(sizes + 0.25)  # tames the outliers, and the residuals that are nearly zero
    logs -= arm_means(logs, arm)

    fold, unseen, models = rng.permutation(z.size) % FOLDS, np.empty(z.size), []
    for k, fold_seed in enumerate(for_folds):
        known, out = fold[rows] != k, fold == k
        model = BART(**SIZE_MODEL, seed=fold_seed, progress=False)
        x, names = [values[known] for values in some], range(len(some))
        models.append(model.fit_columns(x, logs[known], False, names, np.asarray))
        unseen[out] = model.mean_at([values[out] for values in columns])

    guess = unseen[rows] - unseen[rows].mean()
    if guess @ logs <= EVIDENCE * np.linalg.norm(guess * logs):
        return None
    # The power at which the residuals, divided by the spread, are smallest on average.
    power = minimize_scalar(lambda p: np.mean(sizes * np.exp(-p * guess)), bounds=(0, 3)).x
    centre = np.log(np.mean(np.exp(power * unseen))) / power
    variance = np.exp(2 * power * unseen)
    return Spread(models, power, centre, arm_means(variance, z) / variance)


def arm_means(values: np.ndarray, z: np.ndarray) -> np.ndarray:
    """For each row, the mean over its arm."""
    return np.where(z == 1, values[z == 1].mean(), values[z == 0].mean())
