"""How good small trees are: lookahead and smoothing against greedy growth and other searches."""
