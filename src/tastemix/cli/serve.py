"""tastemix serve."""

import sys
from pathlib import Path

import tastemix as tm
from tastemix.errors import require


def serve(
    model: Path, /, *, host: str = "127.0.0.1", port: int = 8000, max_bytes: int = 1_000_000
) -> None:
    """Answer assign and recommend over HTTP, for a history sent in the request.

    For example:

      tastemix serve shop.tmx --port 8000
      curl 127.0.0.1:8000/recommend --json '{"history": ["P101", "P102"], "n": 3}'

    Args:
        model: A model saved by fit.
        host: The address to listen on. The service has no passwords: widen this with care.
        port: 0 takes any free port.
        max_bytes: The largest request.
    """
    for module in ("fastapi", "uvicorn"):
        require(module, "serve")
    from tastemix.service import create_app, run

    def announce(url: str) -> None:
        print(f"Serving on {url} (documentation at {url}/docs). Ctrl-C stops.", file=sys.stderr)

    run(create_app(tm.load(model), max_bytes), host, port, announce)
