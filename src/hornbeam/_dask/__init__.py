"""Fitting and predicting on Dask collections. Imported only when one is passed."""
