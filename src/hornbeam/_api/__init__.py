"""Interfaces: the estimators and the functions that users call.

The estimators are `regressor` and `classifier`, on `estimator` and the mixins of `methods`. The
functions are in `rpart`, `resampling`, `single_split` and `load`. The other modules check and
translate their arguments, or compute `scores`.

Pickles name the estimators by their modules, so those two and `extra_trees` keep their paths.
"""
