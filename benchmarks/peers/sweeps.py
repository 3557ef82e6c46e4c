"""Time one Python sampler: sweeps.py SAMPLER ROWS.bin OUT.csv TASK COLUMNS TREES BURN COUNT

ROWS.bin is a float64 matrix stored row by row, with the outcome first (NaN in held-out rows).
The task "sweeps" writes the CPU seconds that COUNT more sweeps add to a run of BURN + 10.
The task "mixing" writes COUNT draws from each of four chains: the CPU seconds of the fit,
sigma, and the prediction at each held-out row.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtri

# Given held-out rows, returns sigma (draw,) and predictions (draw, row), chain after chain.
Draws = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def noise_scale(x: np.ndarray, y: np.ndarray) -> float:
    """The lambda of the usual noise prior, (nu, q) = (3, 0.9), which ours and dbarts default to.

    Under a prior that holds sigma higher a chain mixes faster and fits worse, so all get this one.
    """
    x, y = np.column_stack([np.ones(len(x)), x])[:20_000], y[:20_000]
    errors = y - x @ np.linalg.lstsq(x, y, rcond=None)[0]
    return float(errors @ errors / max(len(y) - x.shape[1], 1) * chdtri(3, 0.9) / 3)


def fit_hte_utils(
    x: np.ndarray, y: np.ndarray, trees: int, burn: int, draws: int, thin: int, chains: int
) -> Draws:
    """Ours stores the trees of every sweep, where the peers may thin them away."""
    from hte_utils import BART

    model = BART(trees=trees, burn=burn, draws=draws * thin, chains=chains, seed=1, progress=False)
    model.fit(x, y)
    return lambda new: (
        model.trace.posterior["sigma"].values.ravel(),
        model.predict_draws(new).values.reshape(-1, len(new)),
    )


def fit_bartz(
    x: np.ndarray, y: np.ndarray, trees: int, burn: int, draws: int, thin: int, chains: int
) -> Draws:
    """JAX returns before it has finished, so wait for it."""
    import jax
    from bartz import Bart

    model = Bart(
        np.float32(x.T), np.float32(y), num_trees=trees, n_burn=burn, n_save=draws, n_skip=thin,
        num_chains=chains if chains > 1 else None, printevery=None, pbar=False, seed=1,
        sigma_scale=noise_scale(x, y) ** 0.5,
    )  # fmt: skip
    jax.block_until_ready(model)
    return lambda new: (
        model.get_error_sdev(),
        model.predict(np.float32(new.T), kind="mean_samples"),
    )


def fit_stochtree(
    x: np.ndarray, y: np.ndarray, trees: int, burn: int, draws: int, thin: int, chains: int
) -> Draws:
    """Several chains get stochtree's warm start; a lone chain, run to time a sweep, needs none."""
    from stochtree import BARTModel

    model = BARTModel()
    settings = {"keep_every": thin, "num_chains": chains, "num_threads": 1, "random_seed": 1}
    # It divides the outcome by its sd. The priors on the noise and the leaves are the others'.
    settings |= {
        "sigma2_global_shape": 1.5,
        "sigma2_global_scale": 1.5 * noise_scale(x, y) / y.var(),
    }
    leaves = {
        "sigma2_leaf_init": (np.ptp(y) / 4) ** 2 / trees / y.var(),
        "sample_sigma2_leaf": False,
    }
    model.sample(
        x, y, num_gfr=5 if chains > 1 else 0, num_burnin=burn, num_mcmc=draws,
        general_params=settings, mean_forest_params={"num_trees": trees} | leaves,
    )  # fmt: skip
    return lambda new: (np.sqrt(model.global_var_samples), model.predict(new, terms="y_hat").T)


def timed(run: Callable[[], Draws]) -> tuple[float, Draws]:
    """The CPU seconds of a run, and what it returned."""
    start = time.process_time()
    result = run()
    return time.process_time() - start, result


def main(sampler: str, source: str, out: str, task: str, *numbers: str) -> None:
    """Run one task. A first, untimed run absorbs imports and compilation."""
    columns, trees, burn, count = map(int, numbers)
    rows = np.fromfile(source).reshape(-1, columns + 1)
    held_out = np.isnan(rows[:, 0])
    x, y = rows[~held_out, 1:], rows[~held_out, 0]
    fit = {"hte_utils": fit_hte_utils, "bartz": fit_bartz, "stochtree": fit_stochtree}[sampler]
    run = partial(fit, x, y, trees, burn)
    short, long = partial(run, 10, 1, 1), partial(run, 10, 1 + count // 10, 1)
    chains = partial(run, count, 1, 4)

    if sampler == "bartz":  # It compiles afresh for each shape of input and output.
        (short if task == "sweeps" else chains)()
    else:
        fit(x[:100], y[:100], trees, 2, 2, 1, 1)

    if task == "sweeps":
        times: list[tuple[float, float]] = []
        while len(times) < 5 and np.sum(times) < 2:
            times.append((timed(short)[0], timed(long)[0]))
        result = pd.DataFrame({"seconds": np.diff(np.min(times, axis=0))})
    else:
        seconds, draws = timed(chains)
        sigma, predictions = draws(rows[held_out, 1:])
        result = pd.DataFrame(np.column_stack([sigma, predictions]))
        result.insert(0, "seconds", seconds)
    result.to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
