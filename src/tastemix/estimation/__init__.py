"""Fitting a model by EM: acceleration, multistart, checkpoints, threads and Dask."""
