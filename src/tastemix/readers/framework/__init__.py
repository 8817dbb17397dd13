"""Reading is detect, then build: what is asked, what a layout offers, and what a layout is."""

from tastemix.readers.framework.draft import Draft
from tastemix.readers.framework.layout import Layout
from tastemix.readers.framework.reading import ABOUT, LIKELY, POSSIBLE, SURE, UNUSED, Reading
from tastemix.readers.framework.request import Request

__all__ = [
    "ABOUT",
    "LIKELY",
    "POSSIBLE",
    "SURE",
    "UNUSED",
    "Draft",
    "Layout",
    "Reading",
    "Request",
]
