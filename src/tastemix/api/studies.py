"""What an analyst hands to a client."""

from tastemix.api.core import Core


class Studies(Core):
    pass
