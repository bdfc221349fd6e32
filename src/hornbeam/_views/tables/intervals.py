"""95% confidence intervals for a share, a rate and a mean. Each size is an effective one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

Z = 1.959963984540054
# Student's t at 97.5%, for 0 to 9 degrees of freedom.
_FIRST_T = np.array(
    [np.nan, 12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.306, 2.2622]
)


def share_interval(share: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Return Wilson's score interval for a share of n rows."""
    middle, scale = share + Z * Z / 2 / n, 1 + Z * Z / n
    half = Z * np.sqrt((share * (1 - share) + Z * Z / 4 / n) / n)
    # Rounding must not leave a share of 0 or 1 outside.
    return np.clip((middle - half) / scale, 0, share), np.clip((middle + half) / scale, share, 1)


def rate_interval(rate: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Return the score interval for a Poisson rate."""
    events = rate * exposure
    high = (events + Z * Z / 2 + Z * np.sqrt(events + Z * Z / 4)) / exposure
    return rate * (rate / high), high  # The two are the roots of a quadratic.


def mean_interval(mean: Floats, deviation: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Return Student's interval, given the root mean square distance of n rows from their mean."""
    df = np.floor(np.fmax(n, 0) * (1 + 1e-9)) - 1
    # The Cornish-Fisher expansion is within 0.0003 from 10 degrees of freedom on.
    t = Z + (2.37227 + (2.8225 + 2.5558 / df) / df) / df
    t = np.where(df < len(_FIRST_T), _FIRST_T[df.clip(0, len(_FIRST_T) - 1).astype(np.intp)], t)
    half = t * deviation / np.sqrt(n - 1)
    return mean - half, mean + half
