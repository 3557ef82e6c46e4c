"""Covariates in the two forms that the causal sampler reads: binned, and standardised."""

from dataclasses import dataclass

import numpy as np

from ..bart.grid import MAX_CUTS, Grid
from ..bart.lanes import aligned, padded
from ..bart.regression import Columns
from .terms import Covariates

LIMIT = 5.0  # a standardised value is cut off here, so that one outlier cannot steer a product


@dataclass(frozen=True)
class Standardiser:
    """Centres and scales each column. Beyond the fitted range a term stays level, as trees do."""

    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    knots: np.ndarray  # (column, cut): the grid's cuts, and last the index's
    cuts: np.ndarray

    @classmethod
    def over(cls, columns: Columns, grid: Grid) -> "Standardiser":
        low, high, centre = (np.array([f(c) for c in columns]) for f in (np.min, np.max, np.mean))
        span = np.where(high > low, high - low, 1.0)
        spread = [np.std((c - m) / s) for c, m, s in zip(columns, centre, span, strict=True)]
        scale = span * np.maximum(spread, 0.2 * (grid.cuts <= 1))  # a rare 0/1 is no outlier
        low, high = (np.clip((end - centre) / scale, -LIMIT, LIMIT) for end in (low, high))
        knots = np.zeros((len(columns) + 1, MAX_CUTS), np.float32)
        for k, points in enumerate(grid.points):
            knots[k, : points.size] = np.clip((points - centre[k]) / scale[k], low[k], high[k])
        knots[-1] = np.linspace(-2, 2, MAX_CUTS)
        return cls(centre, scale, low, high, knots, np.append(grid.cuts, MAX_CUTS))

    def apply(self, columns: Columns, place: np.ndarray | slice, size: int) -> np.ndarray:
        x = aligned((len(columns), size), np.float32)
        for k, values in enumerate(columns):
            x[k, place] = np.clip(
                (values - self.centre[k]) / self.scale[k], self.low[k], self.high[k]
            )
        return x

    def covariates(self, x: np.ndarray) -> Covariates:
        index = aligned(x.shape[1], np.float32)
        return Covariates(x, index, self.knots, self.cuts, np.flatnonzero(self.cuts))


class Inputs:
    """The fitted rows, sorted by arm and padded. The last of ``columns`` is the score.

    With ``terms`` false, the standardised form is left empty. A row's ``weight`` divides its
    noise variance. Cuts and scales come from these rows, unless they are ``like`` other inputs'.
    """

    def __init__(
        self,
        columns: Columns,
        z: np.ndarray,
        terms: bool,
        weight: np.ndarray | None = None,
        like: "Inputs | None" = None,
    ) -> None:
        self.columns, self.z, self.terms = columns, z, terms
        treated = z == 1
        self.sizes = [int((~treated).sum()), int(treated.sum())]
        #: Where each of the table's rows goes.
        self.place = (
            np.where(treated, padded(self.sizes[0]) + np.cumsum(treated), np.cumsum(~treated)) - 1
        )
        size = sum(map(padded, self.sizes))
        self.weight = None if weight is None else np.bincount(self.place, weight, size)
        self.grid: Grid = like.grid if like else Grid.over(columns)
        self.cuts = self.grid.cuts
        self.bins = aligned((len(columns), size), np.uint8)
        self.bins[:, self.place] = self.grid.bins(columns)[:, : z.size]
        self.standardiser: Standardiser = (
            like.standardiser if like else Standardiser.over(columns, self.grid)
        )
        self.x = self.standardiser.apply(columns if terms else [], self.place, size)

    def part(self, rows: np.ndarray) -> "Inputs":
        columns = [values[rows] for values in self.columns]
        weight = None if self.weight is None else self.weight[self.place[rows]]
        return Inputs(columns, self.z[rows], self.terms, weight, like=self)

    def covariates(self) -> Covariates:
        return self.standardiser.covariates(self.x)

    def least_squares_index(self, y: np.ndarray) -> np.ndarray:
        """A starting point for the index: ridge regression within arms, scaled to sd 1."""
        x, y = self.x[:-1], y.copy()
        for start, size in zip((0, padded(self.sizes[0])), self.sizes, strict=True):
            y[start : start + size] -= y[start : start + size].mean()
        gram = (x @ x.T).astype(float)
        weights = np.linalg.solve(gram + (len(x) + 1e-4 * y.size) * np.eye(len(x)), x @ y)
        return weights / max(np.sqrt(weights @ gram @ weights / sum(self.sizes)), 1e-12)
