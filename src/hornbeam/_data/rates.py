"""Targets of the deviances: counts and amounts, and rates and survival times with exposures."""

from __future__ import annotations

from operator import length_hint
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.targets import encode_numbers
from hornbeam._tree.criteria import Criterion

_MAX_EVENT_TIMES = 1000


def encode_counts(
    y: Any, n_rows: int, weight: NDArray[np.float64] | None, criterion: Criterion
) -> NDArray[np.float64]:
    """Return the counts or amounts that a deviance takes, one column per output."""
    # Like scikit-learn, report unusable values ahead of a wrong length.
    counts = encode_numbers(y, length_hint(y) or n_rows)
    if weight is not None and len(counts) == n_rows and not weight.all():
        # A weight of 0 would not cancel an infinite deviance, so such rows copy one that counts.
        counts = np.where(weight[:, None] > 0, counts, counts[weight.argmax()])
    check_domain(counts, criterion)
    _require_an_event(counts, criterion)
    if criterion.target == "amounts":
        _check_span(counts, criterion)
    return encode_numbers(counts, n_rows)


def check_domain(y: NDArray[np.float64], criterion: Criterion) -> None:
    """Raise if a target is one that a deviance is not defined for."""
    if (least := y.min()) < 0:
        raise ValueError(
            f"Some values of y are negative (the least is {least}), which the "
            f"{criterion.name.title()} criterion does not allow; use criterion='squared_error'."
        )
    if least == 0 and criterion.power >= 2:
        raise ValueError(
            f"Some values of y are 0, which criterion={criterion.name!r} with its power of "
            f"{criterion.power:g} does not allow; use criterion='tweedie' with a power below 2."
        )


def _check_span(y: NDArray[np.float64], criterion: Criterion) -> None:
    """Raise if the powers of some amounts would leave float64, or gains would lose their digits.

    A side's mean is taken from its parent's, which leaves four digits at a span of 1e12. And above
    a power of 2 the least target adds ``span**(power - 2)`` times a usual loss to the risk, of
    which a gain must be well over 1e-13; a factor of 1e6 leaves room.
    """
    most = y.max()
    least, limit = y.min(where=y > 0, initial=most), 10 ** (200 // max(criterion.power, 2))
    found = f"The positive values of y run from {least:.3g} to {most:.3g}, but the limit"
    if least < 1 / limit or most > limit:
        raise ValueError(f"{found} is {1 / limit:g} to {limit:g}; change their unit or round them.")
    power = criterion.power
    if power >= 2 and most > (span := 10 ** (6 / max(power - 2, 0.5))) * least:
        raise ValueError(
            f"{found} at a power of {power:g} is a ratio of {span:.3g}; raise the least with "
            "numpy.maximum, or use criterion='tweedie' with a lower power."
        )


def _require_an_event(counts: NDArray[np.float64], criterion: Criterion) -> None:
    if counts.max(axis=0).min() <= 0:
        raise ValueError(
            f"The weighted sum of y is not positive, which the {criterion.name.title()} criterion "
            "needs in every output; include a row with a positive count."
        )


def encode_rates(y: Any, n_rows: int) -> NDArray[np.float64]:
    """Return (exposure, events) from those two columns, or from counts with an exposure of 1."""
    values = encode_numbers(y, n_rows)
    if values.shape[1] == 1:
        values = np.column_stack((np.ones(n_rows), values))
    if values.shape[1] != 2:
        raise ValueError(
            "A rate tree needs y to be counts, or the two columns (exposure, events), but it has "
            f"{values.shape[1]} columns."
        )
    _require(values[:, 0] > 0, values[:, 0], "Each exposure (the first column of y) must be > 0")
    _require(values[:, 1] >= 0, values[:, 1], "Each count of events in y must be >= 0")
    # The kernels sum and divide these as they are, since shrinkage depends on the unit of events.
    if not (is_sound := (values <= 1e100) & ((values >= 1e-100) | (values == 0))).all():
        rule = "In y, exposures and positive counts must be between 1e-100 and 1e100"
        for k in range(2):
            _require(is_sound[:, k], values[:, k], rule)
    return values


class FollowUp(NamedTuple):
    """How long each row was observed, whether an event ended that, and the status that said so."""

    time: NDArray[np.float64]
    event: NDArray[np.bool_]
    event_status: int


def is_event_and_time(y: Any) -> bool:
    """Whether ``y`` is as scikit-survival holds it: a structured array of a boolean and a time."""
    if not (isinstance(y, np.ndarray) and y.dtype.names and len(y.dtype.names) == 2):
        return False
    return y.dtype[0].kind == "b" and y.dtype[1].kind != "b"


def read_survival(y: Any, n_rows: int, event_status: int = 1) -> FollowUp:
    """Read (time, status). ``event_status`` tells what it means if every status is 1."""
    if is_event_and_time(y):
        y, event_status = y[list(y.dtype.names[::-1])], 1
    values = encode_numbers(y, n_rows)
    if values.shape[1] != 2:
        raise ValueError(
            "A survival tree needs y to be the two columns (time, status), but it has "
            f"{values.shape[1]}."
        )
    time, status = values.T
    _require(time >= 0, time, "Each time (the first column of y) must be >= 0")
    if (status != 1).any():
        event_status = 2 if status.min() >= 1 else 1
    rule = (
        "Each status (the second column of y) must be 0 for censored and 1 for an event, or else "
        "1 and 2 in all rows"
    )
    _require((status == event_status - 1) | (status == event_status), status, rule)
    return FollowUp(time, status == event_status, event_status)


def encode_survival(
    y: Any,
    n_rows: int,
    weight: NDArray[np.float64] | None = None,
    time_scale: NDArray[np.float64] | None = None,
    event_status: int = 1,
) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """Turn (time, status) into (exposure, events), with the time scale and the status of an event.

    A time becomes the cumulative hazard of all rows up to it, so that their rate is 1 throughout
    and a node's rate is a relative risk. R estimates the hazard without ``weight``. New rows
    pass the ``time_scale`` of the fit, and its ``event_status`` for when every status is 1.
    """
    time, status, event_status = read_survival(y, n_rows, event_status)
    if time_scale is None:
        weight = np.ones(n_rows) if weight is None else weight / weight.max()
        counted = weight > 0
        time_scale = _time_scale(time[counted], status[counted], weight[counted])
    return np.column_stack((rescale_times(time, time_scale), status)), time_scale, event_status


def rescale_times(
    time: NDArray[np.float64], time_scale: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the cumulative hazard at each time. The last hazard holds beyond the last knot."""
    knots, cumulative = time_scale
    time = _past_zero(time, knots)
    beyond = np.maximum(time - knots[-1], 0) / (knots[-1] - knots[-2])
    return np.interp(time, knots, cumulative) + beyond * (cumulative[-1] - cumulative[-2])


def _past_zero(time: NDArray[np.float64], knots: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put a time of 0 in the middle of the first interval, since a row needs some exposure."""
    return np.where(time > 0, time, knots[1] / 2)


def _time_scale(
    time: NDArray[np.float64], status: NDArray[np.bool_], weight: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return knots and the cumulative hazard at each, for a hazard constant between knots."""
    if not status.any():
        raise ValueError("y has no events: every status is 0. A survival tree needs at least one.")
    if not time.any():
        raise ValueError("Every time (the first column of y) is 0; a survival tree needs one > 0.")
    later = time[status & (time > 0)]
    knots = np.concatenate(([0], _event_times(later)[:-1] if len(later) else [], [time.max()]))
    time, widths = _past_zero(time, knots), np.diff(knots)
    interval = np.searchsorted(knots, time) - 1
    ending = np.bincount(interval, weight, len(widths))
    passing = np.append(np.cumsum(ending[:0:-1])[::-1], 0)
    # Time at risk is counted in widths of the interval, so the unit of time cannot overflow.
    partial = (time - knots[interval]) / widths[interval]
    at_risk = passing + np.bincount(interval, weight * partial, len(widths))
    events = np.bincount(interval, weight * status, len(widths))
    return np.stack((knots, np.append(0, np.cumsum(events / at_risk))))


def _event_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the distinct times, less those that differ by rounding, thinned if they are many."""
    times = np.unique(times)
    lower, upper = np.quantile(times, [0.25, 0.75])
    times = times[np.diff(times, prepend=-np.inf) > np.finfo(np.float64).eps * (upper - lower)]
    if len(times) > _MAX_EVENT_TIMES:
        times = np.unique(np.quantile(times, np.arange(_MAX_EVENT_TIMES + 1) / _MAX_EVENT_TIMES))
    return times


def _require(valid: NDArray[np.bool_], values: NDArray[np.float64], rule: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise ValueError(f"{rule}, got {values[row]} in row {row}; correct or drop such rows.")
