"""A model behind HTTP. It needs the `serve` extra."""

from tastemix.errors import require

require("fastapi", "serve")

from tastemix.service.app import create_app  # noqa: E402
from tastemix.service.server import run  # noqa: E402

__all__ = ["create_app", "run"]
