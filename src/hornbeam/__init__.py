"""Exact CART decision trees."""

from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.extra_trees import ExtraTreeClassifier, ExtraTreeRegressor
from hornbeam._api.load import load
from hornbeam._api.regressor import DecisionTreeRegressor
from hornbeam._api.resampling import cv_predict, stability
from hornbeam._api.rpart import rpart
from hornbeam._api.single_split import best_split, split_gain, split_profile
from hornbeam._api.sklearn_views import export_graphviz, export_text, plot_tree

__version__ = "0.2.0"
__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "best_split",
    "cv_predict",
    "export_graphviz",
    "export_text",
    "load",
    "plot_tree",
    "rpart",
    "split_gain",
    "split_profile",
    "stability",
]
