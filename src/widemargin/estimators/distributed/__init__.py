"""Dask arrays as input. Only `dispatch.py` may be imported where Dask is not installed."""
