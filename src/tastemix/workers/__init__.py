"""Where large data is read, sorted, scored and written: in this process, or on Dask.

Each such step is written once, as functions that `Workers` map and shuffle.
"""

from tastemix.workers.local import HERE, Parcel, Workers, heard
from tastemix.workers.remote import DaskWorkers, connected

__all__ = ["HERE", "DaskWorkers", "Parcel", "Workers", "connected", "heard"]
