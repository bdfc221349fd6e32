from typing_extensions import disjoint_base

MIN_SQUARE_UNITS: int
MAX_DECLINE: int

@disjoint_base
class RootTotals: ...
