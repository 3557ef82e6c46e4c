"""How long the tree estimators run their chains, unless told."""

from dataclasses import replace

import numpy as np

from ..bart.running import Schedule

DRAWS = 500


def schedule_for(
    rows: int, burn: int | None, draws: int | None, thin: int | None, chains: int
) -> Schedule:
    """Trees mix slowly, so we keep one sweep in several: 15 at 200 rows, 9 at 1,000, and
    every one above 20,000, where sweeps are dear.
    """
    default_thin = int(np.clip(round(12 * (1000 / (rows + 500)) ** 0.7), 1, 15))
    return Schedule(
        burn=max(500, 150 * default_thin) if burn is None else burn,
        draws=DRAWS if draws is None else draws,
        thin=default_thin if thin is None else thin,
        chains=chains,
    )


def first_stage(main: Schedule) -> Schedule:
    """A shorter run, for a model of which only a posterior mean is used."""
    draws = min(main.draws, 50)
    thin = min(max(main.draws * main.thin // (2 * draws), 1), 20)
    return Schedule(min(main.burn // 2, 1000), draws, thin, main.chains)


def pilot(main: Schedule) -> Schedule:
    """Shorter still, for a model of which only the residuals are used."""
    return replace(first_stage(main), chains=min(main.chains, 2))
