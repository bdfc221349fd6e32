"""What ``random_state`` may be, and the seed that it gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from hornbeam._api.checks import invalid, is_whole

N_SEEDS = 2**32


def draw_seed(random_state: Any) -> int:
    """Return a seed. A generator advances; None draws from NumPy's global one."""
    if is_whole(random_state) and 0 <= random_state < N_SEEDS:
        return int(random_state)
    source = np.random if random_state is None else random_state
    if source is np.random or isinstance(source, np.random.RandomState):
        return int(source.randint(N_SEEDS, dtype=np.int64))
    if isinstance(source, np.random.Generator):
        return int(source.integers(N_SEEDS))
    wanted = f"None, an int in the range [0, {N_SEEDS - 1}], a RandomState or a Generator"
    raise invalid("random_state", random_state, wanted)
