"""Exact CART decision trees."""

from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.extra_trees import ExtraTreeClassifier, ExtraTreeRegressor
from hornbeam._api.load import load
from hornbeam._api.regressor import DecisionTreeRegressor
from hornbeam._api.resampling import cv_predict, stability
from hornbeam._api.rpart import rpart
from hornbeam._api.single_split import best_split, split_gain, split_profile

__version__ = "0.1.0"
__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "best_split",
    "cv_predict",
    "load",
    "rpart",
    "split_gain",
    "split_profile",
    "stability",
]
