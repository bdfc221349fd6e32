"""The codes in a tree's arrays, and which of the arrays describe each node on its own."""

LEAF = -1
UNDEFINED = -2
LEFT, RIGHT, STAY = 0, 1, 2

PER_NODE = (
    "missing_route",
    "value",
    "label",
    "totals",
    "impurity",
    "risk",
    "n_node_samples",
    "weighted_n_node_samples",
)
