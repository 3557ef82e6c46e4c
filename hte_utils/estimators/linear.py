"""What the two T-learners share: standardised columns, and a regression in each arm."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import expit

from ..table import Table, Units

ARMS = ("control", "treated")


@dataclass(frozen=True)
class Scaling:
    """Puts the covariates, and a continuous outcome, on a scale of mean 0 and sd 1.

    Both regressions are fitted on that scale, so cents, years and dates are all alike to them.
    """

    columns: np.ndarray
    names: list[str]
    centre: np.ndarray
    sd: np.ndarray
    y_centre: float
    y_sd: float

    @classmethod
    def of(cls, table: Table, columns: np.ndarray) -> "Scaling":
        """Measure the table's outcome, and the encoded columns at the given positions."""
        x = table.units.x[:, columns]
        names = [table.design.names[j] for j in columns]
        y_centre, y_sd = (0, 1) if table.binary else (table.y.mean(), _sd(table.y))
        return cls(columns, names, x.mean(axis=0), _sd(x), float(y_centre), float(y_sd))

    def predictors(self, x: np.ndarray) -> np.ndarray:
        """A column of ones, then the standardised columns."""
        return np.column_stack([np.ones(len(x)), (x[:, self.columns] - self.centre) / self.sd])

    def outcome(self, y: np.ndarray) -> np.ndarray:
        """The standardised outcome; a binary one is unchanged."""
        return (y - self.y_centre) / self.y_sd

    @property
    def origin(self) -> np.ndarray:
        """The predictors of a unit whose covariates are all 0 in the user's own units."""
        return np.append(1, -self.centre / self.sd)


@dataclass(frozen=True)
class LinearSurface:
    """Draws of the two regressions, as standardised coefficients (chain, draw, arm, predictor)."""

    scaling: Scaling
    coefficients: np.ndarray
    binary: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return self.coefficients.shape[0], self.coefficients.shape[1]

    def effect(self, units: Units) -> np.ndarray:
        """The treated arm's expected outcome minus the control arm's, in each draw."""
        return self._effect(self.coefficients, units)

    def outcome(self, units: Units, z: np.ndarray) -> np.ndarray:
        """The expected outcome of each unit in arm ``z``, in each draw."""
        control, treated = (self._predict(self.coefficients[..., k, :], units) for k in (0, 1))
        return self.scaling.y_centre + np.where(z, treated, control)

    def parameters(self, sigma: np.ndarray | None) -> xr.Dataset:
        """The coefficients, and any noise sds (chain, draw, arm), in the user's own units."""
        scaling, dims = self.scaling, ("chain", "draw", "arm")
        coefficients = self.coefficients * scaling.y_sd
        parameters = xr.Dataset(
            {"intercept": (dims, scaling.y_centre + coefficients @ scaling.origin)},
            {"chain": range(self.shape[0]), "draw": range(self.shape[1]), "arm": list(ARMS)},
        )
        parameters.coords["column"] = scaling.names
        parameters["slope"] = (*dims, "column"), coefficients[..., 1:] / scaling.sd
        if sigma is not None:
            for z, arm in enumerate(ARMS):
                parameters[f"sigma_{arm}"] = dims[:2], sigma[..., z] * scaling.y_sd
        return parameters

    def _effect(self, coefficients: np.ndarray, units: Units) -> np.ndarray:
        control, treated = coefficients[..., 0, :], coefficients[..., 1, :]
        if self.binary:
            return self._predict(treated, units) - self._predict(control, units)
        return self._predict(treated - control, units)

    def _predict(self, coefficients: np.ndarray, units: Units) -> np.ndarray:
        """One regression's expected outcome, less the centre, with units on the last axis.

        In memory each unit's draws lie side by side, which is how a summary reads them.
        """
        flat = self.scaling.y_sd * coefficients.reshape(-1, coefficients.shape[-1])
        line = (self.scaling.predictors(units.x) @ flat.T).T.reshape(
            *coefficients.shape[:-1], len(units)
        )
        return expit(line, out=line) if self.binary else line


def varying_columns(table: Table) -> np.ndarray:
    """The encoded columns that a regression can use: no constants and no reference levels."""
    return np.flatnonzero((np.ptp(table.units.x, axis=0) > 0) & ~table.design.redundant)


def describe_form(table: Table) -> str:
    """The assumption that both T-learners make, for the display."""
    modelled = "log-odds of the outcome are" if table.binary else "expected outcome is"
    return f"In each arm, the {modelled} linear in the covariates."


def _sd(values: np.ndarray) -> np.ndarray:
    """The sd of each column, without squaring numbers so large or small that they overflow."""
    span = np.ptp(values, axis=0)
    return (values / span).std(axis=0) * span
