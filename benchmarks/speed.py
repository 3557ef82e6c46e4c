"""Time our sampler beside dbarts, bartz and stochtree, on Friedman's function. Needs Linux.

sweeps: the CPU time of one sweep on one core, as a long run minus a short one.
mixing: effective draws a CPU second from four chains, with the held-out error beside them.
cores:  the wall time of two chains on two cores, against one chain on one.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

import hte_utils as hte
from benchmarks import peers
from benchmarks.store import RESULTS, record

OURS = "hte_utils"
SAMPLERS = (OURS, "dbarts", "bartz", "stochtree")
SIZES = {
    "sweeps": ["200x10", "1000x5", "1000x10", "1000x100", "10000x10", "100000x10", "100000x100"],
    "mixing": ["200x10", "1000x10"],
    "cores": ["1000x10", "10000x10", "100000x10"],
}
HELD_OUT = 200
DATA_SETS = 3  # for mixing, since one effective sample size is noisy


def friedman(rows: int, columns: int, seed: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Covariates, an outcome with unit noise, and its expected value."""
    x, f = make_friedman1(rows, columns, random_state=seed)
    return x, f + np.random.default_rng(seed).normal(size=rows), f


def sweeps_for(rows: int) -> int:
    """How many sweeps to time: fewer on more rows, and the same for every sampler."""
    return 10 * int(np.clip(300_000 // rows, 6, 100))


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Confine this thread, and the threads and processes that it starts, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def run(
    sampler: str,
    task: str,
    rows: int,
    columns: int,
    burn: int,
    count: int,
    to: argparse.Namespace,
    seed: int = 1,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Run a task in a fresh process on one core; return its table and the held-out truth."""
    x, y, f = friedman(rows + HELD_OUT, columns, seed)
    y[rows:] = np.nan
    where = peers.Peers(to.rscript, sys.executable if sampler == OURS else to.python)
    with tempfile.TemporaryDirectory() as folder, cores(1):
        source = Path(folder, "rows.bin")
        np.column_stack([y, x]).tofile(source)
        return where.run("sweeps", sampler, source, task, columns, to.trees, burn, count), f[rows:]


def sweep_cost(sampler: str, rows: int, columns: int, options: argparse.Namespace) -> dict:
    """Milliseconds of CPU a sweep."""
    sweeps = sweeps_for(rows)
    result, _ = run(sampler, "sweeps", rows, columns, sweeps // 10, sweeps, options)
    return {"sweeps": sweeps, "ms_per_sweep": 1000 * result.seconds[0] / sweeps}


def mixing(sampler: str, rows: int, columns: int, options: argparse.Namespace) -> dict:
    """Bulk effective sample sizes, and the CPU seconds that they cost, burn-in included.

    Each figure is a geometric mean over the data sets.
    """
    from arviz_stats.base import array_stats

    burn, count, found = options.draws // 4, options.draws, []
    for seed in range(1, DATA_SETS + 1):
        result, truth = run(sampler, "mixing", rows, columns, burn, count, options, seed)
        seconds = result.pop("seconds")[0]
        draws = result.to_numpy().reshape(4, count, -1)
        ess = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk")
        rmse = np.sqrt(np.mean((draws.mean(axis=(0, 1))[1:] - truth) ** 2))
        found.append([seconds, ess[0], np.median(ess[1:]), rmse, draws[..., 0].mean()])
    names = ["seconds", "ess_sigma", "ess_prediction", "rmse", "sigma"]
    means = dict(zip(names, np.exp(np.log(found).mean(axis=0)), strict=True))
    return {"data_sets": DATA_SETS, "burn": burn, "draws": count} | means


def two_cores(sampler: str, rows: int, columns: int, options: argparse.Namespace) -> dict:
    """Wall seconds of a whole fit, the least of three."""
    x, y, _ = friedman(rows, columns)
    sweeps = 2 * sweeps_for(rows)

    def wall(chains: int) -> float:
        model = hte.BART(
            trees=options.trees, burn=sweeps, draws=sweeps, chains=chains, seed=1, progress=False
        )
        with cores(chains):
            start = time.perf_counter()
            model.fit(x, y)
            return time.perf_counter() - start

    one, two = np.min([(wall(1), wall(2)) for _ in range(3)], axis=0)
    return {"sweeps": 2 * sweeps, "one_chain": one, "two_chains": two}


def machine() -> dict:
    """The hardware, for the page that quotes the results."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    return {
        "processor": f"{name} ({os.uname().machine})",
        "cores": len(os.sched_getaffinity(0)),
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
    }


def main() -> None:
    """Measure each part at each size, writing every row as soon as it is known."""
    parts = {"sweeps": sweep_cost, "mixing": mixing, "cores": two_cores}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=SAMPLERS)
    parser.add_argument("--sizes", nargs="+", metavar="ROWSxCOLUMNS")
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--draws", type=int, default=4000, help="in mixing; a quarter more burn in")
    parser.add_argument("--out", type=Path, default=RESULTS, help="folder for the results")
    peers.add_options(parser)
    options = parser.parse_args()

    where = peers.Peers(options.rscript, options.python)
    versions = {name: where.version(name) if name != OURS else "" for name in options.samplers}
    for name in [name for name, version in versions.items() if version is None]:
        print(f"{name} is not installed: skipped")
        del versions[name]
    record(options.out / "speed_machine.csv", machine(), ["processor"])
    for part in options.parts:
        for size in options.sizes or SIZES[part]:
            rows, columns = map(int, size.split("x"))
            for sampler, version in versions.items():
                if part == "cores" and sampler != OURS:
                    continue
                key = {"sampler": sampler, "rows": rows, "columns": columns}
                result = parts[part](sampler, rows, columns, options)
                row = key | {"version": version, "trees": options.trees} | result
                record(options.out / f"speed_{part}.csv", row, list(key))


if __name__ == "__main__":
    main()
