"""A frame with every kind of column, and a target that depends on each."""

import numpy as np
import pandas as pd

PLANS = ["basic", "plus", "pro", "team"]


def mixed_frame(seed=0, n_rows=400, missing=0.1):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2024-01-01")
    frame = pd.DataFrame(
        {
            "age": rng.normal(40, 12, n_rows),
            "visits": rng.integers(0, 9, n_rows),
            "city": rng.choice(["Oslo", "Lima", "Pune", "Cork", "Graz"], n_rows),
            "plan": pd.Categorical(rng.choice(PLANS, n_rows), PLANS, ordered=True),
            "member": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "joined": start + pd.to_timedelta(rng.integers(0, 10**7, n_rows), "s"),
            "wait": pd.to_timedelta(rng.integers(-(10**5), 10**6, n_rows), "s"),
        }
    )
    y = (
        frame.age / 12
        + frame.visits / 3
        + 2 * frame.city.isin(["Oslo", "Pune"])
        + frame.plan.cat.codes
        + 2 * frame.member.astype(float)
        + (frame.joined - start).dt.days / 35
        + frame.wait.dt.days / 4
        + rng.normal(0, 0.5, n_rows)
    )
    return frame.mask(rng.random(frame.shape) < missing), y.to_numpy()


def thirds(y):
    return np.array(["low", "middle", "high"])[np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))]
