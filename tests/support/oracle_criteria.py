"""The criteria from their textbook definitions, for one output of one node.

`rows` holds additive statistics, one line a row, and `gain` takes their sums over two sides.
`risk` is the node's weighted impurity and `value` its prediction; `risk_at` is the risk of another
prediction. All avoid cancellation, so that they stay right when weights differ by many orders of
magnitude.
"""

import numpy as np


class SquaredError:
    def __init__(self, y, weight):
        y, weight = y.astype(np.longdouble), weight.astype(np.longdouble)
        origin = y[weight.argmax()]
        mean = np.average(y - origin, weights=weight)
        self.rows = np.column_stack([weight, weight * (y - origin - mean)])
        self.risk = np.sum(weight * (y - origin - mean) ** 2)
        self.value = [origin + mean]
        self.risk_at = lambda value: weight @ (y - value[0]) ** 2

    def gain(self, left, right):
        (a, sum_a), (b, sum_b) = left.T, right.T
        return a * b / (a + b) * (sum_a / a - sum_b / b) ** 2


class Rate:
    """The Poisson deviance of events, given their exposure."""

    def __init__(self, y, weight):
        exposure, events = y.astype(np.longdouble).T
        self.rows = np.column_stack([weight * exposure, weight * events])
        rate = self.rows[:, 1].sum() / self.rows[:, 0].sum()
        self.risk = np.sum(weight * deviance(events, rate * exposure))
        self.value = [rate]
        self.risk_at = lambda value: weight @ deviance(events, value[0] * exposure)

    def gain(self, left, right):
        exposure, events = (left + right).T
        return sum(deviance(side[:, 1], side[:, 0] * events / exposure) for side in (left, right))


def deviance(events, expected):
    excess = events - expected
    ratio = np.where(events > 0, excess, 0) / np.where(events > 0, expected, 1)
    return 2 * (events * np.log1p(ratio) - excess)


class Poisson(Rate):
    """scikit-learn's rule: half the deviance, and no side without an event."""

    def __init__(self, y, weight):
        super().__init__(np.column_stack([np.ones(len(y)), y]), weight)
        self.risk /= 2
        self.risk_at = lambda value: weight @ deviance(y, np.full(len(y), value[0])) / 2

    def gain(self, left, right):
        allowed = (left[:, 1] > 0) & (right[:, 1] > 0)
        return np.where(allowed, super().gain(left, right) / 2, -np.inf)


class Tweedie:
    """Half the deviance of a power other than 1, and no side without a positive amount."""

    def __init__(self, y, weight, power=2):
        y, self.power = y.astype(np.longdouble), np.longdouble(power)
        self.rows = np.column_stack([weight, weight * y])
        self.value = [self.rows[:, 1].sum() / self.rows[:, 0].sum()]
        self.risk_at = lambda value: weight @ self.loss(y, np.longdouble(value[0]))
        self.risk = self.risk_at(self.value) if np.ptp(y) else 0

    def loss(self, y, mean):
        a, b, u = 1 - self.power, 2 - self.power, (y - mean) / mean
        if b == 0:
            return u - np.log1p(u)
        with np.errstate(divide="ignore"):
            return mean**b * (np.expm1(b * np.log1p(u)) / b - u) / a

    def gain(self, left, right):
        mean = (left + right)[:, 1] / (left + right)[:, 0]
        with np.errstate(invalid="ignore"):
            gain = sum(s[:, 0] * self.loss(s[:, 1] / s[:, 0], mean) for s in (left, right))
        return np.where((left[:, 1] > 0) & (right[:, 1] > 0), gain, -np.inf)


class SumOfRisks:
    """A criterion whose risk follows from the summed statistics, through `risk_of`."""

    @property
    def risk(self):
        return self.risk_of(self.rows.sum(axis=0, keepdims=True))[0]

    def gain(self, left, right):
        return self.risk_of(left + right) - self.risk_of(left) - self.risk_of(right)


class AbsoluteError(SumOfRisks):
    """Some target is always a median, so try every one as the prediction."""

    value = None

    def __init__(self, y, weight):
        self.targets = np.unique(y)
        self.rows = weight[:, None] * np.abs(y[:, None] - np.unique(y))
        self.risk_at = lambda value: weight @ np.abs(y - value[0])

    def risk_of(self, sums):
        return sums.min(axis=1)

    def best_values(self, sums):
        """For each set of rows, the middle of the predictions that lose the least."""
        is_best = sums <= sums.min(axis=1, keepdims=True) * (1 + 1e-11)
        first, last = is_best.argmax(axis=1), -1 - is_best[:, ::-1].argmax(axis=1)
        return (self.targets[first] + self.targets[last]) / 2


class Quantile(AbsoluteError):
    """The pinball loss."""

    def __init__(self, y, weight, quantile):
        def loss(excess):
            return np.where(excess > 0, quantile, quantile - 1) * excess

        self.targets = np.unique(y)
        self.rows = weight[:, None] * loss(y[:, None] - np.unique(y))
        self.risk_at = lambda value: weight @ loss(y - value[0])


class Gini(SumOfRisks):
    def __init__(self, y, weight):
        self.rows = weight[:, None] * (y[:, None] == np.unique(y))
        self.value = np.bincount(y, weight) / weight.sum()
        self.y, self.weight = y, weight

    def risk_at(self, shares):
        return self.weight @ np.sum((shares - np.eye(len(shares))[self.y]) ** 2, axis=1)

    def risk_of(self, counts):
        return np.sum(counts * other_classes(counts), axis=1) / counts.sum(axis=1)


class Entropy(Gini):
    def risk_at(self, shares):
        return -self.weight @ np.log2(shares[self.y])

    def risk_of(self, counts):
        odds = other_classes(counts) / np.where(counts > 0, counts, 1)
        return np.sum(counts * np.log1p(odds), axis=1) / np.log(2)


def other_classes(counts):
    """For each class, the weight of all the others, found without subtracting."""
    others = np.zeros_like(counts)
    others[:, 1:] += np.cumsum(counts[:, :-1], axis=1)
    others[:, :-1] += np.cumsum(counts[:, :0:-1], axis=1)[:, ::-1]
    return others


CRITERIA = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "quantile": Quantile,
    "poisson": Poisson,
    "gamma": Tweedie,
    "tweedie": Tweedie,
    "rate": Rate,
    "gini": Gini,
    "entropy": Entropy,
}
