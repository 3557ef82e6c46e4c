"""The passes over the rows, where nearly all the time goes.

`leaf_of[i]` is the leaf that row i falls in. Each pass takes 32 rows at a time (see `lanes`),
so arrays are padded with rows that belong to no leaf.
"""

import numpy as np

from .compiled import step
from .lanes import WIDTH, count, load, store, total, where, zeros

BLOCK = 2048  # rows that stay in the processor's first cache while several passes visit them


@step
def sum_in_leaf(
    residual: np.ndarray, leaf_of: np.ndarray, leaf: int, start: int, stop: int
) -> tuple[int, float]:
    """The number of rows from `start` to `stop` in a leaf, and the sum of their residuals."""
    rows, sums = 0, zeros()
    while start < stop:
        inside = load(leaf_of, start) == leaf
        rows += count(inside)
        sums = sums + where(inside, load(residual, start), 0.0)
        start += WIDTH
    return rows, total(sums)


@step
def weigh_in_leaf(
    residual: np.ndarray, weight: np.ndarray, leaf_of: np.ndarray, leaf: int, start: int, stop: int
) -> tuple[float, float]:
    """`sum_in_leaf`, with each row counted as much as its weight."""
    rows, sums = zeros(), zeros()
    while start < stop:
        counted = where(load(leaf_of, start) == leaf, load(weight, start), 0.0)
        rows, sums = rows + counted, sums + counted * load(residual, start)
        start += WIDTH
    return total(rows), total(sums)


@step
def add_to_leaf(
    values: np.ndarray, leaf_of: np.ndarray, leaf: int, inside: float, outside: float
) -> None:
    """Add one amount to the rows in a leaf, and another to all other rows."""
    for i in range(0, values.size, WIDTH):
        store(values, i, load(values, i) + where(load(leaf_of, i) == leaf, inside, outside))


@step
def split_rows(leaf_of: np.ndarray, bins: np.ndarray, node: int, cut: int, out: np.ndarray) -> None:
    """Send the rows in `node` to its two children, and leave the others where they are."""
    for i in range(0, out.size, WIDTH):
        leaf = load(leaf_of, i)
        child = where(load(bins, i) > cut, 2 * node + 1, 2 * node)
        store(out, i, where(leaf == node, child, leaf))


@step
def copy_rows(leaf_of: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, out.size, WIDTH):
        store(out, i, load(leaf_of, i))


@step
def dot(
    a: np.ndarray, b: np.ndarray, start: int, stop: int, weight: np.ndarray | None = None
) -> float:
    """The sum of a * b (* weight) over some rows. Short runs are added in single precision, which
    is quick, and their sums in double precision, which keeps a million rows accurate."""
    result = 0.0
    while start < stop:
        sums, pause = zeros(), min(start + 32 * WIDTH, stop)
        while start < pause:
            product = load(a, start) * load(b, start)
            if weight is not None:
                product = product * load(weight, start)
            sums = sums + product
            start += WIDTH
        result += total(sums)
    return result


@step
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop, WIDTH):
        store(out, i, load(a, i) * load(b, i))


@step
def blend(
    values: np.ndarray, keep: float, other: np.ndarray, times: float, start: int, stop: int
) -> None:
    """values = keep * values + times * other, over some rows."""
    while start < stop:
        store(values, start, load(values, start) * keep + load(other, start) * times)
        start += WIDTH
