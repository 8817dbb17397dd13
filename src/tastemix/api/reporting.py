"""Reports and charts."""

from tastemix.api.core import Core


class Reporting(Core):
    pass
