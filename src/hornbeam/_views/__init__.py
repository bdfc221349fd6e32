"""Views of a fitted model: reports, tables, plots and exports.

The modules here hold what all the folders share: what a split means, in which order nodes are
shown, what they predict, and how values are written.
"""
