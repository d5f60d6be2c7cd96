"""What a fit's residuals say of it."""

from statistics import NormalDist

import numpy as np

from regfuncs.core.model import defined

# The usual rules of thumb for a row that deserves a look.
LARGE_RESIDUAL = 2  # standardised
HIGH_LEVERAGE = 3  # times the average
LARGE_COOKS_D = 1


def durbin_watson(residuals: np.ndarray, weights: np.ndarray | None = None) -> float | None:
    """Σ(eᵢ − eᵢ₋₁)² / Σeᵢ² over the rows that were fitted, in order, with each residual times √weight."""
    used = ~np.isnan(residuals)
    scaled = residuals[used] if weights is None else residuals[used] * np.sqrt(weights[used])
    squares = float(np.square(scaled).sum())
    return defined(float(np.square(np.diff(scaled)).sum()) / squares) if squares else None


def normal_quantiles(count: int) -> list[float]:
    """Where a normal sample's values are expected, in order: the quantiles of (i − ½) / count."""
    return [NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)]
