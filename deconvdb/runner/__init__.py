"""Execution of a plan, in this process, on a local pool or on Dask."""
