"""What `bcf` and `estimate` share: a propensity score, and then the causal forest's sampler."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..bart.model import BART
from ..bart.regression import Columns, Regression
from ..bart.running import Schedule, spawn
from ..causal.chain import CausalPrior
from ..causal.model import CausalModel
from ..effects import Effects
from ..table import Table, Units
from .defaults import first_stage, pilot
from .score import SCORE_TREES, Score
from .spread import Spread, find_spread


@dataclass(frozen=True)
class Stages:
    """The fitted models, which `Effects` asks for draws."""

    score: Score
    #: Only for `estimate`, and only if the size of the noise depends on the covariates.
    spread: Spread | None
    #: The model of the outcome.
    model: CausalModel
    #: The covariate behind each of its columns, before the spread and the score.
    sources: list[Hashable]

    @property
    def assignment(self) -> Regression | None:
        """Probit BART of the treatment; None if the propensity was given."""
        return self.score.model

    @property
    def weights(self) -> np.ndarray | None:
        """What each fitted row's noise variance is divided by; None if all rows count alike."""
        return self.spread.weights if self.spread else None

    @property
    def shape(self) -> tuple[int, int]:
        return self.model.shape

    def effect_terms(self) -> pd.Series:
        """For `estimate`: the products of covariates that its terms use in the effect, and the
        share of draws that have each. The effect's forest may use other covariates too."""
        spread = ["(spread)"] if self.spread else []
        names = [*map(str, self.sources), *spread, "(score)", "(index)"]
        draws = self.model.effect_terms()
        counts = Counter(
            label
            for terms in draws
            for label in {" × ".join(names[k] for k in columns) for columns in terms}
        )
        shares = pd.Series(counts, dtype=float, name="share of draws") / len(draws)
        return shares.sort_values(ascending=False)

    def effect(self, units: Units) -> np.ndarray:
        return self.model.effect(self._columns(units))

    def outcome(self, units: Units, z: np.ndarray) -> np.ndarray:
        return self.model.outcome(self._columns(units), z)

    def _columns(self, units: Units) -> Columns:
        columns = self.score.beside_covariates(units)
        return self.spread.before_score(columns) if self.spread else columns


def fit_causal_forest(
    data: Table,
    prior: CausalPrior,
    method: str,
    schedule: Schedule,
    seed: int | None,
    progress: bool,
) -> Effects:
    seeds = spawn(seed, 3)
    assignment = BART(
        SCORE_TREES, **vars(first_stage(schedule)), sparse=True, seed=seeds[0], progress=progress
    )
    score = Score.fit(data, assignment, data.design.covariates)
    columns = score.beside_covariates(data.units)
    z, y, spread, weights = data.z, data.y, None, None
    if prior.terms and not data.binary:
        spread = find_spread(columns, z, y, prior, pilot(schedule), seeds[2], progress)
        if spread:
            columns, weights = spread.before_score(columns), spread.weights
            prior = replace(prior, terms=prior.terms._replace(fixed=6))
    model = CausalModel(columns, z, y, data.binary, prior, schedule, seeds[1], progress, weights)
    stages = Stages(score, spread, model, data.design.sources)
    return Effects(
        data,
        stages,
        method=method,
        parameters=model.parameters,
        propensity=columns[-1],
        steps=stages,
    )
