"""Arrays and tables too large for memory, kept in a temporary folder that workers may share."""

from tastemix.store.arrays import Addressed, Span, by_address, for_a_worker, leaves
from tastemix.store.folder import Store
from tastemix.store.frames import FrameOnDisk, Rows, SeriesOnDisk, detached

__all__ = [
    "Addressed",
    "FrameOnDisk",
    "Rows",
    "SeriesOnDisk",
    "Span",
    "Store",
    "by_address",
    "detached",
    "for_a_worker",
    "leaves",
]
